// The records of an `evolve` run.
import type { Point, Transition } from '../../ero/mean.js';
import type { Fitness, RawFitness } from '../../ero/selection.js';
import type { GenerationSummary, Run } from '../../store/run.js';
import { addCounts, type Counts } from '../../tasks/scores/scores.js';
import type { EvolvePlan } from './plan.js';

export type EvolveRun = Run<EvolvePlan>;

/** `generations/G/sample` */
export interface Sample {
  /** Indices of the training examples that every member is asked. */
  batch: number[];
  /** The members, as [island][unit]. */
  units: number[][][];
}

export interface Leader {
  output: string;
  score: number | null;
}

/** `generations/G/unit-ISLAND-UNIT` */
export interface UnitResult {
  fitness: RawFitness;
  /** Under guided noise on log-probability: the same for each segment of each prompt, summed over its tokens. */
  segments?: Fitness;
  /** On a score of text: the best reply to each prompt. A guided update is fitted on its tokens. */
  leaders?: Leader[];
  /** Under sampled noise: the replies, as [member][prompt][token]. */
  tokens?: number[][][];
  counts: Counts;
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
export interface EroSummary extends GenerationSummary, Transition {
  /** Over the members whose scores all worked, and null if there is none. */
  fitness: { best: number; mean: number; spread: number } | null;
  counts: Counts;
  /** Under guided noise: the step around which the next generation looks for its own. */
  step?: number;
  /** The best model so far on the validation examples. */
  champion: Candidate;
  /** The top member, and the scores of those that were validated here. */
  top: number | null;
  validated?: { mean?: number; member?: number };
}

export function summaryOf(run: EvolveRun, generation: number): Promise<EroSummary> {
  return run.generation(generation).read<EroSummary>('summary');
}

/** The best of each column, and of equals the first. */
export function bestReplies(rows: Leader[][]): Leader[] {
  const isBetter = (a: Leader, b: Leader): boolean => (a.score ?? -Infinity) > (b.score ?? -Infinity);
  return rows.reduce((best, row) => row.map((reply, prompt) => (isBetter(reply, best[prompt]) ? reply : best[prompt])));
}

/** The members of several units, in order. */
export function joinUnits(units: UnitResult[]): UnitResult {
  return {
    fitness: units.flatMap(({ fitness }) => fitness),
    segments: units[0].segments && units.flatMap(({ segments }) => segments!),
    leaders: units[0].leaders && bestReplies(units.map(({ leaders }) => leaders!)),
    tokens: units[0].tokens && units.flatMap(({ tokens }) => tokens!),
    counts: addCounts(units.map(({ counts }) => counts)),
  };
}
