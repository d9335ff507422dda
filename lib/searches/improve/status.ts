// What users are told of an `improve` run, read from its records alone.
import { coevoProgress, coevoResult, type CoevoResult } from '../../coevo/run/status.js';
import type { Totals } from '../../coevo/state.js';
import type { RunProgress } from '../../progress.js';
import { sum } from '../../statistics.js';
import type { RunState, RunStatus } from '../../store/run.js';
import { Codebase } from '../../programs/codebase/codebase.js';
import { CONTAINED, type FailureKind } from '../../programs/measurement.js';
import { patchOf } from './patch.js';
import type { ImprovePlan } from './plan.js';
import type { Improvement, ImproveRun, ProgramLeader, ScoredProgram, StoredProgram } from './records.js';
import { standingAfter } from './winner.js';
import { scoreText } from './score-text.js';

export interface ProgramTotals extends Totals {
  /** With `valid`, these add up to `proposals`. */
  failures: Partial<Record<FailureKind, number>>;
  /** Those of the failures that the sandbox stopped at a limit. */
  contained: number;
}

export interface ImproveResult extends CoevoResult<ProgramLeader>, Improvement<ScoredProgram> {
  kind: 'improve';
  /** The program's path in the task's folder. */
  file: string;
  /** Whether `best` is another program than `base`. */
  improved: boolean;
  /** From the one to the other. */
  patch: string | null;
  totals: ProgramTotals;
  settings: Pick<ImprovePlan, 'seed' | 'search' | 'minimize' | 'repeats' | 'sandbox'>;
}

export async function improvementOf(
  run: ImproveRun,
  { isComplete, finished }: RunState,
): Promise<Improvement<ScoredProgram>> {
  const { base, best, unconfirmed } = await (isComplete
    ? run.outcome(finished).read<Improvement>('result')
    : standingAfter(run, finished));
  const codebase = new Codebase(run.plan.task, run.plan.base.program);
  const told = ({ program, ...figures }: StoredProgram): ScoredProgram => ({
    ...figures,
    program: typeof program === 'string' ? program : codebase.codeOf(program),
    files: Object.fromEntries(codebase.changesOf(program).map(({ path, after }) => [path, after!])),
  });
  return { base: told(base), best: told(best), unconfirmed };
}

export async function improveResult(run: ImproveRun, state: RunState, status: RunStatus): Promise<ImproveResult> {
  const shared = await coevoResult<ProgramLeader>(run, state, status);
  const improvement = await improvementOf(run, state);
  const { seed, search, minimize, repeats, sandbox, task } = run.plan;
  const { base, best } = improvement;
  const improved = best.program !== base.program;
  return {
    kind: 'improve',
    ...shared,
    ...improvement,
    file: task.program,
    improved,
    patch: improved ? await patchOf(task.program, base.program, best.program) : null,
    totals: withFailures(shared.totals),
    settings: { seed, search, minimize, repeats, sandbox },
  };
}

function withFailures(totals: Totals): ProgramTotals {
  const failures = { ...totals.failures };
  // A reply that never reached the problem has no kind.
  const unnamed = totals.proposals - totals.valid - sum(Object.values(failures));
  if (unnamed > 0) failures.unreadable = (failures.unreadable ?? 0) + unnamed;
  return { ...totals, failures, contained: sum(Object.keys(CONTAINED).map((kind) => failures[kind] ?? 0)) };
}

export function improveProgress(run: ImproveRun, state: RunState): Promise<RunProgress> {
  return coevoProgress<ProgramLeader>(
    run,
    state,
    'measuring the winner',
    ({ score }) => `training score ${scoreText(score)} from ${scoreText(run.plan.base.score)}`,
  );
}
