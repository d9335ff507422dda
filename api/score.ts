import type { z } from 'zod';
import { splitHomeToWrite, type HomeOptions } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import type { scoreSettings } from '../lib/searches/score/settings.js';
import { leaveReport } from '../lib/searches/report-file.js';
import type { ScoreResult } from '../lib/searches/score/saved-score.js';

export type ScoreOptions = z.input<typeof scoreSettings> & HomeOptions;

/** The mean score and pass@k of a checkpoint, a run's winner or a hosted model. It is saved as a run. */
export async function score(tasks: string[], options: ScoreOptions, watcher: Watcher = {}): Promise<ScoreResult> {
  // Imported late, so that only work that needs ONNX Runtime loads it.
  const { scoreModel } = await import('../lib/searches/score/scoring.js');
  const [home, settings] = splitHomeToWrite(options);
  const result = await scoreModel(home, tasks, settings, watcher);
  await leaveReport(home, [result], watcher);
  return result;
}
