// Fits the readout: the last matrix of the last layer, which is solved for directly, from one forward pass.
// It learns what the model's features already tell apart, such as a label or a format.
import { availableParallelism } from 'node:os';
import type { Engine } from '../../engine/engine.js';
import { Algebra, rowSizes, scaleColumns, scaleRows, stacked } from '../../engine/matrices.js';
import type { ForcedRequest } from '../../engine/requests.js';
import type { Random } from '../../random.js';
import { sum } from '../../statistics.js';
import { quantize, type StoredDirection } from '../guided/direction.js';
import { readoutSpec } from '../evolving.js';
import { quietness } from '../quietness.js';
import { regress } from './regression.js';

/** A reply to learn. Each of its tokens should gain `share` of the probability that it lacks. */
export interface Lesson extends ForcedRequest {
  share: number;
  /** Of each of its tokens in the loss. */
  weight: number;
  /** For an anchor: the base model's hidden state at each token, whose prediction is to be kept. */
  references?: Float32Array[];
}

export interface Fitting {
  ridge: number;
  iterations: number;
  mayRound: boolean;
  random: Random;
}

interface Activation {
  inputs: Float32Array;
  hidden: Float32Array;
  likeliest: number[];
}

/** Past this many tokens a random share of them is fitted, which bounds the memory and the time. */
const MAX_TOKENS = 4096;
/** The softmax is over the replies' tokens and so many of the likeliest at each. The rest of the vocabulary has next to no mass. */
const RIVALS = 4;

export async function fitReadout(engine: Engine, lessons: Lesson[], fitting: Fitting): Promise<StoredDirection> {
  const { architecture, device, weights } = engine;
  const algebra = new Algebra(device, availableParallelism());
  const spec = readoutSpec(architecture);
  const total = sum(lessons.map(({ reply, references }) => (references ? 0 : reply.length)));
  const chosen = lessons.map(({ reply, references }) =>
    reply.map(() => references !== undefined || fitting.random.next() * total < MAX_TOKENS),
  );
  const activations = await activationsOf(engine, lessons, fitting.mayRound, (lesson, token) => chosen[lesson][token]);
  const seen = lessons.flatMap(({ reply, share, weight, references }, lesson) =>
    activations[lesson].flatMap((one, at) =>
      one ? [{ ...one, token: reply[at], share, weight, reference: references?.[at] ?? one.hidden }] : [],
    ),
  );
  const candidates = [...new Set(seen.flatMap(({ token, likeliest }) => [token, ...likeliest]))];
  const places = new Map(candidates.map((token, place) => [token, place]));
  const rows = seen.map((row) => ({ ...row, token: places.get(row.token)! }));
  const gainOf = async (module: string): Promise<Float32Array> =>
    (await weights.read({ name: `${module}.weight`, shape: [architecture.hidden] })).map(
      (weight) => weight + architecture.gainOffset,
    );
  const embeddings = scaleColumns(await engine.headRows(candidates), await gainOf('norm'));

  let x = stacked(seen.map(({ inputs }) => inputs));
  let outputScales = new Float32Array(architecture.hidden).fill(1);
  if (architecture.outputNorms) {
    // A norm follows the matrix. A small change passes through it as through a scale for each row and each column.
    const sizes = rowSizes(await algebra.product(x, await weights.tensor(spec), { transB: 1 }));
    x = scaleRows(
      x,
      sizes.map((size) => 1 / size),
    );
    const gains = await gainOf(`layers.${architecture.layers - 1}.post_feedforward_layernorm`);
    outputScales = gains.map((gain) => gain && 1 / gain);
  }
  const inputScales = quietness(
    seen.filter(({ share }) => share === 0).map(({ inputs }) => inputs),
    x.shape[1],
  );
  const { left, right } = await regress(algebra, scaleColumns(x, inputScales), rows, embeddings, fitting);
  return {
    [spec.name]: {
      left: quantize(scaleColumns(left, outputScales)),
      right: quantize(scaleColumns(right, inputScales)),
    },
  };
}

/** [request][token], at the tokens that `at` picks. */
export async function activationsOf(
  engine: Engine,
  requests: ForcedRequest[],
  mayRound: boolean,
  at: (request: number, token: number) => boolean = () => true,
): Promise<(Activation | undefined)[][]> {
  const [activations] = await engine.teacherForce(
    { size: 1, mayRound },
    requests,
    ({ inputs, hidden, top }) => inputs && { inputs: inputs[0], hidden: hidden!, likeliest: top!.tokens },
    { top: RIVALS, inputs: { matrices: [readoutSpec(engine.architecture)], at } },
  );
  return activations;
}
