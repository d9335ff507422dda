// Multinomial regression on recorded activations. The last layer's MLP adds its output to the hidden state that the
// head reads, so a change of its last matrix moves the logits in a way that is known without running the model.
import { inner, plus, rowOf, rowSizes, scaleRows, stacked, type Algebra, type Matrix } from '../../engine/matrices.js';
import type { Factors } from '../../engine/population.js';
import type { Graph } from '../../engine/runtime/graph.js';
import { zeros, type DeviceTensor, type Tensor } from '../../engine/runtime/tensor.js';
import { leadingDirections } from '../../engine/subspace.js';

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

/** A change of the matrix, held for each row so that nothing of the matrix's size is made. */
interface Change {
  /** The targets of the ridge regression that gives it. */
  wanted: Matrix;
  /** What it adds to the hidden states. */
  shifts: Matrix;
}

/** The rank of the change that is kept, which bounds the record. */
const RANK = 128;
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
): Promise<Factors<Matrix>> {
  const { device } = algebra;
  const start = stacked(rows.map(({ hidden }) => hidden));
  const centred = withoutMean(embeddings);
  const covariance = await algebra.product(centred, centred, { transA: 1 });
  const damping = (OUTPUT_DAMPING * inner(centred.data, centred.data)) / centred.shape[1];
  const weights = rows.map(({ weight }) => weight);
  const constants = [
    x,
    await algebra.ridgeSolver(x, ridge, weights),
    await algebra.inverse(covariance, damping),
    centred,
  ];
  const held = await Promise.all(constants.map((matrix) => device.upload(matrix)));
  try {
    const [inputs, solver, whitener, head] = held;
    const references = stacked(rows.map(({ reference }) => reference));
    const targets = await expectedEmbeddings(algebra, head, normalised(references).units);
    rows.forEach(({ token, share }, row) => {
      const [target, embedding] = [rowOf(targets, row), rowOf(centred, token)];
      for (let at = 0; at < target.length; at++) target[at] += share * (embedding[at] - target[at]);
    });
    const ascentAt = (hidden: Matrix): Promise<Matrix> => ascent(algebra, head, targets, weights, hidden);

    let [hidden, gradient] = [start, await ascentAt(start)];
    let total = zeros('float32', start.shape);
    let last: { direction: Change; gradient: Matrix; steepness: number; gain: number } | undefined;
    for (let iteration = 0; iteration < iterations; iteration++) {
      const wanted = await algebra.product(gradient, whitener);
      let direction = { wanted, shifts: await fittedValues(algebra, { inputs, solver, wanted }) };
      const steepness = inner(gradient.data, direction.shifts.data);
      if (!(steepness > 0)) break;
      if (last) {
        // Polak and Ribière's rule.
        const kept = Math.max(0, (steepness - inner(last.gradient.data, direction.shifts.data)) / last.steepness);
        const shifts = plus(direction.shifts, kept, last.direction.shifts);
        if (inner(gradient.data, shifts.data) > 0) {
          direction = { shifts, wanted: plus(wanted, kept, last.direction.wanted) };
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
      total = plus(total, found.step, direction.wanted);
      ({ hidden, gradient } = found);
    }
    const left = await leadingDirections(algebra, plus(hidden, -1, start), RANK);
    return { left, right: await algebra.product(await algebra.product(left, total, { transB: 1 }), solver) };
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

/** What ridge regression makes of the wanted shifts. */
async function fittedValues(
  { device, threads }: Algebra,
  tensors: Record<'inputs' | 'solver' | 'wanted', Tensor>,
): Promise<Matrix> {
  const build = (g: Graph): void => {
    const coefficients = g.op('Gemm', [g.input('solver'), g.input('wanted')], { transA: 1 });
    g.output('fitted', g.op('Gemm', [g.input('inputs'), coefficients]));
  };
  const fitted = zeros('float32', tensors.wanted.shape);
  await device.run({ key: 'fitted values', build, threads }, { ...tensors, fitted });
  return fitted;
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
