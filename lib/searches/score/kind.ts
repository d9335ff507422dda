import type { Kind } from '../kind.js';
import { scoreResult, type ScorePlan, type ScoreResult } from './saved-score.js';
import { describeScore } from './summary.js';

export const score = {
  result: scoreResult,
  summary: describeScore,
  headline: ({ model, score, mean, seen }) => `${model}: ${score} ${mean.toFixed(3)}${seen ? ' (training)' : ''}`,
  page: async (store, subject) => (await import('./report.js')).scorePage(store, subject),
} satisfies Kind<ScorePlan, ScoreResult>;
