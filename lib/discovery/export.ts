// Writes what a `discover` run found, in forms that need no Skerry.
import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { exportLibrary } from '../coevo/library-file.js';
import { resultAfter, rowsOf, type Row } from '../coevo/results.js';
import type { Discovery } from '../equations/result.js';
import { intoNewFolder } from '../folder.js';
import type { Store } from '../store/store.js';
import { toCsv, type CsvValue } from '../tables/csv.js';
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

/** Generations, islands, samples and levels count from 1 here, as they do wherever users see them. */
const ordinal = (index: number | null): CsvValue => (index === null ? null : index + 1);

const SAMPLE_COLUMNS: Record<string, (row: Row) => CsvValue> = {
  id: (row) => row.id,
  generation: (row) => ordinal(row.generation),
  island: (row) => ordinal(row.island),
  sample: (row) => ordinal(row.sample),
  level: (row) => ordinal(row.level),
  origin: (row) => row.origin,
  operator: (row) => row.operator,
  parents: (row) => row.parents.join(' '),
  ideas: (row) => row.ideas.join(' | '),
  valid: (row) => row.valid,
  known: (row) => row.known,
  train_mse: (row) => row.metrics.mse,
  train_nmse: (row) => row.metrics.nmse,
  complexity: (row) => row.metrics.complexity,
  score: (row) => row.score,
  calls: (row) => row.calls,
  prompt_tokens: (row) => row.promptTokens,
  reply_tokens: (row) => row.replyTokens,
  reason: (row) => row.reason,
  code: (row) => row.code,
};

export async function exportDiscovery(
  store: Store,
  run: DiscoverRun,
  out: string,
  wanted?: number,
): Promise<DiscoveryExport> {
  const { discovery, equation, entry, generations } = await entryOf(store, run, wanted);
  const { library } = await resultAfter(run.records, generations);
  const files: DiscoveryExport['files'] = {};
  await intoNewFolder(out, async (folder) => {
    const write = (name: string, what: string, contents: string | AsyncIterable<string>): Promise<void> => {
      files[name] = what;
      return writeFile(join(folder, name), contents);
    };
    const { front, pick, inputs, target } = discovery;
    const whole = { pick: pick + 1, target, inputs, front: front.map(reported) };
    await write('equation.txt', 'the equation as text', `${target.identifier} = ${equation.expression}\n`);
    await write('equation.tex', 'as LaTeX', `${equation.latex}\n`);
    await write('equation.py', 'as a Python function, with its constants in full', equation.python);
    await write('front.csv', 'error against complexity', toCsv(frontRows(discovery)));
    await write('front.json', 'every entry in all forms, with standard errors', `${JSON.stringify(whole, null, 2)}\n`);
    await write('samples.csv', 'a row for each sample of the search', sampleLines(run, generations));
    await write('library.json', `${library.length} ideas, to edit and to give to --library`, exportLibrary(library));
  });
  return { run: run.name, out: resolve(out), entry, expression: equation.expression, files };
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

async function* sampleLines({ plan, records }: DiscoverRun, generations: number): AsyncGenerator<string> {
  yield toCsv([Object.keys(SAMPLE_COLUMNS)]);
  for await (const row of rowsOf({ settings: plan.search, records }, generations)) {
    yield toCsv([Object.values(SAMPLE_COLUMNS).map((cell) => cell(row))]);
  }
}
