import type { z } from 'zod';
import { splitHome, type HomeOptions } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import { predictTable, type Predictions } from '../lib/searches/predict.js';
import { predictSettings } from '../lib/searches/discover/settings.js';
import { isSystemRun, predictTrajectories } from '../lib/searches/dynamics/predict.js';
import { parseSettings } from '../lib/settings.js';
import { Run } from '../lib/store/run.js';

export type PredictOptions = z.input<typeof predictSettings> & HomeOptions;

/** Applies a run's equation to the rows of a table. */
export async function predict(
  name: string,
  table: string,
  options: PredictOptions = {},
  { onNote }: Watcher = {},
): Promise<Predictions> {
  const [{ store }, given] = splitHome(options);
  const settings = parseSettings(predictSettings, given);
  const run = await Run.open(store, name);
  const result = await (isSystemRun(run)
    ? predictTrajectories(store, run, table, settings)
    : predictTable(store, run, table, settings));
  for (const note of result.notes) onNote?.(note);
  return result;
}
