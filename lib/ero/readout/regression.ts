// Multinomial regression on recorded activations. The last layer's MLP adds its output to the hidden state that the
// head reads, so a change of its last matrix moves the logits in a way that is known without running the model.
import { inner, plus, rowOf, rowSizes, scaleRows, stacked, type Algebra, type Matrix } from '../../engine/matrices.js';
import type { Graph } from '../../engine/runtime/graph.js';
import { zeros, type DeviceTensor } from '../../engine/runtime/tensor.js';

/** One position of a reply, and the distribution that the model should predict there. */
export interface Row {
  /** The state that the last norm was given. */
  hidden: Float32Array;
  /** The target has `share` of its mass on the candidate `token`, and the rest as the head predicts from `reference`. */
  token: number;
  share: number;
  reference: Float32Array;
  /** Of the row in the loss. */
  weight: number;
}

export interface Regression {
  /** [inputs, hidden] */
  change: Matrix;
  /** What it adds to each row's hidden state. */
  shifts: Matrix;
}

/** Over the mean variance of the candidates' embeddings. With less, a step would move other replies more. */
const OUTPUT_DAMPING = 0.1;
/** The first trial step moves the hidden states by this share of their length. */
const FIRST_TRIAL = 0.1;
/** A line search ends once the slope is within this share of what it was, and widens its step by at most `growth`. */
const LINE_SEARCH = { flat: 0.4, growth: 4, trials: 6 };

/**
 * Minimises cross-entropy by conjugate gradients, with ridge regression as the preconditioner. Stopping after a few
 * `iterations` is what keeps it from overfitting. `x` is what the matrix was given at each row,
 * and `embeddings` are the candidates' rows of the head, times the norm's gain.
 */
export async function regress(
  algebra: Algebra,
  x: Matrix,
  rows: Row[],
  embeddings: Matrix,
  { ridge, iterations }: { ridge: number; iterations: number },
): Promise<Regression> {
  const { device } = algebra;
  const start = stacked(rows.map(({ hidden }) => hidden));
  const centred = withoutMean(embeddings);
  const covariance = await algebra.product(centred, centred, { transA: 1 });
  const damping = (OUTPUT_DAMPING * inner(centred.data, centred.data)) / centred.shape[1];
  const weights = rows.map(({ weight }) => weight);
  const solver = await algebra.ridgeSolver(x, ridge, weights);
  const constants = [x, solver, await algebra.inverse(covariance, damping), centred];
  const held = await Promise.all(constants.map((matrix) => device.upload(matrix)));
  try {
    const [inputs, heldSolver, whitener, head] = held;
    const references = stacked(rows.map(({ reference }) => reference));
    const targets = await expectedEmbeddings(algebra, head, normalised(references).units);
    rows.forEach(({ token, share }, row) => {
      const [target, embedding] = [rowOf(targets, row), rowOf(centred, token)];
      for (let at = 0; at < target.length; at++) target[at] += share * (embedding[at] - target[at]);
    });
    const ascentAt = (hidden: Matrix): Promise<Matrix> => ascent(algebra, head, targets, weights, hidden);

    let [hidden, gradient] = [start, await ascentAt(start)];
    let change = zeros('float32', [x.shape[1], start.shape[1]]);
    let last: { direction: Regression; gradient: Matrix; steepness: number; gain: number } | undefined;
    for (let iteration = 0; iteration < iterations; iteration++) {
      const steepest = await algebra.product(await algebra.product(heldSolver, gradient, { transA: 1 }), whitener);
      let direction = { change: steepest, shifts: await algebra.product(inputs, steepest) };
      const steepness = inner(gradient.data, direction.shifts.data);
      if (!(steepness > 0)) break;
      if (last) {
        // Polak and Ribière's rule.
        const kept = Math.max(0, (steepness - inner(last.gradient.data, direction.shifts.data)) / last.steepness);
        const shifts = plus(direction.shifts, kept, last.direction.shifts);
        if (inner(gradient.data, shifts.data) > 0) {
          direction = { shifts, change: plus(steepest, kept, last.direction.change) };
        }
      }
      const { shifts } = direction;
      const slope = inner(gradient.data, shifts.data);
      const longest = FIRST_TRIAL * Math.sqrt(inner(start.data, start.data) / inner(shifts.data, shifts.data));
      const found = await lineSearch(
        ascentAt,
        hidden,
        shifts,
        slope,
        Math.min(longest, (last?.gain ?? Infinity) / slope),
      );
      last = { direction, gradient, steepness, gain: found.step * slope };
      change = plus(change, found.step, direction.change);
      ({ hidden, gradient } = found);
    }
    return { change, shifts: plus(hidden, -1, start) };
  } finally {
    device.release(...held);
  }
}

/** Looks for the step at which the slope along `shifts` is zero, by the secant method. */
async function lineSearch(
  ascentAt: (hidden: Matrix) => Promise<Matrix>,
  from: Matrix,
  shifts: Matrix,
  firstSlope: number,
  step: number,
): Promise<{ step: number; hidden: Matrix; gradient: Matrix }> {
  const { flat, growth, trials } = LINE_SEARCH;
  let short = { step: 0, slope: firstSlope };
  let long: typeof short | undefined;
  for (let trial = 1; ; trial++) {
    const hidden = plus(from, step, shifts);
    const gradient = await ascentAt(hidden);
    const slope = inner(gradient.data, shifts.data);
    if (Math.abs(slope) <= flat * firstSlope || trial === trials) return { step, hidden, gradient };
    if (slope > 0) short = { step, slope };
    else long = { step, slope };
    step = long
      ? short.step + ((long.step - short.step) * short.slope) / (short.slope - long.slope)
      : step / Math.max(1 / growth, 1 - slope / firstSlope);
  }
}

/** The way to move each hidden state that most raises its target's log-likelihood. The norm ignores a change of length. */
async function ascent(
  algebra: Algebra,
  head: DeviceTensor,
  targets: Matrix,
  weights: number[],
  hidden: Matrix,
): Promise<Matrix> {
  const { units, sizes } = normalised(hidden);
  const errors = plus(targets, -1, await expectedEmbeddings(algebra, head, units));
  sizes.forEach((size, row) => {
    const [error, unit] = [rowOf(errors, row), rowOf(units, row)];
    const along = inner(error, unit) / unit.length;
    for (let at = 0; at < error.length; at++) error[at] = (weights[row] / size) * (error[at] - along * unit[at]);
  });
  return errors;
}

/** The mean of the candidates' embeddings under each row's prediction. */
async function expectedEmbeddings({ device, threads }: Algebra, head: DeviceTensor, units: Matrix): Promise<Matrix> {
  const build = (g: Graph): void => {
    const logits = g.op('Gemm', [g.input('units'), g.input('head')], { transB: 1 });
    g.output('expected', g.op('Gemm', [g.op('Softmax', [logits]), g.input('head')]));
  };
  const expected = zeros('float32', units.shape);
  await device.run({ key: 'expected embeddings', build, threads }, { units, head, expected });
  return expected;
}

/** Each row over its size. */
function normalised(matrix: Matrix): { units: Matrix; sizes: number[] } {
  const sizes = rowSizes(matrix);
  return {
    units: scaleRows(
      matrix,
      sizes.map((size) => 1 / size),
    ),
    sizes,
  };
}

/** A softmax ignores what all rows share. */
function withoutMean({ data, shape, type }: Matrix): Matrix {
  const [count, width] = shape;
  const means = new Float64Array(width);
  data.forEach((value, at) => (means[at % width] += value / count));
  return { type, shape, data: data.map((value, at) => value - means[at % width]) };
}
