// Turns the members' fitness into a direction in weight space. Fitness × noise, summed over the members, estimates
// where a segment's outputs should move. Ridge regression finds the change of a matrix that moves them there, given
// the mean model's input activations at those tokens.
import type { Engine } from '../../engine/engine.js';
import { Algebra, scaleColumns, stacked, type Matrix } from '../../engine/matrices.js';
import { normalNoise } from '../../engine/normals.js';
import type { ForcedRequest } from '../../engine/requests.js';
import type { Graph } from '../../engine/runtime/graph.js';
import { floats, indices, zeros } from '../../engine/runtime/tensor.js';
import { Random } from '../../random.js';
import type { Offset } from '../draws.js';
import { quietness } from '../quietness.js';
import { MAX_FITTED_TOKENS } from '../settings.js';
import { quantize, type StoredDirection } from './direction.js';
import type { GuidedNoise } from './noise.js';

/** The ridge penalty, as a multiple of the inputs' mean squared norm. It is high, since the targets are mostly noise. */
const RIDGE = 10;
/** Against the ridge, this holds an anchor's outputs nearly still. */
const ANCHOR_WEIGHT = 30;
/** Bounds the random numbers that are in memory at once, at 16 MB. */
const DRAWN_AT_ONCE = 1 << 22;

export interface Evaluation {
  generation: number;
  /** The replies that the mean is fitted on. */
  requests: ForcedRequest[];
  /** Everyday replies, whose outputs are to stay as they are. */
  anchors: ForcedRequest[];
  members: Offset[];
  /** [segment of the batch][member]: how much better than the others a member did. */
  advantages: number[][];
  mayRound: boolean;
}

export async function fitDirection(engine: Engine, noise: GuidedNoise, findings: Evaluation): Promise<StoredDirection> {
  const { generation, members, advantages } = findings;
  const tokens = await captureActivations(engine, noise, findings);
  const segments = [...new Set(tokens.flatMap(({ segment }) => segment ?? []))];
  const keys = members.map(([term]) => noise.rowKeys(generation, term));
  const rows = segments.map((segment) => keys.map((keyOf) => keyOf(segment)));
  const choices = stacked(segments.map((segment) => tokens.map((token) => Number(token.segment === segment))));
  const emphasis = tokens.map(({ segment }) => (segment === undefined ? ANCHOR_WEIGHT : 1));
  const algebra = new Algebra(engine.device);

  const entries = await engine.weights.forEach(noise.specs, async (spec) => {
    const scale = noise.deviations[spec.name] / members.length;
    const weights = segments.map((segment) => advantages[segment].map((advantage) => scale * advantage));
    const left = await weightedSums(engine, rows, noise.columns(generation, spec), weights);
    const inputs = tokens.map((token) => token.inputs[noise.specs.indexOf(spec)]);
    const scales = quietness(
      inputs.filter((_, token) => tokens[token].segment === undefined),
      spec.shape[1],
    );
    const solver = await algebra.ridgeSolver(scaleColumns(stacked(inputs), scales), RIDGE, emphasis);
    const right = scaleColumns(await algebra.product(choices, solver), scales);
    return [spec.name, { left: quantize(left), right: quantize(right) }] as const;
  });
  return Object.fromEntries(entries);
}

/** The mean model's input activations for each matrix, at a sample of the replies' tokens. An anchor's are in no segment. */
async function captureActivations(
  engine: Engine,
  noise: GuidedNoise,
  { generation, requests, anchors, mayRound }: Evaluation,
): Promise<{ segment?: number; inputs: Float32Array[] }[]> {
  const { seed, segments } = noise.shape;
  const random = new Random(seed, 'fitted', generation);
  const chosen = requests.map(
    ({ reply }) => new Set(random.indices(reply.length, Math.floor(MAX_FITTED_TOKENS / requests.length))),
  );
  const [tokens] = await engine.teacherForce(
    { ...noise.populations(generation, [[]])[0], mayRound },
    [...requests, ...anchors],
    ({ inputs }, request, token) =>
      inputs ? [{ segment: chosen[request] && request * segments + (token % segments), inputs }] : [],
    { inputs: { matrices: noise.specs, at: (request, token) => chosen[request]?.has(token) ?? true } },
  );
  return tokens.flat(2);
}

/** For each segment, the weighted sum of the members' noise. `rows` and `weights` are [segment][member]. */
async function weightedSums(
  engine: Engine,
  rows: number[][],
  columns: Int32Array,
  weights: number[][],
): Promise<Matrix> {
  const [count, width] = [rows[0].length, columns.length];
  const build = (g: Graph): void => {
    const numbers = normalNoise(g, width, g.input('rows', 'int32'), g.input('columns', 'int32'), g.float(1));
    g.output('sums', g.op('MatMul', [g.input('weights'), g.reshape(numbers, -1, count, width)]));
  };
  const sums = zeros('float32', [rows.length, width]);
  const height = Math.ceil(DRAWN_AT_ONCE / count / width);
  for (let from = 0; from < rows.length; from += height) {
    const to = Math.min(rows.length, from + height);
    await engine.device.run(
      { key: `weighted sums ${count} ${width}`, build },
      {
        normals: await engine.normals.table,
        rows: indices(rows.slice(from, to).flat(), [(to - from) * count, 1]),
        columns: indices(columns),
        weights: floats(Float32Array.from(weights.slice(from, to).flat()), [to - from, 1, count]),
        sums: floats(sums.data.subarray(from * width, to * width), [to - from, 1, width]),
      },
    );
  }
  return sums;
}
