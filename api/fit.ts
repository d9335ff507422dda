import type { z } from 'zod';
import { refuseUnused } from '../lib/conditions.js';
import { splitHome, type HomeOptions } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import { fitTable, type TableFit } from '../lib/searches/fit/fit.js';
import { fitSettings } from '../lib/searches/fit/settings.js';
import { parseSettings } from '../lib/settings.js';

export type FitOptions = z.input<typeof fitSettings> & HomeOptions;

/** Fits the constants of one equation. */
export async function fit(table: string, options: FitOptions, { onNote }: Watcher = {}): Promise<TableFit> {
  const [, given] = splitHome(options);
  const settings = parseSettings(fitSettings, given);
  refuseUnused(fitSettings, given, settings);
  const result = await fitTable(table, settings);
  for (const note of result.notes) onNote?.(note);
  return result;
}
