// How the members of a batch differ from the weights that they share.
import type { TensorSpec } from '../model/architecture.js';
import type { SeedPath } from '../random.js';
import type { DeviceTensor, HostTensor, Tensor } from './runtime/tensor.js';

export interface Population {
  size: number;
  noise?: WeightNoise | OutputNoise | DenseNoise;
  /** Whether speed matters more than exact numbers, so that products may be in int8, or on a GPU in float16. */
  mayRound?: boolean;
  /** How members draw their tokens. Without it they take the likeliest. */
  sampling?: { temperature: number; seedOf(member: number, request: number): SeedPath };
}

/** The weights as they are, in float32. */
export const UNPERTURBED: Population = { size: 1 };

/** Offsets of gains and biases, and low-rank offsets of matrices. They are added on the fly, so the weights never drift. */
export interface WeightNoise {
  kind: 'weights';
  /** The tensors that differ. */
  specs: TensorSpec[];
  /** Puts some members' offsets on the device. The engine releases them. */
  draw(members: number[]): Promise<Offsets>;
}

export interface Offsets {
  /** [members, size] */
  vectors: Map<string, DeviceTensor>;
  /** A member's matrix is moved by leftᵀ · diag(its row of `mix`) · right. */
  factors: Map<string, Factors<DeviceTensor>>;
  /** [members, rank] */
  mix: HostTensor;
}

export interface Factors<Kind = Tensor> {
  /** [rank, out] */
  left: Kind;
  /** [rank, in] */
  right: Kind;
}

/** A random direction that is added to some matrices' outputs from a prompt's last token on, so members share the prompt. */
export interface OutputNoise {
  kind: 'outputs';
  /** By name, with the noise's standard deviation and a key of normals.ts for each output. */
  matrices: Map<string, { deviation: number; columns: Int32Array }>;
  /** The key for a token of a reply. A token with none gets no noise. */
  row(member: number, request: number, token: number): number | undefined;
}

/** One member, whose weights are written out beside the mean's. */
export interface DenseNoise {
  kind: 'dense';
  specs: TensorSpec[];
  /** Adds the member's noise to a float32 copy of a tensor. */
  add(spec: TensorSpec, copy: DeviceTensor): Promise<void>;
}
