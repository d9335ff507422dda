import type { Predictions } from '../lib/searches/predict.js';
import { predictSettings } from '../lib/searches/discover/settings.js';
import { toCsv } from '../lib/tables/csv.js';
import { predict, type PredictOptions } from '../api/predict.js';
import { defineCommand } from './command.js';

export const predictCommand = defineCommand<PredictOptions, Predictions>({
  usage: 'predict <run> <table>',
  description: 'apply the equation of a discover or fit run to new rows, and print them with intervals as CSV',
  settings: predictSettings,
  run: ([run, table], options, watcher) => predict(run, table, options, watcher),
  describe,
});

function describe(result: Predictions): string {
  const { target, columns, states, outside, lines } = result;
  const predicted = states ?? [{ ...result, name: target }];
  const ends = ['new row 95% low', 'new row 95% high', 'curve 95% low', 'curve 95% high'];
  const header = [
    'line',
    ...columns.map(({ name }) => name),
    ...predicted.map(({ name }) => `predicted ${name}`),
    'outside fitted range',
    ...(states?.flatMap(({ name }) => ends.map((end) => `${name} ${end}`)) ?? ends),
  ];
  const rows = lines.map((line, row) => [
    line,
    ...columns.map(({ values }) => values[row]),
    ...predicted.map(({ predictions }) => predictions[row]),
    outside[row].join(' | '),
    ...predicted
      .flatMap(({ intervals, curveIntervals }) => [intervals[row], curveIntervals[row]])
      .flatMap((interval) => [interval?.[0], interval?.[1]]),
  ]);
  return toCsv([header, ...rows]).trimEnd();
}
