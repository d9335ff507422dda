// Finds rates as short sums of terms, without differentiating the data: each term is integrated along the trajectory,
// and the sums are regressed on the state's own increments. The test functions are those that whiten the noise.
import type { Random } from '../../random.js';
import { groupBy } from '../../report/parts/lists.js';
import { mean, sum } from '../../statistics.js';
import { logUniform } from '../fitting/starts.js';
import { Cholesky, dot } from '../numerics/linear-algebra.js';
import { meter, valuesOf } from '../numerics/tape.js';
import { Cost } from '../pick/cost.js';
import { Regression, type Subset } from '../refiner/subsets.js';
import {
  add,
  constant,
  constantsOf,
  literal,
  mapConstants,
  shapeOf,
  times,
  type Expression,
} from '../syntax/expression.js';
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
/** A term's inner constants are moved by this ratio at a time, at most so often, in rates of at most so many terms. */
const TUNING = { ratio: 1.25, steps: 8, terms: 4 };

/** A term's integral over the step to each row, or that with its errors made independent. */
interface Term {
  expression: Expression;
  values: Float64Array;
}

/** One state's increments, and what makes a term comparable with them. */
interface Increments {
  target: Float64Array;
  whiten(term: Term): Term;
}

export class WeakForm {
  private readonly terms: Term[];
  private readonly steps: Float64Array;
  private readonly middles: Float64Array[];

  /** `path` is the best estimate of the states without their noise. */
  constructor(
    private readonly series: Series,
    private readonly path: Course,
    terms: Expression[],
  ) {
    const clock = timesOf(series);
    const isFirst = new Set(series.spans.map(([from]) => from));
    const steps = (this.steps = clock.map((time, row) => (isFirst.has(row) ? 0 : time - clock[row - 1])));
    this.middles = path.smoothed.map((values, i) =>
      values.map((value, row) => (steps[row] ? between(values, path.slopes[i], row - 1, steps[row], 0.5) : value)),
    );
    const distinct = new Map(terms.map((term) => [JSON.stringify(term), term]));
    this.terms = [...distinct.values()]
      .map((expression) => this.integrated(expression))
      .filter(({ values }) => dot(values, values, values.length) < Infinity);
  }

  /** One state's rate with every term in it. `ridge` shrinks the coefficients, as a share of each term's square. */
  fullRateOf(state: number, random: Random, ridge: number): Expression {
    const { target, whiten } = this.incrementsOf(state, random);
    return regress(this.terms.map(whiten), target, ridge).rate();
  }

  /** Rates for one state, likeliest first. */
  ratesOf(state: number, random: Random): Expression[] {
    const increments = this.incrementsOf(state, random);
    const { target } = increments;
    const count = target.length;
    const terms = this.terms.map(increments.whiten);
    const regression = new Regression(
      { direction: target.map(() => 1), basis: [], residual: target },
      terms.map(({ values }) => ({ values, complexity: 0 })),
      0,
    );
    const cost = new Cost(count, 0, 0);
    const prices = terms.map(({ expression }) => cost.priceOf(add(times(1, expression), literal(0)), count));
    const tune = this.tuner(terms, increments);
    const bySize = beamSearch(regression, prices, Math.min(MOST_TERMS, Math.floor(count / 3))).map((level) => {
      const rates = level.map(({ subset: { chosen }, price }) => {
        const { error, rate } = tune(chosen);
        const shape = chosen
          .map((term) => shapeOf(terms[term].expression))
          .sort()
          .join();
        return { rate, shape, cost: Math.log(error) + price };
      });
      // Terms that differ only in where their constants began have now met.
      return [...groupBy(rates.sort(byCost), ({ shape }) => shape).values()].map(([best]) => best);
    });
    const best = bySize.flat().sort(byCost).slice(0, KEPT.best);
    return [...new Set([...best, ...bySize.flatMap((level) => level.slice(0, KEPT.ofEachSize))])].map(({ rate }) =>
      rate(),
    );
  }

