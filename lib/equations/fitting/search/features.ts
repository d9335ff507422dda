// Starts for peaks, edges and steps. A narrow feature has no slope to follow from afar, so it is put where the fit is worst.
import type { Random } from '../../../random.js';
import { minBy } from '../../../statistics.js';
import { selectRows, type Rows } from '../../numerics/rows.js';
import { nodesOf, withValues } from '../../syntax/expression.js';
import { EXACT_ERROR, ROUGH, type LeastSquares, type Point } from '../least-squares.js';
import { drawConstant, logUniform } from '../starts.js';
import { rowOf, type Anatomy, type Location } from './anatomy.js';

/** Each place is tried with so many widths, from that of a row to that of the table. */
const WIDTHS = 8;
/** The shares of tries that go to the worst row, and to any row. The rest go to rows in proportion to their error. */
const SHARE = { worst: 0.2, any: 0.25 };
/** A scan of the gaps between rows evaluates about so many rows, and tries this many gaps at least, before it zooms in. */
const SCAN = { rows: 1e6, gaps: 24 };
/** So many gaps on either side of the best are also tried with all constants refitted. */
const NEAR_GAPS = 3;
/** Errors that differ by a smaller share differ only by rounding. */
const TIE = 1e-9;

export function residualsOf(anatomy: Anatomy, values: number[], rows: Rows): Float64Array {
  return anatomy
    .valuesOn(anatomy.expression, values, rows)
    .map((value, row) => rows.weights[row] * (rows.target[row] - value) || 0);
}

/** Gives a function that moves one feature of a fit to rows that it misses. */
export function relocation(
  anatomy: Anatomy,
  problem: LeastSquares,
  rows: Rows,
  random: Random,
): (from: number[]) => number[] {
  const orders = new Map<Location, number[]>();
  return (from) => {
    const location = random.pick(anatomy.locations);
    const { slot, core, companions } = location;
    const order = orders.get(location) ?? orders.set(location, orderAlong(anatomy, location, rows)).get(location)!;
    const row = poorRow(residualsOf(anatomy, from, rows), random);
    const rank = order.indexOf(row);
    // Just beside the row, since a formula such as sin(u)/u is undefined at its centre.
    const centre = [row, row, order[rank + 1] ?? order[rank - 1] ?? row].map((index) => rowOf(rows, index));
    const placed = (values: number[], at: Pick<Location, 'slot' | 'core'>): number[] =>
      values.with(at.slot, anatomy.solve(at.core, values, at.slot, centre) || values[at.slot]);
    const trials = Array.from({ length: companions.length > 0 ? WIDTHS : 1 }, () => {
      const reach = Math.round(logUniform(random, 1, rows.count / 2));
      const flank = selectRows(rows, [order[rank + reach] ?? order[rank - reach] ?? row]);
      let values = placed(from, location);
      for (const companion of companions) {
        const other = anatomy.locations.find((place) => place.slot === companion);
        if (other) values = random.next() < 0.5 ? placed(values, other) : values;
        else if (companions.length === 1 || random.next() < 0.8) {
          const current = withValues(anatomy.expression, values);
          const uses = nodesOf(current).filter((node) => 'name' in node && node.name === anatomy.names[companion]);
          values = values.with(companion, drawConstant(current, random.pick(uses), flank, random));
        }
      }
      return problem.project(placed(values, { slot, core }));
    });
    return minBy(trials, ({ error }) => error).values;
  };
}

function orderAlong(anatomy: Anatomy, { core }: Location, rows: Rows): number[] {
  const places = anatomy.valuesOn(
    core,
    anatomy.names.map(() => 1),
    rows,
  );
  return [...places.keys()].sort((a, b) => places[a] - places[b]);
}

function poorRow(residuals: Float64Array, random: Random): number {
  const draw = random.next();
  if (draw < SHARE.any) return random.int(residuals.length);
  const squares = residuals.map((residual) => residual ** 2);
  if (draw < SHARE.any + SHARE.worst) return squares.indexOf(squares.reduce((a, b) => Math.max(a, b)));
  let left = random.next() * squares.reduce((a, b) => a + b);
  return Math.max(
    0,
    squares.findIndex((square) => (left -= square) <= 0),
  );
}

