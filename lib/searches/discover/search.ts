// CoEvo on a run's table: how a generation is summed up, and what the run gives at its end.
import { survivors } from '../../coevo/population.js';
import { resultAfter } from '../../coevo/results.js';
import { closeGeneration, type RunSummary } from '../../coevo/run/records.js';
import type { Search } from '../../coevo/state.js';
import { constant, mapConstants, type Expression } from '../../equations/syntax/expression.js';
import { toText } from '../../equations/syntax/notation.js';
import { summarize, type Discovery, type TestTable } from '../../equations/pick/result.js';
import { namesFor } from '../../equations/pick/naming.js';
import type { Store } from '../../store/store.js';
import { problemOf, type TableProblem } from './problem.js';
import type { DiscoverRun, Leader } from './records.js';
import { loadTable } from './snapshot.js';

export interface TableSearch extends Search<Expression> {
  problem: TableProblem;
  run: DiscoverRun;
}

/** Merit is about minus the logarithm of the error, so this is a hundredth of the error. */
const LEAST_GAIN = 0.01;
/** The pick compares every two equations, so it takes only so many of the best, and the best of each size. */
const FINALISTS = 100;

export async function openSearch(store: Store, run: DiscoverRun): Promise<TableSearch> {
  const { seed, table, equations, search } = run.plan;
  const problem = problemOf(await loadTable(store, table), equations, seed);
  return { seed, settings: search, problem, records: run.records, run };
}

export function select(
  { run, problem }: TableSearch,
  generation: number,
  seconds: number,
): Promise<RunSummary<Leader>> {
  return closeGeneration<Expression, Leader>(run, generation, seconds, (candidates) => {
    const top = candidates.at(0);
    if (!top) return { leader: null, merit: null, tolerance: LEAST_GAIN };
    const { solution, score, metrics, origin } = top;
    const { dataset } = problem;
    const names = namesFor(solution, dataset);
    // Each group has its own values, so there the constants are shown by name.
    const expression = toText(
      mapConstants(solution, ({ value }, slot) => ({ ...constant(value), name: dataset.groups && names[slot] })),
      dataset.variables,
    );
    const isExact = candidates.some((candidate) => problem.isExact(candidate));
    return {
      leader: { expression, nmse: metrics.nmse, complexity: metrics.complexity, origin },
      merit: problem.settings.fitting === 'paper' ? -Math.log(metrics.error + 1e-300) : score,
      tolerance: LEAST_GAIN,
      settled: problem.leavesOnlyNoise?.(top),
      solved: isExact ? 'an equation fits to within rounding error.' : undefined,
    };
  });
}

/** The front and its pick after so many generations. Only here are the test files read. */
export function conclude(store: Store, run: DiscoverRun, generations: number): Promise<Discovery> {
  return run.outcome(generations).once('result', async () => {
    const { problem } = await openSearch(store, run);
    const { candidates } = await resultAfter<Expression>(run.records, generations);
    const tests: TestTable[] = [];
    for (const test of run.plan.tests) tests.push({ file: test.file, ...(await loadTable(store, test)) });
    return summarize(
      problem,
      survivors(candidates, FINALISTS).map(({ solution }) => solution),
      tests,
    );
  });
}
