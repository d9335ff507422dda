import type { OnProgress } from './network/download.js';

/** The total of generations of a run that only its limits will end. */
export const OPEN_ENDED = 1e6;

export interface RunProgress {
  run: string;
  /** What is being done outside the generations, such as calibrating. */
  stage?: string;
  /** Finished generations, with the finished share of the next. */
  done: number;
  generations: number;
  /** Seconds, under a time limit. */
  time?: { spent: number; allowed: number };
  /** What a generation makes and how many of them, for the rate. */
  unit: string;
  perGeneration: number;
  /** The best so far, in words. */
  best?: string;
  /** The start of the best solution's text. */
  leader?: string;
}

/** How a caller follows and interrupts an operation. */
export interface Watcher {
  /** A run exists and is about to be driven. From here on, it can be paused and resumed. */
  onStart?(run: string): void;
  /** Something that the user should know, such as a default that was chosen. */
  onNote?(text: string): void;
  onDownload?: OnProgress;
  onProgress?(progress: RunProgress): void;
  /** A run has ended, and its report is in this file. */
  onReport?(path: string): void;
  /** Pauses a run. The operation then returns it with the status `paused`. */
  signal?: AbortSignal;
  /** Returns as soon as the run is going, and leaves it so. */
  detach?: boolean;
}
