// Runs the refiner on rows that were derived from a table, such as one group's, or the values that a hole should take.
import type { Random } from '../../random.js';
import { measure } from '../fitting/least-squares.js';
import { normalized, selectRows, type Rows } from '../numerics/rows.js';
import { Cost, roundingError } from '../pick/cost.js';
import { Levels } from '../pick/levels.js';
import { PoleCheck } from '../pick/poles.js';
import type { EquationSettings } from '../settings.js';
import type { Expression } from '../syntax/expression.js';
import { Refiner } from './refiner.js';

/** Fewer rows cannot tell even a line from a curve. */
const MIN_ROWS = 3;

/** Checks equations over the range of some rows, whose targets may be anything that those of `all` are. */
export function polesIn(rows: Rows, all: Rows = rows): PoleCheck {
  return new PoleCheck({ inputs: rows.inputs, seen: all }, new Levels({ ...rows, target: all.target }));
}

/** The best few forms, best first, and the front, found from `starts` and from nothing. Rows with an undefined value are left out. */
export function searchRows(
  derived: Rows,
  { functions, maxComplexity }: EquationSettings,
  starts: Expression[],
  random: Random,
  work: number,
): Expression[] {
  const columns = [...derived.inputs, derived.target, derived.weights];
  const defined = [...derived.target.keys()].filter((row) => columns.every((values) => Number.isFinite(values[row])));
  if (defined.length < MIN_ROWS) return [];
  const rows = normalized(selectRows(derived, defined));
  const levels = new Levels(rows);
  const poles = polesIn(rows);
  const limits = { functions, levels, poles, cap: maxComplexity, cost: new Cost(rows.count, roundingError(rows)) };
  const pool = starts
    .map((start) => ({ ...measure(start, rows), parents: [] }))
    .filter(({ error }) => error < Infinity);
  const refiner = new Refiner(rows, limits, pool, random);
  refiner.run(pool, undefined, work);
  return [...new Set([...refiner.leaders(), ...refiner.front.values()])].map(({ expression }) => expression);
}
