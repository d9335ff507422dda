// The records of an `evolve` run.
import type { GenerationSummary, Run } from '../../store/run.js';
import type { Offset } from '../../ero/draws.js';
import type { Deviations } from '../../ero/noise.js';
import type { EvolvePlan } from './plan.js';
import type { Fitness, Measured } from '../../ero/selection.js';

export type EvolveRun = Run<EvolvePlan>;

/** `calibration` */
export interface Calibration {
  /** σ over a tensor's RMS. Null where that kind of tensor does not evolve, or Equation 1 sets its noise. */
  sigma: { gains: number | null; matrices: number | null };
  /** The first generation's α. Null under the elite update. */
  step: number | null;
  deviations: Deviations;
  /** Whether products of reduced precision rank the members, and the correlation with float32 that decided it. */
  rounding?: { isUsed: boolean; agreement: number };
}

/** `generations/G/sample` */
export interface Sample {
  /** Indices of the training examples that every member is asked. */
  batch: number[];
  /** The members, as [island][unit]. */
  units: number[][][];
}

export interface Counts {
  replies: number;
  cutOff: number;
  /** Scores that threw, hung or were not finite. */
  failed: number;
  /** Replies to which the score said that it does not apply. */
  unscored?: number;
  firstError?: string;
}

export interface Leader {
  output: string;
  score: number | null;
}

/** `generations/G/unit-ISLAND-UNIT` */
export interface UnitResult {
  fitness: Measured;
  /** Under guided noise on log-probability: the same for each segment of each prompt, summed over its tokens. */
  segments?: Fitness;
  /** Under guided noise on a score of text: the best reply to each prompt, on whose tokens the update is fitted. */
  leaders?: Leader[];
  counts: Counts;
}

/** A model: the mean that a generation starts with, plus an offset along that generation's directions. */
export interface Point {
  generation: number;
  offset: Offset;
}

/** How a model did on the validation examples. Earlier fields outrank later ones. */
export interface Standing {
  failed: number;
  score: number;
  /** Levenshtein, which breaks ties under exact match. Otherwise 0. */
  closeness: number;
  /** Replies with no score. Where there are any, two models are compared example by example. */
  unscored?: number;
}

export interface Candidate extends Point {
  kind: 'base' | 'mean' | 'member';
  standing: Standing;
}

/** `generations/G/summary` */
export interface EroSummary extends GenerationSummary {
  /** Over the members whose scores all worked, and null if there is none. */
  fitness: { best: number; mean: number; spread: number } | null;
  counts: Counts;
  /** Under guided noise, direction 0 is the generation's record `direction`. */
  update: Offset;
  /** Under guided noise: the step around which the next generation looks for its own. */
  step?: number;
  /** The last generation, up to the next one, whose mean is the base. */
  origin: number;
  /** The best ever on the validation examples. */
  champion: Candidate;
  /** The top member, and the scores of those that were validated here. */
  top: number | null;
  validated?: { mean?: number; member?: number };
}

export const BASE: Point = { generation: 0, offset: [] };

export function summaryOf(run: EvolveRun, generation: number): Promise<EroSummary> {
  return run.generation(generation).read<EroSummary>('summary');
}

/** The best of each column, and of equals the first. */
export function leadersOf(rows: Leader[][]): Leader[] {
  const isBetter = (a: Leader, b: Leader): boolean => (a.score ?? -Infinity) > (b.score ?? -Infinity);
  return rows.reduce((best, row) => row.map((reply, prompt) => (isBetter(reply, best[prompt]) ? reply : best[prompt])));
}

/** The members of several units, in order. */
export function joined(units: UnitResult[]): UnitResult {
  return {
    fitness: units.flatMap(({ fitness }) => fitness),
    segments: units[0].segments && units.flatMap(({ segments }) => segments!),
    leaders: units[0].leaders && leadersOf(units.map(({ leaders }) => leaders!)),
    counts: addCounts(units.map(({ counts }) => counts)),
  };
}

export function addCounts(all: Counts[]): Counts {
  return all.reduce(
    (a, b) => ({
      replies: a.replies + b.replies,
      cutOff: a.cutOff + b.cutOff,
      failed: a.failed + b.failed,
      unscored: (a.unscored ?? 0) + (b.unscored ?? 0),
      firstError: a.firstError ?? b.firstError,
    }),
    { replies: 0, cutOff: 0, failed: 0 },
  );
}
