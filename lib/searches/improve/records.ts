// The records of an `improve` run, beside those that CoEvo keeps.
import type { Files, Program } from '../../programs/codebase/program.js';
import type { Run } from '../../store/run.js';
import type { ImprovePlan } from './plan.js';

export type ImproveRun = Run<ImprovePlan>;

/** The best program so far. Its score is the evaluator's own, whichever way is better. */
export interface ProgramLeader {
  /** Of the proposal that gave it. */
  id: string;
  score: number;
}

export interface ScoredProgram {
  /** From the evaluator that the search saw. */
  score: number;
  /** Of a score that varies and is a mean. Otherwise null. */
  standardError: number | null;
  /** Null if nothing is held out, if the run has not ended, or if the program failed there. */
  heldOut: number | null;
  /** Why it failed there. */
  heldOutError: string | null;
  metrics: Record<string, number>;
  /** The file's text. Of several files, those that differ from the start, each in a fence under its path. */
  program: string;
  /** The text of each file that differs from the start, by its path in the task's folder. */
  files: Files;
}

export type StoredProgram = Omit<ScoredProgram, 'program' | 'files'> & { program: Program };

export const wasHeldOut = ({ heldOut, heldOutError }: ScoredProgram): boolean =>
  heldOut !== null || heldOutError !== null;

/** `outcomes/G/result` */
export interface Improvement<Scored = StoredProgram> {
  base: Scored;
  /** The starting program, unless another has beaten it. */
  best: Scored;
  /** The ids of the leaders whose gain did not last when they were measured afresh. */
  unconfirmed: string[];
}
