// Writes what a `discover` run found, in forms that need no Skerry.
import { resolve } from 'node:path';
import { exportSearch, type Columns } from '../../coevo/run/export.js';
import { timeLegend } from '../../equations/syntax/names.js';
import type { Discovery, Equation } from '../../equations/pick/result.js';
import type { Store } from '../../store/store.js';
import { toCsv, type CsvValue } from '../../tables/csv.js';
import { entryOf } from './entry.js';
import type { DiscoverRun } from './records.js';
import { reported } from './status.js';

export interface DiscoveryExport {
  run: string;
  out: string;
  entry: number;
  expression: string;
  /** What each file holds. */
  files: Record<string, string>;
}

export const SAMPLE_FIGURES: Columns = {
  train_nmse: (row) => row.metrics.nmse,
  complexity: (row) => row.metrics.complexity,
  score: (row) => row.score,
};

export async function exportDiscovery(
  store: Store,
  run: DiscoverRun,
  out: string,
  wanted?: number,
): Promise<DiscoveryExport> {
  const { discovery, equation, entry, generations } = await entryOf(store, run, wanted);
  const { front, pick, inputs, target } = discovery;
  const whole = { pick: pick + 1, target, inputs, front: front.map(reported) };
  const legend = (marker: string): string =>
    timeLegend(discovery)
      .map((line) => `${marker} ${line}\n`)
      .join('');
  const files = await exportSearch(run, generations, out, { train_mse: (row) => row.metrics.mse, ...SAMPLE_FIGURES }, [
    ['equation.txt', 'the equation as text', `${target.identifier} = ${equation.expression}\n${legend('#')}`],
    ['equation.tex', 'as LaTeX', `${equation.latex}\n${legend('%')}`],
    ['equation.py', 'as a Python function, with its constants in full', equation.python],
    ...constantsFile(equation),
    ['front.csv', 'error against complexity', toCsv(frontRows(discovery))],
    ['front.json', 'every entry in all forms, with standard errors', `${JSON.stringify(whole, null, 2)}\n`],
  ]);
  return { run: run.name, out: resolve(out), entry, expression: equation.expression, files };
}

function constantsFile({ groups }: Equation): [string, string, string][] {
  if (!groups) return [];
  const rows = Object.entries(groups).flatMap(([label, { constants, standardErrors, intervals }]) =>
    Object.entries(constants).map(([name, value]) => [
      label,
      name,
      value,
      standardErrors[name],
      ...(intervals?.[name] ?? [null, null]),
    ]),
  );
  return [
    [
      'constants.csv',
      "each group's constants",
      toCsv([['group', 'constant', 'value', 'standard_error', 'low_95', 'high_95'], ...rows]),
    ],
  ];
}

function frontRows({ front, pick, best }: Discovery): CsvValue[][] {
  const parts = ['train', 'held_out', ...best.tests.map(({ file }) => `test ${file}`)];
  return [
    ['entry', 'pick', 'complexity', ...parts.flatMap((part) => [`${part}_mse`, `${part}_nmse`]), 'expression'],
    ...front.map(({ complexity, train, heldOut, tests, expression }, index) => [
      index + 1,
      index === pick,
      complexity,
      ...[train, heldOut, ...tests].flatMap((errors) => [errors?.mse, errors?.nmse]),
      expression,
    ]),
  ];
}
