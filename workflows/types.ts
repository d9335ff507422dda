import type { RunKind } from '../lib/store/run.js';

/** Task queues, split by what their work needs. Workflows run on `compute`. */
export interface Queues {
  compute: string;
  model: string;
  /** Where a chat model is asked. For one that runs on our own engine, that is `model`. */
  chat: string;
}

/** Only names and numbers travel through Temporal. Everything else is in the run's records. */
export interface RunRef {
  run: string;
  kind: Exclude<RunKind, 'score'>;
  queues: Queues;
}

export interface RunInput extends RunRef {
  /** The first generation to run, and the total. */
  from: number;
  generations: number;
  /** Of the generation before `from`. */
  last?: GenerationResult;
  /** The records say so already, and Temporal's own cancel follows the start. */
  isCancelled?: boolean;
}

export interface GenerationInput extends RunRef {
  generation: number;
  /** The moment up to which the run's time has been counted. */
  since: number;
}

export interface IslandInput extends GenerationInput {
  island: number;
  /** The first unit to run, and the total. */
  from: number;
  units: number;
}

export interface GenerationResult {
  /** The best score so far, if there is one. */
  best: number | null;
  /** For the UI: that score in our own words, where the bare number would say little. */
  standing?: string;
  /** For the UI: the start of the best solution's text. */
  leader?: string;
  /** The next generation's `since`, in a search that counts its time. */
  countedUntil?: number;
  stop?: string;
}

/** What a kind of search does at each level of the workflows. */
export interface Steps {
  prepare(input: RunRef): Promise<void>;
  /** `runIsland` starts the child workflow that goes through an island's units. */
  generation(
    input: GenerationInput,
    runIsland: (island: number, units: number, from?: number) => Promise<void>,
  ): Promise<GenerationResult>;
  unit(input: IslandInput, unit: number): Promise<void>;
  finish(input: RunRef, generations: number): Promise<void>;
}
