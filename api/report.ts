import { z } from 'zod';
import { InputError } from '../lib/errors.js';
import { splitHome, type HomeOptions } from '../lib/home.js';
import { parseSettings } from '../lib/settings.js';
import { status } from './status.js';
import { writeReport } from '../lib/searches/report-file.js';
import type { RunResult } from '../lib/searches/registry.js';

/** Every run is held in memory and compared with the others. */
const MOST_RUNS = 2000;

export const reportSettings = z.strictObject({
  out: z
    .string()
    .regex(/\.html?$/i, 'it must name a file that ends in .html')
    .optional()
    .describe("the .html file to write (default: in the home's reports folder)"),
});
export type ReportOptions = z.input<typeof reportSettings> & HomeOptions;

export interface Report {
  path: string;
  runs: string[];
}

/** Writes one page of HTML that works offline: on a run, live or ended, or comparing several. */
export async function report(names: string | string[], options: ReportOptions = {}): Promise<Report> {
  const [home, given] = splitHome(options);
  const { out } = parseSettings(reportSettings, given);
  const runs = [...new Set([names].flat())];
  if (runs.length === 0 || runs.length > MOST_RUNS) {
    throw new InputError(`A report is on 1 to ${MOST_RUNS} runs, and ${runs.length} were named.`);
  }
  const results: RunResult[] = [];
  for (const name of runs) results.push(await status(name, home.address));
  return { path: await writeReport(home, results, out), runs };
}
