// Predicts what inserting a feature at a node would gain, to first order and with every constant refitted, without a fit.
import type { Fitted } from '../fitting/least-squares.js';
import { ON_NO_CONSTANT } from '../numerics/kernels.js';
import { dot, extendBasis, projectOut, zeros } from '../numerics/linear-algebra.js';
import type { Rows } from '../numerics/rows.js';
import { dots, loops, scratch, type Vector } from '../numerics/simd/loops.js';
import { meter, Tape } from '../numerics/tape.js';
import type { Feature } from './features.js';

/** Two columns whose squared cosine is above this make the same change to the prediction. */
const PARALLEL = 0.999999;
/** A feature with less than this share of its square outside the basis adds only rounding error. */
const NEGLIGIBLE_REMAINDER = 1e-13;
/** A first-order prediction of a smaller share of the error is not trusted, so size decides among such features. */
const MIN_ERROR_LEFT = 1e-8;

/** A place where a feature g can change the weighted prediction by a multiple of `direction` × g. */
export interface Site {
  direction: Float64Array;
  /** Orthonormal: the changes that other constants can make. */
  basis: Float64Array[];
  /** What those changes cannot explain. */
  residual: Float64Array;
}

export interface Screened {
  feature: Feature;
  /** The predicted change in the logarithm of the error, plus the price of the feature's size. */
  cost: number;
}

/** An equation on a sample of rows, with the value of each node and the prediction's sensitivity to it. */
export class Linearization {
  readonly values: Float64Array[];
  readonly adjoints: Float64Array[];
  private readonly columns: { position: number; column: Float64Array }[];
  private readonly residual: Float64Array;
  private whole?: Omit<Site, 'direction'>;

  constructor(
    readonly fitted: Fitted,
    rows: Rows,
  ) {
    const tape = new Tape(fitted.expression);
    const { count } = rows;
    tape.run(rows);
    tape.differentiate(count, ON_NO_CONSTANT);
    this.residual = tape.residual(count).values.slice(0, count);
    // One allocation, since many small ones would cost more than the arithmetic.
    const memory = new Float64Array(2 * tape.nodes.length * count);
    let used = 0;
    const keep = ({ at, values }: Vector): Float64Array => {
      loops.finite(count, at, at);
      memory.set(values.subarray(0, count), used);
      return memory.subarray(used, (used += count));
    };
    this.values = tape.nodes.map(({ value }) => keep(value));
    this.adjoints = tape.nodes.map(({ adjoint }) => keep(adjoint));
    this.columns = tape.nodes.flatMap(({ slot }, position) =>
      slot < 0 ? [] : [{ position, column: this.adjoints[position] }],
    );
    meter.work += used;
  }

  /** For adding a multiple of a feature to a node. */
  addingAt(position: number, withOffset: boolean): Site {
    return this.site(this.adjoints[position], this.everything(), withOffset);
  }

  /** For multiplying a node by a constant plus a multiple of a feature. */
  scalingAt(position: number): Site {
    return this.site(this.effectOf(position), this.everything(), true);
  }

  /** For putting a multiple of a feature in the place of a node that spans `size` positions. */
  replacingAt(position: number, size: number, withOffset: boolean): Site {
    const effect = this.effectOf(position);
    const n = effect.length;
    const strength = dot(effect, effect, n);
    // A coefficient of the node would bring it straight back.
    const restores = (column: Float64Array): boolean =>
      dot(column, effect, n) ** 2 > PARALLEL * strength * dot(column, column, n);
    const kept = this.columns.filter(
      (at) => (at.position < position || at.position >= position + size) && !restores(at.column),
    );
    const rest = this.project(
      kept,
      this.residual.map((value, i) => value + effect[i]),
    );
    return this.site(this.adjoints[position], rest, withOffset);
  }

