// How much a table can vouch for: its distinct points, and how many independent rows an equation's residuals are worth.
import { constantsOf, inputsOf, isOperation, type Expression } from '../syntax/expression.js';
import { dot } from '../numerics/linear-algebra.js';
import { selectRows, weightedMean, type Rows } from '../numerics/rows.js';
import { groupsOf, predictionsOf, type Grouped } from '../fitting/grouped.js';
import { neighboursIn } from './neighbours.js';

/** Neighbouring residuals are correlated if they are so by this many standard errors, which is chance once in 160 times. */
const MIN_CORRELATION = 2.5;
/** Autocorrelation changes slowly at long lags, so each lag that is measured is this many times the last. */
const LAG_RATIO = 1.3;
/** Rows are repeats at a few levels if they have at most this many distinct inputs, with two rows for each on average. */
const MAX_LEVELS = 30;
/** Bounds the work of comparing rows with their nearest ones. */
const NEIGHBOUR_TRIALS = 1000;

const keyOf = (columns: Float64Array[], row: number): string => columns.map((values) => values[row]).join();

/** What tells rows apart before their targets are known. */
const pointsOf = ({ inputs, group }: Rows): Float64Array[] => (group ? [group, ...inputs] : inputs);

/** How many rows differ in these columns, counted no further than `enough`. */
export function distinctRows(columns: Float64Array[], enough = Infinity): number {
  const met = new Set<string>();
  for (let row = 0; row < (columns[0]?.length ?? 1) && met.size < enough; row++) met.add(keyOf(columns, row));
  return met.size;
}

/** Numbers that were free to match the data, be they round or not. Exponents and signs are part of the form. */
function freeLiterals(node: Expression): number {
  if (!isOperation(node)) return Number(node.op === 'literal' && Math.abs(node.value) !== 1);
  return node.args.slice(0, node.op === 'pow' ? 1 : undefined).reduce((sum, arg) => sum + freeLiterals(arg), 0);
}

export const numbersIn = (expression: Expression): number => constantsOf(expression).length + freeLiterals(expression);

/** Whether it has a number for each distinct value of the inputs that it uses, in every group, and so would fit any target. */
export function interpolates(equation: Grouped, all: Rows): boolean {
  const numbers = numbersIn(equation) - (equation.groups?.shared.length ?? 0);
  const used = inputsOf(equation);
  const isMatched = ({ inputs }: Rows): boolean =>
    distinctRows(
      used.map((index) => inputs[index]),
      numbers + 1,
    ) <= numbers;
  return used.length > 0 && (all.group ? groupsOf(all).every(({ rows }) => isMatched(rows)) : isMatched(all));
}

export interface Replicates {
  /** How many distinct inputs there are. */
  levels: number;
  /** The scatter among repeats, which no equation can explain. */
  pureError: number;
}

export function replicatesOf(rows: Rows): Replicates | undefined {
  const most = MAX_LEVELS * groupsOf(rows).length;
  const levels = distinctRows(pointsOf(rows), most + 1);
  if (levels > Math.min(most, rows.count / 2)) return undefined;
  const groups = new Map<string, number[]>();
  for (let row = 0; row < rows.count; row++) {
    const key = keyOf(pointsOf(rows), row);
    (groups.get(key) ?? groups.set(key, []).get(key)!).push(row);
  }
  let pureError = 0;
  for (const group of groups.values()) {
    const { target, weights } = selectRows(rows, group);
    const mean = weightedMean(target, weights);
    pureError += target.reduce((sum, y, i) => sum + (weights[i] * (y - mean)) ** 2, 0);
  }
  return { levels, pureError };
}

/** Weighted, as the fit sees them. */
export function residualsOf(equation: Grouped, rows: Rows): Float64Array {
  const { target, weights } = rows;
  return predictionsOf(equation, rows).map((value, row) => weights[row] * (target[row] - value));
}

