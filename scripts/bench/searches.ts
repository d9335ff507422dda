// What the benchmarks of `discover` share: a home that is thrown away, and one timed run through the public library.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { discover, type DiscoverOptions, type DiscoverResult, type ReportedEquation } from '../../index.js';
import type { Measurements } from '../../lib/equations/numerics/rows.js';
import { sum } from '../../lib/statistics.js';
import { toCsv } from '../../lib/tables/csv.js';
import type { Row } from './benchmark.js';

export interface Trial extends DiscoverResult {
  best: ReportedEquation;
  seconds: number;
  /** The mean count of the machine's cores that were at work. */
  cores: number;
}

export async function* inFreshHome(rows: (home: string) => AsyncIterable<Row>): AsyncIterable<Row> {
  const home = await mkdtemp(join(tmpdir(), 'skerry-bench-'));
  try {
    yield* rows(home);
  } finally {
    await rm(home, { recursive: true, force: true, maxRetries: 10 });
  }
}

export function writeTable(file: string, { inputs, target }: Measurements): Promise<void> {
  const columns = [...inputs, target];
  const rows = Array.from(target.values, (_, row) => columns.map(({ values }) => values[row]));
  return writeFile(file, toCsv([columns.map(({ name }) => name), ...rows]));
}

const busySeconds = (): number => sum(cpus().map(({ times }) => times.user + times.nice + times.sys)) / 1000;

/** Each run is also described on standard error. */
export async function trial(label: string, table: string, options: DiscoverOptions): Promise<Trial> {
  const [began, busy] = [performance.now(), busySeconds()];
  const result = await discover(table, options);
  const seconds = (performance.now() - began) / 1000;
  const { best, generations, status, reason } = result;
  if (!best) throw new Error(`${label} ${status}: ${reason}`);
  const facts = `${seconds.toFixed(0)} s, ${generations.length} generations`;
  console.error(`${label}, seed ${options.seed}: ${facts}: ${best.expression}`);
  return { ...result, best, seconds, cores: (busySeconds() - busy) / seconds };
}
