// An equation whose constants may differ between groups of rows. Rows without groups are one group, so the pick treats all alike.
import { Random } from '../../random.js';
import { median, minBy, sum } from '../../statistics.js';
import { selectRows, type Rows } from '../numerics/rows.js';
import { valuesOf } from '../numerics/tape.js';
import { constantsOf, shapeOf, withValues, type Expression } from '../syntax/expression.js';
import { descendJointly, partOf, type JointPoint } from './joint.js';
import { LeastSquares, measure, polish, type Fitted, type StoppingRule } from './least-squares.js';
import { searchStarts } from './starts.js';

/** A group that is fitted this many times worse than the median one may be at a false optimum. */
const POOR_FIT = 3;
/** The budget for trying other starts in one group: a few milliseconds, in the units of `meter`. */
const RESTART_WORK = 4e6;

/** With `groups`, the expression's own constants are only those of the first. */
export type Grouped = Expression & {
  groups?: {
    /** By group, and then by slot, for the groups that it has been fitted to. */
    values: Map<number, number[]>;
    /** The slots that have one value in all. */
    shared: number[];
  };
};

export interface Group {
  id: number;
  /** These have no groups. */
  rows: Rows;
  /** Where they are among all the rows. */
  places: number[];
}

const splits = new WeakMap<Rows, Group[]>();

/** The groups that have a row, in order. */
export function groupsOf(all: Rows): Group[] {
  if (splits.has(all)) return splits.get(all)!;
  const { group, ...plain } = all;
  const places: number[][] = [];
  all.target.forEach((_, row) => (places[group?.[row] ?? 0] ??= []).push(row));
  const groups = places.flatMap((own, id) => ({ id, rows: group ? selectRows(plain, own) : plain, places: own }));
  return splits.set(all, groups).get(all)!;
}

export function grouped(form: Expression, values: Map<number, number[]>, shared: number[]): Grouped {
  return { ...withValues(form, values.values().next().value!), groups: { values, shared } };
}

/** One group's equation. */
export function memberOf(equation: Grouped, id: number): Expression {
  return equation.groups ? withValues(equation, equation.groups.values.get(id)!) : equation;
}

/** How many constants it has in all groups together. */
export function constantsIn(equation: Grouped): number {
  const [each, { groups }] = [constantsOf(equation).length, equation];
  return groups ? each + (each - groups.shared.length) * (groups.values.size - 1) : each;
}

const valuesIn = (expression: Expression): number[] => constantsOf(expression).map(({ value }) => value);

/** Changes every group's equation, unless that would give them different forms. `change` must keep any shared constant's name. */
export function rewritten(equation: Grouped, change: (member: Expression) => Expression): Grouped {
  if (!equation.groups) return change(equation);
  const ids = [...equation.groups.values.keys()];
  const first = change(memberOf(equation, ids[0]));
  if (shapeOf(first) === shapeOf(equation)) return equation;
  const members = [first, ...ids.slice(1).map((id) => change(memberOf(equation, id)))];
  if (members.some((member) => shapeOf(member) !== shapeOf(first))) return equation;
  const names = equation.groups.shared.map((slot) => constantsOf(equation)[slot].name);
  return grouped(
    first,
    new Map(ids.map((id, at) => [id, valuesIn(members[at])])),
    constantsOf(first).flatMap(({ name }, slot) => (names.includes(name) ? [slot] : [])),
  );
}

export function predictionsOf(equation: Grouped, all: Rows): Float64Array {
  if (!equation.groups) return valuesOf(equation, all.inputs, all.count);
  const predictions = new Float64Array(all.count);
  for (const { id, rows, places } of groupsOf(all))
    valuesOf(memberOf(equation, id), rows.inputs, rows.count).forEach((value, at) => (predictions[places[at]] = value));
  return predictions;
}

/** The error with the constants as they are. */
export function measured(equation: Grouped, all: Rows): Fitted {
  if (!equation.groups) return measure(equation, all);
  const errors = groupsOf(all).map(({ id, rows }) => measure(memberOf(equation, id), rows).error);
  return { expression: equation, error: sum(errors) };
}

/** Fits the constants from the values that they have. A new group starts from the known one that suits it best. */
export function refit(equation: Grouped, all: Rows, stopping: StoppingRule): Fitted {
  if (!equation.groups) return polish(equation, all, stopping);
  const { values: known, shared } = equation.groups;
  const groups = groupsOf(all);
  const starts = groups.map(({ id, rows }) => {
    if (known.has(id)) return known.get(id)!;
    const problem = new LeastSquares(equation, rows);
    return minBy([...known.values()], (values) => problem.project(values).error);
  });
  const { values, error } = fitGroups(
    equation,
    groups.map(({ rows }) => rows),
    { starts, shared, stopping, random: groups.length > known.size ? new Random('groups') : undefined },
  );
  const fitted = groups.map(({ id }, at) => [id, values[at]] as const);
  return { expression: grouped(equation, new Map([...known, ...fitted]), shared), error };
}

export interface GroupStarts {
  /** By group, and then by slot. */
  starts: number[][];
  shared: number[];
  stopping: StoppingRule;
  /** With it, other starts are tried: in every group if the form `isNew`, and otherwise in those that fit poorly. */
  random?: Random;
  isNew?: boolean;
}

export function fitGroups(form: Expression, groups: Rows[], from: GroupStarts): JointPoint {
  const { starts, shared, stopping, random, isNew } = from;
  const problems = groups.map((rows) => new LeastSquares(form, rows));
  const points = problems.map((problem, at) => problem.descend(starts[at], stopping));
  const usual = median(points.map(({ error }, at) => error / groups[at].count));
  points.forEach((point, at) => {
    if (!random || (!isNew && point.error / groups[at].count <= POOR_FIT * usual)) return;
    const start = searchStarts(withValues(form, starts[at]), groups[at], random, RESTART_WORK);
    const others = [valuesIn(start), points.at(at - 1)!.values].map((values) => problems[at].descend(values, stopping));
    points[at] = minBy([point, ...others], ({ error }) => error);
  });
  const alone = { values: points.map(({ values }) => values), error: sum(points.map(({ error }) => error)) };
  if (shared.length === 0 || alone.error === Infinity) return alone;

  // A small group can stray when it is fitted alone, so the joint fit is tried from the starts too.
  const parts = groups.map((rows) => partOf(form, rows));
  const descend = (all: number[][]): JointPoint => {
    const first = all[0].map((value, slot) => (shared.includes(slot) ? median(all.map((own) => own[slot])) : value));
    return descendJointly(parts, all.with(0, first), { shared }, stopping);
  };
  return minBy([alone.values, starts].map(descend), ({ error }) => error);
}