  /** By Simpson's rule. */
  private integrated(expression: Expression): Term {
    const { steps } = this;
    const [ends, centres] = [this.path.smoothed, this.middles].map((inputs) =>
      valuesOf(expression, inputs, steps.length),
    );
    meter.work += 40 * steps.length;
    return {
      expression,
      values: steps.map((step, row) => step && (step * (ends[row - 1] + 4 * centres[row] + ends[row])) / 6),
    };
  }

  private incrementsOf(state: number, random: Random): Increments {
    const { series, path, steps } = this;
    const [observed, smoothed] = [series.columns[state], path.smoothed[state]];
    const pace = Math.sqrt(mean(Array.from(path.slopes[state], (slope) => slope ** 2))) / series.scales[state];
    const drift = pace * logUniform(random, DRIFT.low, DRIFT.high);
    const slip = logUniform(random, INTERPOLATION.low, INTERPOLATION.high);
    const whitening = new Whitening(
      series,
      state,
      (row) =>
        ((drift * steps[row]) / series.weights[state][row]) ** 2 + (slip * (smoothed[row] - smoothed[row - 1])) ** 2,
    );
    return {
      target: whitening.of((row) => observed[row] - observed[row - 1]),
      whiten({ expression, values }) {
        meter.work += 12 * values.length;
        return { expression, values: whitening.of((row) => values[row]) };
      },
    };
  }

  /** Fits some terms with their inner constants. Where a curve bends is only drawn, so the right one would lose to look-alikes. */
  private tuner(terms: Term[], { target, whiten }: Increments): (chosen: number[]) => Regressed {
    const variants = terms.map((term) => new Map([[0, term]]));
    const variantOf = (term: number, steps: number): Term => {
      const moved = (): Expression =>
        mapConstants(terms[term].expression, ({ value }) => constant(value * TUNING.ratio ** steps));
      return variants[term].get(steps) ?? variants[term].set(steps, whiten(this.integrated(moved()))).get(steps)!;
    };
    return (chosen) => {
      let current = chosen.map((term) => terms[term]);
      let best = regress(current, target);
      for (const [at, term] of chosen.entries()) {
        if (chosen.length > TUNING.terms || constantsOf(terms[term].expression).length === 0) continue;
        for (const sign of [1, -1]) {
          for (let steps = 1; steps <= TUNING.steps; steps++) {
            const moved = current.with(at, variantOf(term, sign * steps));
            const trial = regress(moved, target);
            if (!(trial.error < best.error)) break;
            [current, best] = [moved, trial];
          }
        }
      }
      return best;
    };
  }
}

const byCost = (a: { cost: number }, b: { cost: number }): number => a.cost - b.cost;

interface Regressed {
  error: number;
  rate(): Expression;
}

function regress(terms: Term[], target: Float64Array, ridge = 0): Regressed {
  const count = target.length;
  const gram = terms.flatMap((a, i) => terms.map((b, j) => (j <= i ? dot(a.values, b.values, count) : 0)));
  const overlaps = terms.map(({ values }) => dot(values, target, count));
  const damping = terms.map((_, at) => ridge * gram[at * terms.length + at]);
  const coefficients = new Cholesky(gram, terms.length, damping).solve(overlaps);
  const total = dot(target, target, count);
  meter.work += 3000 + count * (terms.length + 2) ** 2;
  return {
    error: Math.max(total - sum(coefficients.map((value, at) => value * overlaps[at])), RESOLUTION * total),
    rate: () => simplify(add(...terms.map(({ expression }, at) => times(coefficients[at], expression)))),
  };
}

interface Priced {
  subset: Subset;
  price: number;
}

/** The best subsets of each size, best first. */
function beamSearch(regression: Regression, prices: number[], most: number): Priced[][] {
  const levels: Priced[][] = [[{ subset: regression.empty, price: 0 }]];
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
    for (const { parent, term } of growths.filter((one) => one.worth <= cut).sort((a, b) => a.worth - b.worth)) {
      const key = [...parent.subset.chosen, term].sort().join();
      if (level.size === BEAM || level.has(key)) continue;
      const subset = regression.with(parent.subset, term);
      level.set(key, { subset, price: parent.price + prices[term] });
    }
    levels.push([...level.values()]);
  }
  return levels.slice(1);
}