  /** For putting new terms in the place of the outermost terms at these positions. */
  withoutTerms(dropped: { position: number; size: number }[]): Site {
    const kept = this.columns.filter(
      (at) => !dropped.some(({ position, size }) => at.position >= position && at.position < position + size),
    );
    const effects = dropped.map(({ position }) => this.effectOf(position));
    const residual = this.residual.map((value, i) => effects.reduce((sum, effect) => sum + effect[i], value));
    return this.site(this.adjoints[0], this.project(kept, residual), true);
  }

  /** The row that the equation misses by most. */
  worstRow(): number {
    return this.residual.reduce((worst, value, row, all) => (Math.abs(value) > Math.abs(all[worst]) ? row : worst), 0);
  }

  /** The value that a node would need in each row for the equation to be right there. */
  wantedAt(position: number): Float64Array {
    const adjoint = this.adjoints[position];
    return this.values[position].map((value, i) => value + this.residual[i] / adjoint[i]);
  }

  /** The constant and slope that make a feature stand in best for a node. */
  match(position: number, feature: Float64Array, withOffset: boolean): [number, number] {
    const adjoint = this.adjoints[position];
    const n = adjoint.length;
    const wanted = this.effectOf(position).map((value, i) => value + this.residual[i]);
    const column = adjoint.map((value, i) => value * feature[i]);
    const meanOf = (values: Float64Array): number =>
      withOffset ? dot(values, adjoint, n) / dot(adjoint, adjoint, n) : 0;
    const mean = meanOf(column);
    const centred = column.map((value, i) => value - mean * adjoint[i]);
    const slope = dot(centred, wanted, n) / dot(centred, centred, n) || 0;
    return [meanOf(wanted) - slope * mean || 0, slope];
  }

  private effectOf(position: number): Float64Array {
    const values = this.values[position];
    return this.adjoints[position].map((adjoint, i) => adjoint * values[i]);
  }

  private everything(): Omit<Site, 'direction'> {
    return (this.whole ??= this.project(this.columns, this.residual.slice()));
  }

  private project(columns: { column: Float64Array }[], residual: Float64Array): Omit<Site, 'direction'> {
    const basis: Float64Array[] = [];
    for (const { column } of columns) extendBasis(basis, column);
    projectOut(residual, basis);
    meter.work += (columns.length + 4) * columns.length * residual.length;
    return { basis, residual };
  }

  private site(direction: Float64Array, { basis, residual }: Omit<Site, 'direction'>, withOffset: boolean): Site {
    const site = { direction, basis, residual };
    return withOffset ? including(site, [direction]) : site;
  }
}

/** The site as it is once these columns have joined the fit. */
export function including({ direction, basis, residual }: Site, columns: Float64Array[]): Site {
  const site = { direction, basis: basis.slice(), residual: residual.slice() };
  for (const column of columns) extendBasis(site.basis, column);
  projectOut(site.residual, site.basis.slice(basis.length));
  meter.work += (10 + 2 * basis.length) * columns.length * direction.length;
  return site;
}

/** The features that would help, best first. */
export function screen({ direction, basis, residual }: Site, features: Feature[], pressure: number): Screened[] {
  const n = direction.length;
  const error = dot(residual, residual, n);
  const [along, ...columns] = scratch.stage([direction, direction, residual, ...basis]);
  const [change] = columns;
  const products = zeros(columns.length);
  const screened: Screened[] = [];
  for (const feature of features) {
    change.values.set(feature.values);
    loops.multiply(n, change.at, change.at, along.at);
    dots(change, columns, columns.length, n, products);
    let unexplained = products[0];
    for (let k = 2; k < columns.length; k++) unexplained -= products[k] * products[k];
    if (!(unexplained > NEGLIGIBLE_REMAINDER * products[0])) continue;
    const left = Math.max(1 - products[1] ** 2 / unexplained / error, MIN_ERROR_LEFT);
    if (left < 1) screened.push({ feature, cost: Math.log(left) + pressure * feature.complexity });
  }
  meter.work += features.length * (300 + n * (0.5 + 0.125 * columns.length));
  return screened.sort((a, b) => a.cost - b.cost);
}
