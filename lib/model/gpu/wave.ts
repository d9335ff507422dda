// Lays out a wave's lanes as the inputs that step-graph.ts declares.
import { Tensor } from 'onnxruntime-node';
import { isMatrix, tensorSpecs, type Architecture } from '../architecture.js';
import type { Population } from '../population.js';
import { knownTokens, most, type Lane, type Sequence, type Shape } from './lanes.js';

export type Inputs = Record<string, Tensor>;

/** A prediction of a sequence's forced or picked token number `at`. */
export interface Read {
  sequence: Sequence;
  at: number;
}

export interface Wave {
  /** The same for every step. */
  inputs: Inputs;
  /** Each step has `readCount` rows of output. Those with no read are padding. */
  steps: { inputs: Inputs; reads: (Read | undefined)[] }[];
  readCount: number;
  /** The cache before the first step. It has one slot, which no token sees, since a tensor may not be empty. */
  empty: { keys: Tensor; values: Tensor };
}

interface Slot {
  /** Past the vocabulary, it stands for the pick of that read in the step before. */
  token: number;
  position: number;
  /** A token sees the earlier slots of its own segment and of the prefix. */
  segment: number;
  read?: Read;
}

const PREFIX = 0;
const PADDING: Slot = { token: 0, position: 0, segment: 1 };

export function waveOf(architecture: Architecture, lanes: Lane[], shape: Shape, wantsLogits: boolean): Wave {
  const { vocabulary, keyValueHeads, headSize } = architecture;
  const { known, chunk, rounds, width } = shape;
  const table = lanes.map((lane, index) => slotsOf(lane, shape, vocabulary + index * width));
  const size = [lanes.length, table[0].length];
  const slots = table.flat();

  const bounds = [1];
  for (let fed = 0; fed < known; fed += chunk) bounds.push(1 + Math.min(known, fed + chunk));
  const chunks = bounds.length - 1;
  for (let round = 1; round <= rounds; round++) bounds.push(1 + known + round * width);
  const steps = bounds.slice(1).map((to, step) => {
    const fed = table.flatMap((row) => row.slice(bounds[step], to));
    // A round reads all its slots, so that a sequence's pick is always in the same row.
    const rows = [...fed.keys()].filter((row) => step >= chunks || fed[row].read);
    return { from: bounds[step], to, rows, reads: rows.map((row) => fed[row].read) };
  });
  const readCount = most(steps, ({ rows }) => rows.length);
  const padded = (values: number[], shape: number[]): Tensor =>
    new Tensor(
      Int32Array.from({ length: readCount }, (_, row) => values[row] ?? 0),
      shape,
    );

  const zeros = new Float32Array(lanes.length * keyValueHeads * headSize);
  return {
    inputs: {
      script: new Tensor(
        Float32Array.from(slots, ({ token }) => token),
        size,
      ),
      positions: new Tensor(
        Float32Array.from(slots, ({ position }) => position),
        size,
      ),
      members: new Tensor(
        Float32Array.from(slots, (_, index) => lanes[Math.floor(index / size[1])].member),
        size,
      ),
      segments: new Tensor(
        Float32Array.from(slots, ({ segment }) => segment),
        size,
      ),
      slots: new Tensor(Float32Array.from(table[0].keys()), [1, size[1]]),
      ...rotations(architecture, 1 + most(slots, ({ position }) => position)),
    },
    steps: steps.map(({ from, to, rows, reads }) => ({
      reads,
      inputs: {
        from: longs(from),
        to: longs(to),
        grid: longs(lanes.length, to - from, keyValueHeads, -1),
        shown: longs(wantsLogits ? vocabulary : 1),
        reads: padded(rows, [readCount]),
        targets: padded(
          reads.map((read) => read?.sequence.forced[read.at] ?? 0),
          [readCount, 1],
        ),
      },
    })),
    readCount,
    empty: {
      keys: new Tensor(zeros, [lanes.length, keyValueHeads, headSize, 1]),
      values: new Tensor(zeros, [lanes.length, keyValueHeads, 1, headSize]),
    },
  };
}

/** Gains, biases and noise. A population with no directions gets one of zeros, so that it needs no graph of its own. */
export function populationInputs(architecture: Architecture, { weights, directions, members }: Population): Inputs {
  const count = members[0].length;
  const rows = (data: Float32Array, width: number): Tensor => new Tensor(data, [data.length / width, width]);
  const mix = (repeat: number): Tensor => {
    const repeated = members
      .flatMap((member) => (count > 0 ? member : [0]))
      .flatMap((amount) => Array(repeat).fill(amount));
    return rows(Float32Array.from(repeated), repeated.length / members.length);
  };
  const inputs: Inputs = { mix: mix(1) };
  if (directions?.factors.size) inputs.factorMix = mix(directions.rank);
  for (const spec of tensorSpecs(architecture)) {
    const { name, shape } = spec;
    const factors = directions?.factors.get(name);
    if (factors) {
      inputs[`${name}:left`] = rows(factors.left, shape[0]);
      inputs[`${name}:right`] = rows(factors.right, shape[1]);
    } else if (!isMatrix(spec)) {
      inputs[name] = new Tensor(weights.get(name)!);
      inputs[`${name}:noise`] = rows(
        directions?.vectors.get(name) ?? new Float32Array(Math.max(1, count) * shape[0]),
        shape[0],
      );
    }
  }
  return inputs;
}

function slotsOf({ prefix, sequences }: Lane, { known, rounds, width }: Shape, firstPick: number): Slot[] {
  const slots = [PADDING, ...prefix.map((token, position): Slot => ({ token, position, segment: PREFIX }))];
  const segmentOf = (index: number): number => PADDING.segment + 1 + index;
  sequences.forEach((sequence, index) => {
    const tokens = knownTokens(sequence);
    for (let position = prefix.length; position < tokens.length; position++) {
      const at = position + 1 - sequence.prompt.length;
      slots.push({
        token: tokens[position],
        position,
        segment: segmentOf(index),
        read: at < 0 ? undefined : { sequence, at },
      });
    }
  });
  while (slots.length <= known) slots.push(PADDING);
  for (let at = 0; at < rounds; at++) {
    for (let index = 0; index < width; index++) {
      const sequence = sequences.at(index);
      if (!sequence || at >= sequence.picks) {
        slots.push(PADDING);
        continue;
      }
      const token = at === 0 ? sequence.prompt.at(-1)! : firstPick + index;
      slots.push({
        token,
        position: sequence.prompt.length - 1 + at,
        segment: segmentOf(index),
        read: { sequence, at },
      });
    }
  }
  return slots;
}

/** [positions, 1, headSize]. They come from the host, since a shader's sine is coarse at large angles. */
function rotations({ ropes, headSize }: Architecture, positions: number): Inputs {
  const pairs = headSize / 2;
  // Rounded to float32 where transformers rounds, which shows at late positions.
  const angles = new Float32Array(positions * headSize).map(
    (_, index) => Math.floor(index / headSize) * Math.fround(ropes[0].frequencies[index % pairs]),
  );
  const sines = angles.map((angle, index) => (index % headSize < pairs ? -1 : 1) * Math.sin(angle));
  return {
    cos: new Tensor(angles.map(Math.cos), [positions, 1, headSize]),
    sin: new Tensor(sines, [positions, 1, headSize]),
  };
}

function longs(...values: number[]): Tensor {
  return new Tensor(BigInt64Array.from(values, BigInt));
}
