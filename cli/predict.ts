import type { Predictions } from '../lib/searches/predict.js';
import { predictSettings } from '../lib/searches/discover/settings.js';
import { describeTrajectories } from '../lib/searches/dynamics/predict.js';
import { toCsv } from '../lib/tables/csv.js';
import { predict, type PredictOptions } from '../api/predict.js';
import { defineCommand } from './command.js';

export const predictCommand = defineCommand<PredictOptions, Predictions>({
  usage: 'predict <run> <table>',
  description: 'apply the equation of a discover or fit run to new rows, and print them with intervals as CSV',
  settings: predictSettings,
  run: ([run, table], options, watcher) => predict(run, table, options, watcher),
  describe: (result) => (result.states ? describeTrajectories(result) : describe(result)),
});

function describe({ target, columns, predictions, intervals, curveIntervals, outside, lines }: Predictions): string {
  const header = [
    'line',
    ...columns.map(({ name }) => name),
    `predicted ${target}`,
    'outside fitted range',
    'new row 95% low',
    'new row 95% high',
    'curve 95% low',
    'curve 95% high',
  ];
  const rows = predictions.map((value, row) => [
    lines[row],
    ...columns.map(({ values }) => values[row]),
    value,
    outside[row].join(' | '),
    ...[intervals[row], curveIntervals[row]].flatMap((interval) => [interval?.[0], interval?.[1]]),
  ]);
  return toCsv([header, ...rows]).trimEnd();
}
