import type { Command } from 'commander';
import type { Predictions } from '../lib/searches/discover/predict.js';
import { predictSettings } from '../lib/searches/discover/settings.js';
import { toCsv } from '../lib/tables/csv.js';
import { predict, type PredictOptions } from '../api/predict.js';
import { defineCommand } from './command.js';

export function predictCommand(): Command {
  return defineCommand<PredictOptions, Predictions>({
    usage: 'predict <run> <table>',
    description: "apply a discover run's equation to new rows, and print them as CSV",
    settings: predictSettings,
    run: ([run, table], options, watcher) => predict(run, table, options, watcher),
    describe,
  });
}

function describe({ target, columns, predictions, outside, lines }: Predictions): string {
  const header = ['line', ...columns.map(({ name }) => name), `predicted ${target}`, 'outside fitted range'];
  const rows = predictions.map((value, row) => [
    lines[row],
    ...columns.map(({ values }) => values[row]),
    value,
    outside[row].join(' | '),
  ]);
  return toCsv([header, ...rows]).trimEnd();
}
