// Finds rates as short sums of terms, without differentiating the data: each term is integrated along the trajectory,
// and the sums are regressed on the state's own increments. The test functions are those that whiten the noise.
import type { Random } from '../../random.js';
import { mean } from '../../statistics.js';
import { logUniform } from '../fitting/starts.js';
import { Cholesky, dot } from '../numerics/linear-algebra.js';
import { meter, valuesOf } from '../numerics/tape.js';
import { Cost } from '../pick/cost.js';
import { Regression, type Subset } from '../refiner/subsets.js';
import { add, literal, times, type Expression } from '../syntax/expression.js';
import { simplify } from '../syntax/simplification.js';
import { Whitening } from './evidence.js';
import { timesOf, type Course, type Series } from './series.js';
import { between } from './smoothing.js';

/** The subsets of each size that are grown further. */
const BEAM = 60;
const MOST_TERMS = 6;
/** The weak form only approximates the fit, so several rates of each size are handed on, and the best of any size. */
const KEPT = { ofEachSize: 3, best: 10 };
/** The path's own error makes a term's integral drift. Each regression draws how fast, against the state's pace. */
const DRIFT = { low: 0.2, high: 5 };
/** And the share of a step that interpolation between the rows gets wrong. */
const INTERPOLATION = { low: 0.002, high: 0.05 };
/** Products of columns lose half the digits, so a smaller share of a column or of the error cannot be told from none. */
const RESOLUTION = 1e-10;

export class WeakForm {
  private readonly terms: { expression: Expression; integrals: Float64Array }[];

  /** `path` is the best estimate of the states without their noise. */
  constructor(
    private readonly series: Series,
    private readonly path: Course,
    terms: Expression[],
  ) {
    const clock = timesOf(series);
    const count = clock.length;
    const isFirst = new Set(series.spans.map(([from]) => from));
    const steps = clock.map((time, row) => (isFirst.has(row) ? 0 : time - clock[row - 1]));
    const middles = path.smoothed.map((values, i) =>
      values.map((value, row) => (steps[row] ? between(values, path.slopes[i], row - 1, steps[row], 0.5) : value)),
    );
    const distinct = new Map(terms.map((term) => [JSON.stringify(term), term]));
    this.terms = [...distinct.values()]
      .map((expression) => {
        const [ends, centres] = [path.smoothed, middles].map((inputs) => valuesOf(expression, inputs, count));
        // Simpson's rule.
        const integrals = steps.map((step, row) => step && (step * (ends[row - 1] + 4 * centres[row] + ends[row])) / 6);
        return { expression, integrals };
      })
      .filter(({ integrals }) => dot(integrals, integrals, count) < Infinity);
    meter.work += 40 * count * terms.length;
  }

  /** Rates for one state, likeliest first. */
  ratesOf(state: number, random: Random): Expression[] {
    const { series, path, terms } = this;
    const clock = timesOf(series);
    const count = clock.length;
    const [observed, smoothed] = [series.columns[state], path.smoothed[state]];
    const pace = Math.sqrt(mean(Array.from(path.slopes[state], (slope) => slope ** 2))) / series.scales[state];
    const drift = pace * logUniform(random, DRIFT.low, DRIFT.high);
    const slip = logUniform(random, INTERPOLATION.low, INTERPOLATION.high);
    const whitening = new Whitening(
      series,
      state,
      (row) =>
        ((drift * (clock[row] - clock[row - 1])) / series.weights[state][row]) ** 2 +
        (slip * (smoothed[row] - smoothed[row - 1])) ** 2,
    );
    const target = whitening.of((row) => observed[row] - observed[row - 1]);
    const columns = terms.map(({ integrals }) => whitening.of((row) => integrals[row]));
    const regression = new Regression(
      { direction: clock.map(() => 1), basis: [], residual: target },
      columns.map((values) => ({ values, complexity: 0 })),
      0,
    );
    const cost = new Cost(count, 0, 0);
    const prices = terms.map(({ expression }) => cost.priceOf(add(times(1, expression), literal(0)), count));
    meter.work += 12 * count * terms.length;

    const bySize = beamSearch(regression, prices, Math.min(MOST_TERMS, Math.floor(count / 3)));
    const all = bySize.flat().sort((a, b) => a.cost - b.cost);
    const kept = new Set([...all.slice(0, KEPT.best), ...bySize.flatMap((level) => level.slice(0, KEPT.ofEachSize))]);
    return [...kept].map(({ subset: { chosen } }) => {
      const gram = chosen.flatMap((a) => chosen.map((b) => dot(columns[a], columns[b], count)));
      const coefficients = new Cholesky(gram, chosen.length).solve(chosen.map((a) => dot(columns[a], target, count)));
      return simplify(add(...chosen.map((term, at) => times(coefficients[at], terms[term].expression))));
    });
  }
}

interface Priced {
  subset: Subset;
  price: number;
  cost: number;
}

/** The best subsets of each size, best first. */
function beamSearch(regression: Regression, prices: number[], most: number): Priced[][] {
  const levels: Priced[][] = [[{ subset: regression.empty, price: 0, cost: 0 }]];
  const markups = prices.map(Math.exp);
  while (levels.length <= most) {
    const growths: { parent: Priced; term: number; worth: number }[] = [];
    for (const parent of levels.at(-1)!) {
      const { novelty, overlap, error } = parent.subset;
      const markup = Math.exp(parent.price);
      for (let term = 0; term < prices.length; term++) {
        if (!(novelty[term] > RESOLUTION)) continue;
        const left = Math.max(error - overlap[term] ** 2 / novelty[term], RESOLUTION);
        growths.push({ parent, term, worth: left * markup * markups[term] });
      }
    }
    // A subset is reached from at most as many parents as it has terms, so the beam lies within this cut.
    const cut = Float64Array.from(growths, ({ worth }) => worth).sort()[BEAM * levels.length] ?? Infinity;
    meter.work += 150 * growths.length;
    const level = new Map<string, Priced>();
    for (const { parent, term, worth } of growths.filter((one) => one.worth <= cut).sort((a, b) => a.worth - b.worth)) {
      const key = [...parent.subset.chosen, term].sort().join();
      if (level.size === BEAM || level.has(key)) continue;
      const subset = regression.with(parent.subset, term);
      level.set(key, { subset, price: parent.price + prices[term], cost: Math.log(worth) });
    }
    levels.push([...level.values()]);
  }
  return levels.slice(1);
}
