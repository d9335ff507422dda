// What users are told of an `improve` run, read from its records alone.
import { coevoProgress, coevoResult, type CoevoResult } from '../../coevo/run/status.js';
import type { Totals } from '../../coevo/state.js';
import type { RunProgress } from '../../progress.js';
import { sum } from '../../statistics.js';
import type { RunState, RunStatus } from '../../store/run.js';
import { Codebase } from '../../programs/codebase/codebase.js';
import type { Program } from '../../programs/codebase/program.js';
import type { Task } from '../../programs/folder.js';
import { CONTAINED, type FailureKind } from '../../programs/measurement.js';
import type { FileChange } from './tally.js';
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
  /** The program's path in the task's folder. For several files, the paths and globs that name them. */
  file: string;
  /** Whether `best` is another program than `base`. */
  improved: boolean;
  /** From the one to the other, with paths that count from the task's folder. */
  patch: string | null;
  /** Each file of that patch. */
  changes: FileChange[];
  /** Where the task's folder is in its git repository. Null at the top of one, or in none. */
  subfolder: string | null;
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
  const { seed, search, minimize, repeats, sandbox, task, base, subfolder = null } = run.plan;
  const { best } = improvement;
  const { diffsOf, patchOf } = await import('./patch.js');
  const diffs = diffsOf(new Codebase(task, base.program).changesOf(programOf(task, best)));
  const improved = diffs.length > 0;
  return {
    kind: 'improve',
    ...shared,
    ...improvement,
    file: task.program,
    improved,
    patch: improved ? patchOf(diffs) : null,
    changes: diffs.map(({ path, isNew, added, removed }) => ({ path, isNew, added, removed })),
    subfolder,
    totals: withFailures(shared.totals),
    settings: { seed, search, minimize, repeats, sandbox },
  };
}

/** A result's program, as the search stored it. */
export function programOf({ sources }: Task, { program, files }: ScoredProgram): Program {
  return sources ? files : program;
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
