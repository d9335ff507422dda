// How well a system is supported. Its residuals may be noise alone or noise on a random walk, whichever is likelier,
// so that a wandering error is not counted as many independent ones.
import { mean, minBy } from '../../statistics.js';
import { Cost } from '../pick/cost.js';
import { LEAST_NOISE, rowsIn, timesOf, type Series } from './series.js';
import type { Shot } from './shooting.js';
import { joined, type System } from './system.js';

/** The variances that are tried for a random walk's step, as multiples of the noise's. */
const WALKS = [0, 0.003, 0.03, 0.2, 1, 6, 100];
/** A walk must gain this much χ² to be believed, which noise alone gives less than once in a hundred times. */
const WALK_CHI_SQUARE = 6;

/** Kalman's filter for a level that wanders and is measured with noise. It makes one state's increments independent. */
export class Whitening {
  /** The geometric mean of the variances that it divides by. */
  readonly variance: number;
  private readonly carries: Float64Array;
  private readonly scales: Float64Array;

  /** `wander` is the variance that the level gains on its way to a row. */
  constructor({ spans, weights }: Series, state: number, wander: (row: number) => number) {
    const noise = (row: number): number => weights[state][row] ** -2;
    [this.carries, this.scales] = [0, 1].map(() => new Float64Array(weights[state].length));
    const logarithms: number[] = [];
    for (const [from, to] of spans) {
      for (let row = from + 1, level = noise(from); row < to; row++) {
        const total = level + wander(row) + noise(row);
        this.carries[row] = noise(row) / total;
        this.scales[row] = total ** -0.5;
        level = (total - noise(row)) * this.carries[row];
        logarithms.push(Math.log(total / noise(row)));
      }
    }
    this.variance = Math.exp(mean(logarithms));
  }

  /** `increment` is the change since the row before. A segment's first row has none, and gives 0. */
  of(increment: (row: number) => number): Float64Array {
    const { carries, scales } = this;
    const white = new Float64Array(scales.length);
    for (let row = 1, surprise = 0; row < scales.length; row++) {
      surprise = scales[row] === 0 ? 0 : increment(row) + carries[row - 1] * surprise;
      white[row] = scales[row] * surprise;
    }
    return white;
  }
}

export interface Judged extends Shot {
  /** `error`, with a wandering residual counted by its steps. */
  surprise: number;
  /** Lower is better. */
  cost: number;
  /** Whether every state's residuals are independent noise, or too small to judge. */
  isExplained: boolean;
}

export class Evidence {
  /** The measurements that are left once each segment has its start. */
  readonly count: number;
  private readonly cost: Cost;
  private readonly filters: Whitening[][];
  private readonly floors: number[];

  constructor(private readonly series: Series) {
    const { spans, weights, scales, states } = series;
    const times = timesOf(series);
    const steps = rowsIn(spans) - spans.length;
    const usual = spans.reduce((total, [from, to]) => total + times[to - 1] - times[from], 0) / steps;
    this.count = steps * states;
    this.cost = new Cost(this.count, 0, 0);
    this.filters = weights.map((own, state) =>
      WALKS.map(
        (walk) => new Whitening(series, state, (row) => (walk * (times[row] - times[row - 1])) / usual / own[row] ** 2),
      ),
    );
    this.floors = weights.map((own, state) => mean(Array.from(own, (w) => (LEAST_NOISE * scales[state] * w) ** 2)));
  }

  costOf(system: System, surprise: number): number {
    return this.cost.of({ expression: joined(system), error: surprise });
  }

  affords(system: System): boolean {
    return this.cost.affords(joined(system));
  }

  judge(shot: Shot): Judged {
    const steps = this.count / this.series.states;
    const states = shot.paths.map((path, state) => {
      const observed = this.series.columns[state];
      const increment = (row: number): number => observed[row] - path[row] - (observed[row - 1] - path[row - 1]);
      const fits = this.filters[state].map((filter, walk) => {
        const error =
          (filter.of(increment).reduce((total, value) => total + value * value, 0) / steps) * filter.variance;
        const price = walk > 0 ? WALK_CHI_SQUARE / steps : 0;
        return { walk, logarithm: Math.log(error + this.floors[state]) + price, error };
      });
      const { walk, logarithm } = minBy(fits, (fit) => fit.logarithm);
      return { logarithm, isExplained: walk === 0 || fits[0].error < this.floors[state] };
    });
    const surprise = Math.exp(mean(states.map(({ logarithm }) => logarithm)));
    const isExplained = states.every((state) => state.isExplained);
    return { ...shot, surprise, cost: this.costOf(shot.system, surprise), isExplained };
  }
}
