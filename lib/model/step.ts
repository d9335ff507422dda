// Lays out one step's tokens as the inputs that decoder-graph.ts declares.
import { Tensor } from 'onnxruntime-node';
import { isMatrix, tensorSpecs, type Architecture } from './architecture.js';
import type { Prediction } from './decoder.js';
import type { KeyValueCache } from './key-value-cache.js';
import type { Population } from './population.js';

/** The segment of the prefix that all of a lane's prompts share. */
export const PREFIX = -1;

/** A token on its way into the model. */
export interface Feed {
  token: number;
  position: number;
  /** The prompt that it belongs to. It sees that prompt's earlier tokens and the prefix. */
  segment: number;
  reader?: { target?: number; wantsLogits: boolean; read(prediction: Prediction): void };
}

/** One row of the cache: a member's prefix, with some of its prompts packed behind it. */
export interface Lane {
  member: number;
  /** The segment of each token that is in the cache. */
  cached: number[];
  waiting: Feed[];
}

export interface Step {
  /** The tokens taken from each lane. */
  feeds: Feed[][];
  /** The most taken from any lane. */
  width: number;
}

export type Inputs = Record<string, Tensor>;

/** The inputs that are the same for every step of a batch. */
export function populationInputs(architecture: Architecture, { weights, directions }: Population): Inputs {
  const inputs: Inputs = {};
  const add = (name: string, data: Float32Array | undefined, width: number): void => {
    if (data) inputs[name] = new Tensor(data, [data.length / width, width]);
  };
  for (const spec of tensorSpecs(architecture)) {
    const { name, shape } = spec;
    inputs[name] = new Tensor(weights.get(name)!, shape);
    if (isMatrix(spec)) {
      add(`${name}:left`, directions?.factors.get(name)?.left, shape[0]);
      add(`${name}:right`, directions?.factors.get(name)?.right, shape[1]);
    } else {
      add(`${name}:noise`, directions?.vectors.get(name), shape[0]);
    }
  }
  return inputs;
}

export function stepInputs(
  architecture: Architecture,
  population: Population,
  cache: KeyValueCache,
  lanes: Lane[],
  { feeds, width }: Step,
): Inputs {
  const { keyValueHeads, headSize } = architecture;
  const all = feeds.flatMap((taken, lane) => taken.map((feed, column) => ({ feed, lane, column })));
  const read = all.flatMap(({ feed }, index) => (feed.reader ? [index] : []));
  // A step that only fills the cache reads one token and ignores it, since a tensor may not be empty.
  if (read.length === 0) read.push(0);

  const toLanes: number[] = [];
  let first = 0;
  for (const taken of feeds) {
    for (let head = 0; head < keyValueHeads; head++) {
      // Padding repeats the lane's own last token, so that no other member's numbers can reach the lane.
      for (let column = 0; column < width; column++) {
        toLanes.push((first + Math.min(column, taken.length - 1)) * keyValueHeads + head);
      }
    }
    first += taken.length;
  }

  const targets = read.map((index) => all[index].feed.reader?.target ?? 0);
  const inputs: Inputs = {
    tokens: ints(all.map(({ feed }) => feed.token)),
    read: ints(read),
    targets: ints(targets, [read.length, 1]),
    toLanes: ints(toLanes, [lanes.length, keyValueHeads, width]),
    spans: new Tensor(BigInt64Array.from([cache.stride, width], BigInt), [2]),
    mask: mask(architecture, lanes, { feeds, width }, cache.stride),
    ...rotations(architecture, feeds.flat()),
  };
  cache.tensors().forEach((data, index) => {
    inputs[`past:${index}`] = new Tensor(data, [lanes.length, keyValueHeads, cache.stride, headSize]);
  });
  for (const [group, rows] of Object.entries({ all, read: read.map((index) => all[index]) })) {
    inputs[`${group}:fromLanes`] = ints(
      rows.flatMap(({ lane, column }) =>
        Array.from({ length: keyValueHeads }, (_, head) => (lane * keyValueHeads + head) * width + column),
      ),
    );
    if (!population.directions) continue;
    const coefficients = rows.map(({ lane }) => population.members[lanes[lane].member]);
    inputs[`${group}:mix`] = mix(coefficients, 1);
    inputs[`${group}:factorMix`] = mix(coefficients, population.directions.rank);
  }
  return inputs;
}

function ints(values: number[], shape: number[] = [values.length]): Tensor {
  return new Tensor(Int32Array.from(values), shape);
}

function mix(rows: number[][], repeat: number): Tensor {
  const width = rows[0].length * repeat;
  const data = new Float32Array(rows.length * width);
  rows.forEach((coefficients, row) => {
    for (let column = 0; column < width; column++) data[row * width + column] = coefficients[(column / repeat) | 0];
  });
  return new Tensor(data, [rows.length, width]);
}

function rotations({ ropeFrequencies }: Architecture, feeds: Feed[]): Inputs {
  // Rounded to float32 where transformers rounds, which shows at late positions.
  const angles = Float32Array.from(
    feeds.flatMap(({ position }) => ropeFrequencies.map((frequency) => position * Math.fround(frequency))),
  );
  const shape = [1, feeds.length, ropeFrequencies.length];
  return { cos: new Tensor(angles.map(Math.cos), shape), sin: new Tensor(angles.map(Math.sin), shape) };
}

/** [lanes, 1, width × query heads of a key-value head, stride + width]: 0 where a token may look. */
function mask({ heads, keyValueHeads }: Architecture, lanes: Lane[], { feeds, width }: Step, stride: number): Tensor {
  const group = heads / keyValueHeads;
  const span = stride + width;
  const data = new Float32Array(lanes.length * width * group * span);
  lanes.forEach(({ cached }, lane) => {
    feeds[lane].forEach(({ segment }, column) => {
      const start = (lane * width + column) * group * span;
      data.fill(-1e30, start, start + span);
      for (let slot = 0; slot < cached.length; slot++) {
        if (cached[slot] === segment || cached[slot] === PREFIX) data[start + slot] = 0;
      }
      for (let earlier = 0; earlier <= column; earlier++) {
        if (feeds[lane][earlier].segment === segment) data[start + stride + earlier] = 0;
      }
      for (let head = 1; head < group; head++) data.copyWithin(start + head * span, start, start + span);
    });
  });
  return new Tensor(data, [lanes.length, 1, width * group, span]);
}
