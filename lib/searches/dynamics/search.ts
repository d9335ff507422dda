// CoEvo on a run's trajectories: how a generation is summed up, and what the run gives at its end.
import { resultAfter } from '../../coevo/results.js';
import { closeGeneration, type RunSummary } from '../../coevo/run/records.js';
import type { Search } from '../../coevo/state.js';
import type { SystemProblem } from '../../equations/dynamics/problem.js';
import { summarize, type Findings, type Split, type TestTrajectories } from '../../equations/dynamics/result.js';
import { filledIn, systemText, type System } from '../../equations/dynamics/system.js';
import type { Run } from '../../store/run.js';
import type { Store } from '../../store/store.js';
import type { Leader } from '../discover/records.js';
import { loadTable } from '../discover/snapshot.js';
import { problemOf, splitOf, type DynamicsPlan } from './plan.js';
import { trajectoriesOf } from './table.js';

export type DynamicsRun = Run<DynamicsPlan>;

export interface SystemSearch extends Search<System> {
  problem: SystemProblem;
  split: Split;
  run: DynamicsRun;
}

/** A smaller fall in χ² is the same system fitted again. */
const LEAST_CHI_SQUARE = 1;

export async function openSearch(store: Store, run: DynamicsRun): Promise<SystemSearch> {
  const { seed, table, equations, search } = run.plan;
  const split = splitOf(await loadTable(store, table), run.plan);
  return { seed, settings: search, problem: problemOf(split, equations), records: run.records, split, run };
}

export function select(
  { run, problem }: SystemSearch,
  generation: number,
  seconds: number,
): Promise<RunSummary<Leader>> {
  const tolerance = LEAST_CHI_SQUARE / problem.evidence.count;
  return closeGeneration<System, Leader>(run, generation, seconds, ([top]) => {
    if (!top) return { leader: null, merit: null, tolerance };
    const { solution, score, metrics, origin } = top;
    const expression = systemText(filledIn(solution), problem.columns).replaceAll('\n', '; ');
    return {
      leader: { expression, nmse: metrics.nmse, complexity: metrics.complexity, origin },
      merit: score,
      tolerance,
      settled: Boolean(metrics.explained),
    };
  });
}

/** The front and its pick after so many generations. Only here are the test files read. */
export function conclude(store: Store, run: DynamicsRun, generations: number): Promise<Findings> {
  return run.outcome(generations).once('result', async () => {
    const { problem, split } = await openSearch(store, run);
    const { candidates } = await resultAfter<System>(run.records, generations);
    const tests: TestTrajectories[] = [];
    for (const test of run.plan.tests)
      tests.push({ file: test.file, data: trajectoriesOf(await loadTable(store, test), run.plan.states) });
    return summarize(
      problem,
      candidates.map(({ solution }) => solution),
      split,
      tests,
    );
  });
}
