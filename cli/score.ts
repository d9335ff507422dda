import type { ScoreResult } from '../lib/searches/score/saved-score.js';
import { scoreSettings } from '../lib/searches/score/settings.js';
import { score, type ScoreOptions } from '../api/score.js';
import { defineCommand } from './command.js';
import { describeScore } from '../lib/searches/score/summary.js';

export const scoreCommand = defineCommand<ScoreOptions, ScoreResult>({
  usage: 'score <task...>',
  description: "give the mean score and pass@k of a checkpoint, a run's winner or a hosted model",
  settings: scoreSettings,
  run: score,
  describe: describeScore,
});
