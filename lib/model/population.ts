import type { Weights } from './weights.js';

/** A batch of models that share their matrices. Member m is `weights + Σ members[m][d] × direction d`. */
export interface Population {
  weights: Weights;
  directions?: Directions;
  members: number[][];
  /** Whether speed matters more than exact numbers, so that products may be in int8, or on a GPU in float16. */
  mayRound?: boolean;
  /** How many processes share the cores while it runs. */
  replicas?: number;
}

export interface Directions {
  rank: number;
  /** [directions, size] for every gain and bias of the layers that vary. */
  vectors: Map<string, Float32Array>;
  /** For every matrix of those layers, or for none. A direction is leftᵀ·right over its `rank` rows. */
  factors: Map<string, Factors>;
}

export interface Factors {
  /** [directions × rank, out] */
  left: Float32Array;
  /** [directions × rank, in] */
  right: Float32Array;
}

export function alone(weights: Weights): Population {
  return { weights, members: [[]] };
}
