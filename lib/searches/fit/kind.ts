import { formatNumber } from '../../equations/syntax/notation.js';
import type { Kind } from '../kind.js';
import { fitResult, type FitPlan, type SavedFit } from './saved-fit.js';
import { describeExport, describeFit } from './summary.js';

export const fit = {
  result: async (run) => fitResult(run),
  summary: (result, place) => describeFit(result, place),
  headline: ({ nmse, rows }) => `training NMSE ${formatNumber(nmse, 3)} on ${rows} rows`,
  page: async (store, subject) => (await import('./report.js')).fitPage(store, subject),
  export: {
    write: async ({ store }, run, { out }) => (await import('./export.js')).exportFit(store, run, out),
    summary: describeExport,
  },
  predictor: async (_, { name, plan: { table, fit, curves } }) => ({
    entry: 1,
    expression: fit.expression,
    table,
    curves,
    notes: [`${name}: ${fit.target} = ${fit.expression}`],
  }),
} satisfies Kind<FitPlan, SavedFit>;
