import type { GenerationRequest } from '../decoder.js';
import type { Wave } from './wave.js';

/** What a step gives, a row for each of its reads. */
export interface StepResult {
  /** The next step feeds these. If the host starts that step, it may overwrite them first. */
  picks: Int32Array;
  logProbabilities: Float32Array;
  /** One column of them, unless the wave wants them all. */
  logits: Float32Array;
}

/** A model on a device, which takes a wave through its steps without the cache leaving that device. */
export interface Runner {
  /** May end early, once every sequence has picked one of its request's end tokens. */
  run(wave: Wave, requests: GenerationRequest[]): AsyncIterable<StepResult>;
  release(): Promise<void>;
}