/** The gaps between rows in which a break can lie, in order. */
export class Gaps {
  readonly count: number;
  /** The gap that the break is in now. */
  readonly current: number;
  /** A row for each distinct place. */
  private readonly edges: number[];

  constructor(
    private readonly anatomy: Anatomy,
    private readonly location: Location,
    private readonly values: number[],
    private readonly rows: Rows,
  ) {
    const places = anatomy.valuesOn(location.core, values, rows);
    const order = [...places.keys()].sort((a, b) => places[a] - places[b]);
    this.edges = order.filter((row, rank) => rank === 0 || places[row] !== places[order[rank - 1]]);
    this.count = this.edges.length - 1;
    this.current = Math.min(
      this.count - 1,
      Math.max(
        0,
        this.edges.findLastIndex((row) => places[row] < 0),
      ),
    );
  }

  /** The constant's value that puts the break at the mean of these edges. Gap `g` lies between edges `g` and `g + 1`. */
  valueAt(...edges: number[]): number {
    const { core, slot } = this.location;
    return this.anatomy.solve(
      core,
      this.values,
      slot,
      edges.map((edge) => rowOf(this.rows, this.edges[edge])),
    );
  }

  /** The middles of the gaps with the least error, of those next to it, and of those next to the present one. */
  likeliest(errorWith: (value: number) => number): number[] {
    const most = Math.max(SCAN.gaps, SCAN.rows / this.rows.count);
    let [low, high, best, stride] = [0, this.count - 1, this.current, Infinity];
    let least = Infinity;
    while (stride > 1) {
      stride = Math.max(1, Math.ceil((high - low) / most));
      for (let gap = low; gap <= high; gap += stride) {
        const error = errorWith(this.valueAt(gap, gap + 1));
        if (error < least) [best, least] = [gap, error];
      }
      [low, high] = [Math.max(low, best - stride), Math.min(high, best + stride)];
    }
    const near = (gap: number): number[] => Array.from({ length: 2 * NEAR_GAPS + 1 }, (_, i) => gap + i - NEAR_GAPS);
    return [...new Set([best, this.current].flatMap(near))]
      .filter((gap) => gap >= 0 && gap < this.count)
      .map((gap) => this.valueAt(gap, gap + 1));
  }

  /** The range of values around the present one in which the error stays tolerable. */
  tolerated(isTolerable: (value: number) => boolean): [number, number] {
    const reach = (side: number): number => {
      let last = this.current;
      // The error is ragged, so the walk goes on past the first gaps that fail, in strides that grow.
      for (let away = 1; away <= SCAN.gaps + 2 * Math.abs(last - this.current); away += Math.ceil(away / SCAN.gaps)) {
        const gap = this.current + side * away;
        if (gap >= 0 && gap < this.count && isTolerable(this.valueAt(gap, gap + 1))) last = gap;
      }
      return last;
    };
    const ends = [this.valueAt(reach(-1)), this.valueAt(reach(1) + 1)];
    return [Math.min(...ends), Math.max(...ends)];
  }
}

/** A break's error has an optimum in every gap, so the gaps are tried. One that ends in a flat stretch goes to its middle. */
export function settleBreaks(anatomy: Anatomy, problem: LeastSquares, rows: Rows, from: Point): Point {
  let best = from;
  for (const location of anatomy.locations.filter(({ isBreak }) => isBreak)) {
    const { values } = best;
    const trials = new Gaps(anatomy, location, values, rows)
      .likeliest((value) => problem.project(values.with(location.slot, value)).error)
      .map((value) => problem.descend(values.with(location.slot, value), ROUGH));
    best = minBy([...trials, { ...best, error: best.error * (1 + TIE) + EXACT_ERROR }], ({ error }) => error);
  }
  return best.error < from.error * (1 - ROUGH.tolerance) ? settleBreaks(anatomy, problem, rows, best) : best;
}
