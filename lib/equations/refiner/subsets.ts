// Sparse linear regression: the few features whose sum explains a site's residual best for their size.
import type { Random } from '../../random.js';
import { minBy } from '../../statistics.js';
import { dot, zeros } from '../numerics/linear-algebra.js';
import { addMultiple, dots, fill, loops, scale, scratch, sumOfSquares } from '../numerics/simd/loops.js';
import { meter } from '../numerics/tape.js';
import type { Feature } from './features.js';
import type { Site } from './screening.js';

/** Each round searches all pairs, so their number bounds the work of one move. */
const MAX_ROUNDS = 12;
/** Products of columns lose half the digits, so less than this of a column or of the error cannot be told from none. */
const RESOLUTION = 1e-12;
/** Judging a pair divides by two such remainders, so each needs a margin. */
const PAIR_RESOLUTION = 100 * RESOLUTION;
/** A feature with less than this share of its square outside the site's basis adds only rounding error. */
const NEGLIGIBLE_REMAINDER = 1e-20;
/** A smaller fall in cost is the same subset, found in another order. */
const MIN_GAIN = 1e-9;
/** A coefficient, its product and the sum. */
const TERM_COMPLEXITY = 4;

/** The regression once some features are in it. */
export interface Subset {
  chosen: number[];
  /** Row k: each feature's part along the k-th orthogonal direction. */
  along: number[][];
  /** For each feature, the squared length of its part outside the subset's span, and that part's product with the residual. */
  novelty: number[];
  overlap: number[];
  error: number;
}

export class Regression {
  readonly empty: Subset;
  /** The lower triangle. */
  private readonly gram: number[][];

  constructor(
    { direction, basis, residual }: Site,
    private readonly features: Pick<Feature, 'values' | 'complexity'>[],
    private readonly pressure: number,
  ) {
    const n = direction.length;
    const staged = scratch.stage([direction, residual, ...basis, ...features.map(({ values }) => values)]);
    const [along, wanted, ...axes] = staged;
    const columns = axes.splice(basis.length);
    const parts = zeros(axes.length);
    for (const column of columns) {
      loops.multiply(n, column.at, column.at, along.at);
      const before = sumOfSquares(column, n);
      dots(column, axes, axes.length, n, parts);
      axes.forEach((axis, k) => addMultiple(column, -parts[k], axis, n));
      const after = sumOfSquares(column, n);
      if (after > NEGLIGIBLE_REMAINDER * before) scale(column, 1 / Math.sqrt(after), n);
      else fill(column, 0, n);
    }
    this.gram = columns.map((column, k) => {
      const row = zeros(k + 1);
      dots(column, columns, k + 1, n, row);
      return row;
    });
    const size = Math.sqrt(dot(residual, residual, n));
    const overlap = zeros(columns.length);
    scale(wanted, 1 / size, n);
    dots(wanted, columns, columns.length, n, overlap);
    this.empty = { chosen: [], along: [], novelty: this.gram.map((row, k) => row[k]), overlap, error: 1 };
    meter.work += features.length * n * (0.0625 * features.length + 0.5 * basis.length + 1.5);
  }

  costOf({ chosen, error }: Subset): number {
    return chosen.reduce((sum, k) => sum + this.priceOf(k), Math.log(Math.max(error, RESOLUTION)));
  }

  with(subset: Subset, added: number): Subset {
    const { chosen, along, novelty, overlap, error } = subset;
    if (!(novelty[added] > RESOLUTION)) return subset;
    const norm = Math.sqrt(novelty[added]);
    const gain = overlap[added] / norm;
    const row = novelty.map((_, k) => this.product(along, k, added) / norm);
    meter.work += row.length * (20 + 2 * along.length);
    return {
      chosen: [...chosen, added],
      along: [...along, row],
      novelty: novelty.map((value, k) => value - row[k] ** 2),
      overlap: overlap.map((value, k) => value - row[k] * gain),
      error: error - gain ** 2,
    };
  }

  of(chosen: number[]): Subset {
    return chosen.reduce((subset, k) => this.with(subset, k), this.empty);
  }

  /** Two at once, since features that nearly cancel are each useless alone. */
  withBestPair(subset: Subset): Subset {
    const { along, novelty, overlap, error } = subset;
    const open = novelty.flatMap((value, k) => (value > PAIR_RESOLUTION ? [k] : []));
    const markups = this.features.map((_, k) => Math.exp(this.priceOf(k)));
    let best: number[] = [];
    let least = Infinity;
    for (const a of open) {
      const left = error - overlap[a] ** 2 / novelty[a];
      for (const b of open) {
        if (b >= a) break;
        const shared = this.product(along, a, b) / novelty[a];
        const fresh = novelty[b] - shared * shared * novelty[a];
        if (!(fresh > PAIR_RESOLUTION)) continue;
        const gain = overlap[b] - shared * overlap[a];
        const cost = Math.max(left - (gain * gain) / fresh, RESOLUTION) * markups[a] * markups[b];
        if (cost < least) [least, best] = [cost, [a, b]];
      }
    }
    meter.work += Math.ceil(open.length ** 2 * (3 + 0.8 * along.length));
    return best.reduce((grown, k) => this.with(grown, k), subset);
  }

  /** Drops features while that lowers the cost, or while there are too many. */
  trimmed(subset: Subset, most: number): Subset {
    if (subset.chosen.length === 0) return subset;
    const options = subset.chosen.map((_, i) => this.of(subset.chosen.toSpliced(i, 1)));
    const smaller = minBy(options, (option) => this.costOf(option));
    return subset.chosen.length > most || this.costOf(smaller) < this.costOf(subset)
      ? this.trimmed(smaller, most)
      : subset;
  }

  private priceOf(k: number): number {
    return this.pressure * (this.features[k].complexity + TERM_COMPLEXITY);
  }

  private product(along: number[][], a: number, b: number): number {
    let value = a > b ? this.gram[a][b] : this.gram[b][a];
    for (let i = 0; i < along.length; i++) value -= along[i][a] * along[i][b];
    return value;
  }
}

/** Grows a subset by pairs, then swaps random parts of it for better pairs. */
export function bestSubset(site: Site, features: Feature[], most: number, pressure: number, random: Random): Feature[] {
  const regression = new Regression(site, features, pressure);
  let best = regression.empty;
  let growing = true;
  for (let round = 0; round < Math.min(MAX_ROUNDS, 2 * most - 1) && best.error > RESOLUTION; round++) {
    const dropped = growing ? 0 : 1 + random.int(4);
    let grown = regression.withBestPair(regression.of(random.shuffled(best.chosen).slice(dropped)));
    if (dropped > 2) grown = regression.withBestPair(grown);
    const trial = regression.trimmed(grown, most);
    const gains = regression.costOf(trial) < regression.costOf(best) - MIN_GAIN;
    if (gains) best = trial;
    growing = gains && best.chosen.length < most;
  }
  return best.chosen.map((k) => features[k]);
}
