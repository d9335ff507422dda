import { z } from 'zod';
import { refuseUnused } from '../lib/conditions.js';
import { InputError } from '../lib/errors.js';
import { hint } from '../lib/hint.js';
import { splitHome, type HomeOptions } from '../lib/home.js';
import { kindOf, settingsOfKinds } from '../lib/searches/registry.js';
import type { KindExport, KindExportOptions, RunKind } from '../lib/searches/registry.js';
import { parseSettings } from '../lib/settings.js';
import { Run } from '../lib/store/run.js';

export const exportSettings = z.strictObject({
  out: z.string('a folder is needed').min(1).describe('a new or empty folder to write'),
  ...settingsOfKinds((kind) => kind.export?.settings),
});
export type ExportOptions = z.input<typeof exportSettings> & KindExportOptions & HomeOptions;
export type RunExport = KindExport & { kind: RunKind };

/** Writes a run's result in a form that needs no Skerry: a Hugging Face checkpoint or adapter, an equation or a program. */
export async function exportRun(name: string, options: ExportOptions): Promise<RunExport> {
  const [home, given] = splitHome(options);
  const settings = parseSettings(exportSettings, given);
  const run = await Run.open(home.store, name);
  const { kind } = run.header;
  const exporter = kindOf(run).export;
  if (!exporter) {
    const status = hint(home.store, `status ${name} --json`);
    throw new InputError(`${name} is a run of ${kind}, which has no files to export. "${status}" prints it all.`);
  }
  refuseUnused(exportSettings, given, { ...settings, kind });
  return { kind, ...(await exporter.write(home, run, settings)) } as RunExport;
}
