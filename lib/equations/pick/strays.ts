// Decides which rows the pick sets aside as mistakes, and names each row that an equation misses by far.
import { Random } from '../../random.js';
import { minBy, sum } from '../../statistics.js';
import { comparedRows, SCORING_ROWS, type Dataset } from '../dataset.js';
import { groupsOf, memberOf, refit } from '../fitting/grouped.js';
import type { Fitted, StoppingRule } from '../fitting/least-squares.js';
import { normalized, selectRows, type Rows } from '../numerics/rows.js';
import { valueAt, type Expression } from '../syntax/expression.js';
import { Cost, roundingError } from './cost.js';
import { residualsOf } from './evidence.js';
import { MIN_ROWS, outliersFrom, type Outlier } from './outliers.js';

/** Each equation starts near its optimum. */
const REFIT: StoppingRule = { iterations: 10, tolerance: 1e-3 };
/** Equations are compared on a sample of this size. */
const COMPARED_ROWS = 1000;
/** Strays pull a fit towards themselves, so they are sought from a fit that leaves out this share of the rows, the worst. */
const TRIMMED_SHARE = 0.1;
/** What calling a row a mistake costs, as a gain in χ², besides saying how far off it is. It is less than a spike costs. */
const STRAY_COST = 20;

export interface FarRow {
  /** In the file, or null for a run whose table was stored without its lines. */
  line: number | null;
  /** Among the table's usable rows, from 1. */
  row: number;
  value: number;
  predicted: number;
  /** A row is kept where its neighbours lean its way. A held-out row is only ever scored. */
  use: 'set aside' | 'kept' | 'held out';
}

const loneOutliers = (expression: Expression, rows: Rows): Outlier[] =>
  outliersFrom(expression, rows).filter(({ isLone }) => isLone);

function rowsBut(outliers: Outlier[], { target }: Rows): number[] {
  const out = new Set(outliers.map(({ row }) => row));
  return [...target.keys()].filter((row) => !out.has(row));
}

/** Least trimmed squares, by two of Rousseeuw's concentration steps. */
function trimmedFit(start: Expression, rows: Rows): Expression {
  const step = (expression: Expression): Expression => {
    const sizes = residualsOf(expression, rows).map(Math.abs);
    const closest = groupsOf(rows).flatMap(({ places }) =>
      places.length < MIN_ROWS
        ? places
        : places.toSorted((a, b) => sizes[a] - sizes[b]).slice(0, Math.ceil((1 - TRIMMED_SHARE) * places.length)),
    );
    return refit(expression, selectRows(rows, closest), REFIT).expression;
  };
  return step(step(start));
}

/** The equation that describes the rows most briefly, when each may call some of them mistakes at a price. */
function robustLeader(front: Expression[], { seen, groups }: Dataset): Expression {
  const rows = comparedRows(seen, groups, COMPARED_ROWS, new Random('strays'));
  const cost = new Cost(rows.count, roundingError(rows));
  const judged = front.map((start) => {
    const trimmed = trimmedFit(start, rows);
    const strays = loneOutliers(trimmed, rows);
    const rest = selectRows(rows, rowsBut(strays, rows));
    const { expression, error }: Fitted = refit(trimmed, rest, REFIT);
    const price = sum(strays.map(({ deviations }) => STRAY_COST + 2 * Math.log(deviations))) / rows.count;
    return { expression, cost: cost.of({ expression, error: (error * rows.count) / rest.count }) + price };
  });
  const { expression } = minBy(judged, (one) => one.cost);
  if (!groups) return expression;
  // Each group's constants need all of its rows, and some groups may not have been compared.
  const trimmed = trimmedFit(refit(expression, seen, REFIT).expression, seen);
  return refit(trimmed, selectRows(seen, rowsBut(loneOutliers(trimmed, seen), seen)), REFIT).expression;
}

/** The dataset without the rows that are best explained as mistakes, and where those were among the rows seen. */
export function withoutStrays(dataset: Dataset, front: Expression[]): { rest: Dataset; strays: number[] } {
  const { seen, validation, places } = dataset;
  const strays = loneOutliers(robustLeader(front, dataset), seen);
  const kept = rowsBut(strays, seen);
  const validating = kept.filter((row) => row < (validation?.count ?? 0)).length;
  const part = (rows: number[]): Rows => normalized(selectRows(seen, rows));
  return {
    strays: strays.map(({ row }) => row),
    rest: {
      ...dataset,
      scoring: comparedRows(part(kept.slice(validating)), dataset.groups, SCORING_ROWS, new Random('scoring')),
      validation: validation && part(kept.slice(0, validating)),
      seen: strays.length > 0 ? part(kept) : seen,
      places: { ...places, seen: Uint32Array.from(kept, (row) => places.seen[row]) },
    },
  };
}

/** In the table's order. `strays` are those of the dataset's seen rows that were set aside. */
export function farRows(expression: Expression, { places, lines, whole }: Dataset, strays: number[]): FarRow[] {
  const aside = new Set(strays.map((row) => places.seen[row]));
  const unseen = new Set(places.heldOut);
  const far = new Set([...aside, ...outliersFrom(expression, whole).map(({ row }) => row)]);
  return [...far]
    .sort((a, b) => a - b)
    .map((row) => ({
      line: lines?.[row] ?? null,
      row: row + 1,
      value: whole.target[row],
      predicted: valueAt(
        memberOf(expression, whole.group?.[row] ?? 0),
        whole.inputs.map((values) => values[row]),
      ),
      use: aside.has(row) ? 'set aside' : unseen.has(row) ? 'held out' : 'kept',
    }));
}
