// Only names and numbers travel through Temporal. Everything else is in the run's records.

/** Task queues, split by what their work needs. Workflows run on `compute`. */
export interface Queues {
  compute: string;
  model: string;
  /** Where a chat model is asked. For one that runs on our own engine, that is `model`. */
  chat: string;
}

export interface RunInput {
  run: string;
  /** The name of its loop in methods.ts. */
  method: string;
  queues: Queues;
  /** The first generation to run, and the total. */
  from: number;
  generations: number;
  /** Of the generation before `from`. */
  last?: GenerationResult;
  /** The moment up to which an earlier history has counted the run's time. */
  countedUntil?: number;
  /** Whether the records say that the run is cancelled. Temporal's own cancel then follows the start. */
  isCancelled?: boolean;
}

/** The workflow's result repeats its last details, since the UI can get current ones only from a worker. */
export interface RunOutput {
  generations: number;
  best?: string;
  leader?: string;
  stop?: string;
}

export interface GenerationInput extends Pick<RunInput, 'run' | 'queues'> {
  generation: number;
}

export interface IslandInput extends GenerationInput {
  island: number;
}

export interface GenerationResult {
  /** The best score so far, if there is one. */
  best: number | null;
  /** For the UI: that score in words, where the bare number would say little. */
  standing?: string;
  /** For the UI: the start of the best solution's text. */
  leader?: string;
  /** How many of the run's generations may have begun once this one is finished. By default they go one at a time. */
  mayBegin?: number;
  /** Why the search ends here, if it ends early. */
  stop?: string;
}
