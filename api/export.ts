import { z } from 'zod';
import { only, refuseUnused } from '../lib/conditions.js';
import { exportDiscovery, type DiscoveryExport } from '../lib/searches/discover/export.js';
import type { DiscoverRun } from '../lib/searches/discover/records.js';
import { entrySetting } from '../lib/searches/discover/settings.js';
import type { WeightsExport } from '../lib/searches/evolve/export.js';
import type { EvolveRun } from '../lib/searches/evolve/records.js';
import { exportSettings as weightsSettings } from '../lib/searches/evolve/settings.js';
import { InputError } from '../lib/errors.js';
import { hint } from '../lib/hint.js';
import { splitHome, type HomeOptions } from '../lib/home.js';
import { exportProgram, type ProgramExport } from '../lib/searches/improve/export.js';
import type { ImproveRun } from '../lib/searches/improve/records.js';
import { parseSettings } from '../lib/settings.js';
import { Run } from '../lib/store/run.js';
import { runOf } from './conditions.js';

export const exportSettings = z.strictObject({
  out: weightsSettings.shape.out,
  ...only(runOf('evolve'), weightsSettings.omit({ out: true }).shape),
  ...only(runOf('discover'), { entry: entrySetting }),
});
export type ExportOptions = z.input<typeof exportSettings> & HomeOptions;
export type RunExport = WeightsExport | DiscoveryExport | ProgramExport;

/** Writes an `evolve` run's winner as a Hugging Face checkpoint, a `discover` run's equation, or an `improve` run's program. */
export async function exportRun(name: string, options: ExportOptions): Promise<RunExport> {
  const [home, given] = splitHome(options);
  const { out, dtype, entry } = parseSettings(exportSettings, given);
  const run = await Run.open(home.store, name);
  const { kind } = run.header;
  if (kind === 'score')
    throw new InputError(`${name} is a saved score. "${hint(home.store, `status ${name} --json`)}" prints it all.`);
  refuseUnused(exportSettings, given, { kind });
  if (kind === 'discover') return exportDiscovery(home.store, run as DiscoverRun, out, entry);
  if (kind === 'improve') return exportProgram(run as ImproveRun, out);
  // Imported late, so that only work that needs ONNX Runtime loads it.
  const { exportWeights } = await import('../lib/searches/evolve/export.js');
  return exportWeights(home, run as EvolveRun, { out, dtype });
}
