// The robust loss. A fit under Cauchy's loss, which stray rows hardly move, shows which rows are stray. Least squares on the
// rest then loses nothing on clean data, and has the usual standard errors. This is Rousseeuw's reweighted least squares.
import { median, minBy, studentQuantile, sum } from '../../statistics.js';
import { selectRows, type Rows } from '../numerics/rows.js';
import { valuesOf } from '../numerics/tape.js';
import { curveOf, predict } from '../prediction.js';
import { inputsOf, withValues } from '../syntax/expression.js';
import { descendJointly, leewayOf, partOf } from './joint.js';
import { ROUGH } from './least-squares.js';
import type { Model } from './model.js';
import { findOptimum, type Optimum } from './optimum.js';

/** In standard deviations, the width at which Cauchy's loss is 95% as efficient as least squares on normal noise. */
const CAUCHY_WIDTH = 2.385;
/** The median size of normal noise, in standard deviations. */
const MEDIAN_SIZE = 0.6745;
/** Reweighting ends when the scale changes by less than this share, or after so many steps. */
const REWEIGHTING = { tolerance: 0.01, steps: 40 };
/** In standard deviations: rows past the first are doubted, and those that a fit without them misses by the second are stray. */
const CUTOFF = { doubted: 2.5, stray: 3.5 };
/** A scale below this is rounding, in rows whose best constant has an error of 1. */
const LEAST_SCALE = 1e-11;
/** A row is compared with so many on each side of it, whose median two strays cannot move. */
const NEIGHBOURS = 3;

type Solution = Optimum['handy'];

const residualsOf = ({ model, values }: Solution, groups: Rows[]): Float64Array[] =>
  groups.map(({ inputs, count, target, weights }, at) =>
    valuesOf(withValues(model.expression, values[at]), inputs, count).map(
      (value, row) => weights[row] * (target[row] - value),
    ),
  );

/** From the median size, leaving out as many of the smallest as there are constants, which could fit them exactly. */
function scaleOf(residuals: Float64Array[], constants: number): number {
  const sizes = Float64Array.from(
    residuals.flatMap((own) => [...own]),
    Math.abs,
  ).sort();
  return Math.max(LEAST_SCALE, sizes[Math.min(sizes.length - 1, (sizes.length + constants) >> 1)] / MEDIAN_SIZE);
}

/** What a row's weight is multiplied by. With a `power` of 2 a far row counts for nothing at all, which suits a search for starts. */
const cauchyWeights = (residuals: Float64Array[], scale: number, power = 1): Float64Array[] =>
  residuals.map((own) => own.map((residual) => Math.hypot(1, residual / (CAUCHY_WIDTH * scale)) ** -power));

const downweighted = (groups: Rows[], factors: Float64Array[]): Rows[] =>
  groups.map((rows, at) => ({ ...rows, weights: rows.weights.map((weight, row) => weight * factors[at][row]) }));

/** Any model's fit under Cauchy's loss, from one by least squares. `refit` multiplies each residual's weight by its factor. */
export function underCauchy<Fit>(
  from: Fit,
  constants: number,
  residualsOf: (fit: Fit) => Float64Array[],
  refit: (fit: Fit, factors: Float64Array[]) => Fit,
): Fit & { residuals: Float64Array[]; scale: number } {
  for (let [fit, last, step] = [from, Infinity, 0]; ; step++) {
    const residuals = residualsOf(fit);
    const scale = scaleOf(residuals, constants);
    if (step === REWEIGHTING.steps || !(Math.abs(scale / last - 1) > REWEIGHTING.tolerance))
      return { ...fit, residuals, scale };
    [fit, last] = [refit(fit, cauchyWeights(residuals, scale)), scale];
  }
}

/** In standard deviations, how far off a stray is. So far out, Student's t exceeds the normal quantile by about the square of what it does at 95%. */
export const strayCutoff = (freedom: number): number =>
  CUTOFF.stray * (studentQuantile(freedom) / studentQuantile(Infinity)) ** 2;

