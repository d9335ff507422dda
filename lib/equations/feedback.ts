// What a model is told of an equation: where its residuals have structure, or which part of it breaks.
import { sum } from '../statistics.js';
import { rangeOf, type Rows } from './numerics/rows.js';
import { valuesOf } from './numerics/tape.js';
import { constant, isOperation, mapConstants, nodesOf, usesInput, type Expression } from './syntax/expression.js';
import type { Variables } from './syntax/names.js';
import { formatNumber, toText } from './syntax/notation.js';

/** Enough bands to show a bend or a wave, and rows in each so that no figure gives a row away. */
const BANDS = { most: 8, least: 3, rows: 5 };
/** The ratio of the variance between bands to that within them. Noise passes this in under one input of a hundred. */
const MIN_VARIANCE_RATIO = 5;
/** The inputs that are described for one equation. */
const MOST_DESCRIBED = 2;

const span = (values: Float64Array): string =>
  rangeOf(values)
    .map((end) => formatNumber(end, 3))
    .join(' to ');

/** Looks for structure in residuals along each input, by an analysis of variance over bands of its values. */
export class ResidualCheck {
  /** For each input, the rows of each band. */
  private readonly bands: number[][][];

  constructor(
    private readonly rows: Rows,
    private readonly variables: Variables,
  ) {
    const size = Math.max(BANDS.rows, Math.floor(rows.count / BANDS.most));
    this.bands = variables.inputs.map((_, index) => {
      const values = rows.inputs[index];
      const order = [...values.keys()].sort((a, b) => values[a] - values[b]);
      const bands: number[][] = [[]];
      order.forEach((row, at) => {
        const isFull = bands.at(-1)!.length >= size && order.length - at >= BANDS.rows;
        if (isFull && values[row] > values[order[at - 1]]) bands.push([]);
        bands.at(-1)!.push(row);
      });
      return bands;
    });
  }

  describe(predicted: Float64Array): string {
    const { target, weights, inputs, count } = this.rows;
    const residuals = predicted.map((value, row) => weights[row] * (target[row] - value));
    const total = residuals.reduce((squares, value) => squares + value * value, 0);
    const tested = this.bands.flatMap((bands, index) => {
      if (bands.length < BANDS.least) return [];
      const means = bands.map((band) => band.reduce((all, row) => all + residuals[row], 0) / band.length);
      const share = sum(means.map((mean, at) => bands[at].length * mean ** 2)) / total;
      return [{ index, bands, means, share, ratio: share / bands.length / ((1 - share) / (count - bands.length)) }];
    });
    if (tested.length === 0) return '';
    const found = tested.filter(({ ratio }) => ratio > MIN_VARIANCE_RATIO).sort((a, b) => b.share - a.share);
    if (found.length === 0)
      return 'No single input explains its residuals: they are noise, a fast wave, or an interaction of inputs.';
    const lines = found.slice(0, MOST_DESCRIBED).map(({ index, bands, means, share }) => {
      const points = bands.map((band, at) => {
        const centre = sum(band.map((row) => inputs[index][row])) / band.length;
        const mean = means[at] / Math.sqrt(total / count);
        return `${mean < 0 ? '' : '+'}${mean.toFixed(1)} near ${formatNumber(centre, 3)}`;
      });
      return `- Along ${this.variables.inputs[index].identifier}, which explains ${Math.round(100 * share)}% of them: ${points.join(', ')}.`;
    });
    return [
      'Its residuals have structure. Mean of measured minus predicted, as a multiple of its usual error:',
      ...lines,
    ].join('\n');
  }
}

function shown(node: Expression, variables: Variables): string {
  return toText(
    mapConstants(node, ({ value }) => constant(value)),
    variables,
    4,
  );
}

/** For an equation that has no finite error. It names the innermost part that fails. */
export function whyUndefined(expression: Expression, { inputs, count }: Rows, variables: Variables): string {
  const failures = (node: Expression): number =>
    valuesOf(node, inputs, count).filter((value) => !Number.isFinite(value)).length;
  const part = nodesOf(expression).filter(isOperation).findLast(failures);
  if (!part) return 'It overflows in some rows. Scale the argument of each exponential or high power by a constant.';
  const argument = part.args.find(usesInput) ?? part.args[0];
  return (
    `It is undefined or overflows: ${shown(part, variables)} fails in ${failures(part)} of ${count} rows, ` +
    `where ${shown(argument, variables)} runs from ${span(valuesOf(argument, inputs, count))}. ` +
    'Shift or scale that by a constant, or use a function that is defined there.'
  );
}

/** For a fitted equation that is finite in every row, and wild between them. */
export function whyWild(expression: Expression, { inputs, count }: Rows, variables: Variables): string {
  const divisors = nodesOf(expression).flatMap((node) =>
    node.op === 'pow' && node.args[1].op !== 'input' && 'value' in node.args[1] && node.args[1].value < 0
      ? [node.args[0]]
      : [],
  );
  for (const divisor of divisors) {
    const values = valuesOf(divisor, inputs, count);
    const [low, high] = rangeOf(values);
    if (low * high <= 0)
      return `Once fitted, it has a pole: its divisor ${shown(divisor, variables)} runs from ${span(values)}, through zero. Use a divisor that keeps one sign, such as a square plus a constant.`;
  }
  return `Once fitted, it is ${shown(expression, variables)}, which has a pole, leaves the target's range by far or swings between rows, within the range of the inputs. Use a smoother form, or fewer constants.`;
}