/** Whether a residual has the sign of its nearest row's no more often than by chance. */
export function isUnlikeNeighbours(residuals: Float64Array, rows: Rows): boolean {
  const neighboursOf = neighboursIn(rows);
  const tried = residuals.slice(0, NEIGHBOUR_TRIALS);
  const agreement = tried.reduce((sum, value, row) => sum + Math.sign(value * residuals[neighboursOf(row)[0]]), 0);
  return agreement < MIN_CORRELATION * Math.sqrt(tried.length);
}

export interface Dependence {
  /** How many independent rows the residuals are worth. */
  independentRows: number;
  /** Of neighbouring residuals, or 0 if it is within chance. */
  correlation: number;
  /** The input along which they are most alike, or null for the order of the table. */
  along: number | null;
}

/** Values in order, with one stretch for each group. */
type Series = Float64Array[];

function autocorrelation(series: Series, lag: number): number {
  let [both, earlier, later] = [0, 0, 0];
  for (const stretch of series.filter(({ length }) => length > lag)) {
    const [lagged, pairs] = [stretch.subarray(lag), stretch.length - lag];
    both += dot(stretch, lagged, pairs);
    earlier += dot(stretch, stretch, pairs);
    later += dot(lagged, lagged, pairs);
  }
  return both / Math.sqrt(earlier * later);
}

/** How many successive values are worth one independent one: the autocorrelation, summed until it first reaches zero. */
function correlationLength(series: Series): number {
  let length = 1;
  for (let last = 0, lag = 1; ; [last, lag] = [lag, Math.ceil(LAG_RATIO * lag)]) {
    const correlation = autocorrelation(series, lag);
    if (!(correlation > 0)) break;
    length += 2 * correlation * (lag - last);
  }
  return length;
}

export class Evidence {
  /** A row that repeats another in every column adds nothing. */
  readonly distinct: number;
  /** What independent residuals give. */
  readonly independence: Dependence;
  /** Each has a stretch of rows for each group. */
  private readonly orders: { along: number | null; order: number[][] }[];
  private readonly swept: boolean[];

  /** `places` says where each row is in the table. Within a group the rows are in random order, which breaks ties. */
  constructor(rows: Rows, places: ArrayLike<number>) {
    const { inputs, target } = rows;
    const by = (keys: ArrayLike<number>): number[][] =>
      groupsOf(rows).map((group) => group.places.toSorted((a, b) => keys[a] - keys[b]));
    this.distinct = distinctRows([...pointsOf(rows), target]);
    this.independence = { independentRows: this.distinct, correlation: 0, along: null };
    this.orders = inputs.map((values, along) => ({ along, order: by(values) }));
    const order = by(places);
    const isSortedBy = (values: Float64Array): boolean =>
      [1, -1].some((sign) =>
        order.every((own) => own.slice(1).every((row, i) => sign * (values[row] - values[own[i]]) >= 0)),
      );
    this.swept = inputs.map((values) => inputs.length === 1 || isSortedBy(values));
    // Sorting a table by its target would make any residuals look alike.
    if (!isSortedBy(target)) this.orders.push({ along: null, order });
  }

  /** Whether the rows may have been measured in that order: the table's own, its only input's, or that of an input it is sorted by. */
  isSwept(along: number | null): boolean {
    return along === null || this.swept[along];
  }

  /** Looks along each input and down the table, and judges by the order in which neighbours are most alike. */
  of(residuals: Float64Array): Dependence {
    const count = residuals.length;
    const centre = residuals.reduce((a, b) => a + b) / count;
    let worst = this.independence;
    for (const { along, order } of this.orders) {
      const series = order.map((own) => Float64Array.from(own, (row) => residuals[row] - centre));
      const correlation = autocorrelation(series, 1);
      if (!(correlation > Math.max(worst.correlation, MIN_CORRELATION / Math.sqrt(count)))) continue;
      worst = { independentRows: Math.min(this.distinct, count / correlationLength(series)), correlation, along };
    }
    return worst;
  }
}