/** How far each row is from its neighbours along an input, which needs no model. */
function roughness({ inputs, target, weights }: Rows, input: number): Float64Array {
  const order = [...target.keys()].sort((a, b) => inputs[input][a] - inputs[input][b]);
  const gaps = new Float64Array(order.length);
  order.forEach((row, rank) => {
    const around = order.slice(Math.max(0, rank - NEIGHBOURS), rank + NEIGHBOURS + 1).filter((other) => other !== row);
    gaps[row] = weights[row] * (target[row] - median(around.map((other) => target[other]))) || 0;
  });
  return gaps;
}

function extremity({ target, weights }: Rows): Float64Array {
  const usual = median([...target]);
  return target.map((value, row) => weights[row] * (value - usual));
}

/** For each group, the rows that are not stray. */
export function soundRows(model: Model, groups: Rows[]): number[][] {
  const own = model.start.length - model.shared.length;
  const constants = own * groups.length + model.shared.length;
  const refit = (from: Solution, rows: Rows[]): Solution => ({
    model: from.model,
    values: descendJointly(
      rows.map((part) => partOf(from.model.expression, part)),
      from.values,
      from.model,
      ROUGH,
    ).values,
  });
  const resist = (from: Solution): ReturnType<typeof underCauchy<Solution>> =>
    underCauchy(
      from,
      constants,
      (solution) => residualsOf(solution, groups),
      (solution, factors) => refit(solution, downweighted(groups, factors)),
    );
  const searchWith = (residuals: Float64Array[]): ReturnType<typeof resist> => {
    const factors = cauchyWeights(residuals, scaleOf(residuals, constants) / CAUCHY_WIDTH, 2);
    return resist(findOptimum(model, downweighted(groups, factors)).handy);
  };
  const better = (...fits: ReturnType<typeof resist>[]): ReturnType<typeof resist> => {
    const width = CAUCHY_WIDTH * Math.min(...fits.map(({ scale }) => scale));
    return minBy(fits, ({ residuals }) =>
      sum(residuals.flatMap((all) => Array.from(all, (residual) => Math.log1p((residual / width) ** 2)))),
    );
  };

  // Least squares can spend a peak or a step on one stray row, so the search is also made with less weight on
  // extreme rows, and on rough ones.
  const plain = findOptimum(model, groups);
  if (plain.error === Infinity) return groups.map(({ target }) => [...target.keys()]);
  const first = better(
    resist(plain.handy),
    searchWith(groups.map(extremity)),
    searchWith(groups.map((rows) => roughness(rows, inputsOf(model.expression)[0]))),
  );
  const robust = better(first, searchWith(first.residuals));

  let kept = robust.residuals.map((residuals) => {
    const close = [...residuals.keys()].filter((row) => Math.abs(residuals[row]) <= CUTOFF.doubted * robust.scale);
    return close.length > own ? close : [...residuals.keys()];
  });
  for (let solution: Solution = robust; ;) {
    const sound = groups.map((rows, at) => selectRows(rows, kept[at]));
    solution = refit(solution, sound);
    const more = withinReach(solution, sound, groups).map((rows, at) =>
      [...new Set([...kept[at], ...rows])].sort((a, b) => a - b),
    );
    if (more.flat().length === kept.flat().length) return kept;
    kept = more;
  }
}

/** The rows that agree with a fit to the `sound` ones, allowing for what that fit leaves uncertain where they lie. */
function withinReach(solution: Solution, sound: Rows[], groups: Rows[]): number[][] {
  const { model, values } = solution;
  const parts = sound.map((rows) => partOf(model.expression, rows));
  const leeway = leewayOf(parts, values, model.shared);
  const freedom = Math.max(1, sum(parts.map(({ count }) => count)) - leeway.rank);
  const variance = sum(parts.map((part, at) => part.errorAt(values[at]))) / freedom;
  const deviation = Math.max(LEAST_SCALE, Math.sqrt(Math.max(variance, sound[0].variance ?? 0)));
  const cutoff = strayCutoff(freedom);
  return residualsOf(solution, groups).map((residuals, at) => {
    const { inputs, count, weights } = groups[at];
    const curve = curveOf(withValues(model.expression, values[at]), sound[at], leeway.parts[at], {
      deviation,
      quantile: 1,
    });
    const { curveMargins } = predict(curve, inputs, count);
    return [...residuals.keys()].filter(
      (row) => Math.abs(residuals[row]) <= cutoff * Math.hypot(deviation, weights[row] * curveMargins[row]),
    );
  });
}
