// CoEvo on a run's table: how a generation is summed up, and what the run gives at its end.
import { aggregate } from '../coevo/generation.js';
import { resultAfter } from '../coevo/results.js';
import type { Search } from '../coevo/state.js';
import { constant, mapConstants, type Expression } from '../equations/expression.js';
import { toText } from '../equations/notation.js';
import { EquationProblem } from '../equations/problem.js';
import { summarize, type Discovery, type TestTable } from '../equations/result.js';
import type { Store } from '../store/store.js';
import { limitReached } from './limits.js';
import { summaryAfter, termsOf, type DiscoverRun, type DiscoverSummary } from './records.js';
import { loadTable } from './snapshot.js';

export interface TableSearch extends Search<Expression> {
  problem: EquationProblem;
  run: DiscoverRun;
}

/** Merit is about minus the logarithm of the error, so this is a hundredth of the error. */
const LEAST_GAIN = 0.01;

export async function openSearch(store: Store, run: DiscoverRun): Promise<TableSearch> {
  const { seed, table, equations, search } = run.plan;
  const problem = new EquationProblem(await loadTable(store, table), equations, seed);
  return { seed, settings: search, problem, records: run.records, run };
}

/** Closes a generation that took so many seconds, and decides whether another follows. */
export function select(search: TableSearch, generation: number, seconds: number): Promise<DiscoverSummary> {
  const { run, problem, settings } = search;
  return run.generation(generation).once<DiscoverSummary>('summary', async () => {
    const merged = await aggregate(search, generation);
    const { candidates } = await resultAfter<Expression>(run.records, generation + 1);
    const before = await summaryAfter(run, generation);
    const top = candidates.at(0);
    const merit = !top
      ? null
      : problem.settings.fitting === 'paper'
        ? -Math.log(top.metrics.error + 1e-300)
        : top.score;
    const gained = merit !== null && merit > (before?.lastGain.merit ?? -Infinity) + LEAST_GAIN;
    const summary: DiscoverSummary = {
      ...merged,
      leader: top
        ? {
            expression: toText(
              mapConstants(top.solution, ({ value }) => constant(value)),
              problem.dataset.variables,
            ),
            nmse: top.metrics.nmse,
            complexity: top.metrics.complexity,
            origin: top.origin,
          }
        : null,
      exact: candidates.some((candidate) => problem.isExact(candidate)),
      lastGain: before && !gained ? before.lastGain : { generation, merit },
      seconds,
      totalSeconds: (before?.totalSeconds ?? 0) + seconds,
    };
    if (summary.exact) return { ...summary, stop: 'an equation fits to within rounding error.' };
    const { limits } = termsOf(run, await run.state());
    return generation + 1 < limits.generations
      ? { ...summary, stop: limitReached(settings, limits, summary) }
      : summary;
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
      candidates.map(({ solution }) => solution),
      tests,
    );
  });
}
