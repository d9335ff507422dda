// Inputs far from zero, such as years, Julian dates and Unix times. There a change of rate throws a phase or a coefficient
// so far that no descent follows it. So the form is fitted with such inputs counted from their first value, and the
// constants are then carried back to the input as it was given.
import { mean } from '../../../statistics.js';
import { extremeRows, joinRows, rangeOf, type Rows } from '../../numerics/rows.js';
import {
  add,
  call,
  input,
  inputsOf,
  isOperation,
  literal,
  mapLeaves,
  type Expression,
} from '../../syntax/expression.js';
import type { Bounds } from '../bounds.js';
import { partOf, projectJointly, type JointPoint } from '../joint.js';
import type { Model } from '../model.js';
import { rowOf, type Anatomy } from './anatomy.js';
import { withPhasesInRange } from './natural.js';

/** An input is far from zero if it stays this many of its own spans away. */
const FAR = 3;
/** A part has the same values from two origins if they differ by less than this share of how much it varies. */
const SAME_PART = 1e-4;
/** Carrying may raise the error by this share and this amount, since a large input has few digits to spare. */
const ROUNDING_LOSS = { share: 1e-4, amount: 1e-12 };

/** By input, where it is counted from. That is 0 for most. */
export type Origins = number[];

/**
 * Where an input stands in a logarithm, a root or a divisor, its zero has a meaning. Such uses are given the index of a
 * copy that follows the `count` inputs, and that is never counted from elsewhere.
 */
export function withFixedCopies(node: Expression, count: number, isFixed = false): Expression {
  if (!isOperation(node)) return node.op === 'input' && isFixed ? input(node.index + count) : node;
  const exponent = node.args[1];
  const isWhole =
    node.op === 'pow' && exponent.op === 'literal' && Number.isInteger(exponent.value) && exponent.value > 0;
  const fixes = (index: number): boolean =>
    node.op === 'mul' || isWhole ? isFixed : node.op === 'log' || (node.op === 'pow' && index === 0);
  return call(node.op, ...node.args.map((arg, index) => withFixedCopies(arg, count, fixes(index))));
}

export function withoutCopies(expression: Expression, count: number): Expression {
  return mapLeaves(expression, (leaf) => (leaf.op === 'input' ? input(leaf.index % count) : leaf));
}

/** For the inputs that have a use which is not fixed. */
export function farOrigins(expression: Expression, { inputs }: Rows): Origins {
  const used = inputsOf(withFixedCopies(expression, inputs.length));
  return inputs.map((values, index) => {
    const [low, high] = rangeOf(values);
    return used.includes(index) && high > low && Math.max(low, -high) > FAR * (high - low) ? low : 0;
  });
}

export function rowsFrom(origins: Origins, rows: Rows): Rows {
  return {
    ...rows,
    inputs: rows.inputs.map((values, index) =>
      origins[index] ? values.map((value) => value - origins[index]) : values,
    ),
  };
}

export function equationFrom(origins: Origins, expression: Expression): Expression {
  return mapLeaves(expression, (leaf) =>
    leaf.op === 'input' && origins[leaf.index] ? add(leaf, literal(-origins[leaf.index])) : leaf,
  );
}

/** For an expression without copies. */
export function countedFrom(origins: Origins, expression: Expression): Expression {
  return withoutCopies(equationFrom(origins, withFixedCopies(expression, origins.length)), origins.length);
}

/** Gives each nonlinear constant the value, if there is one, that makes its core the same in the rows `to` as in `from`. */
export function carryInner(anatomy: Anatomy, values: number[], from: Rows, to: Rows): number[] {
  const probes = [...extremeRows(from.inputs), from.count >> 1];
  return anatomy.seats.reduce((carried, { slot, core }) => {
    const wanted = probes.map((row) => anatomy.valueAt(core, values, rowOf(from, row)));
    const tolerance = SAME_PART * (Math.max(...wanted) - Math.min(...wanted));
    const agrees = (trial: number[]): boolean =>
      probes.every((row, at) => Math.abs(anatomy.valueAt(core, trial, rowOf(to, row)) - wanted[at]) <= tolerance);
    if (agrees(carried)) return carried;
    const trial = carried.with(
      slot,
      anatomy.solve(
        core,
        carried,
        slot,
        probes.map((row) => rowOf(to, row)),
        mean(wanted),
      ),
    );
    return agrees(trial) ? trial : carried;
  }, values);
}

/** The starts and bounds for the rows `to`. A bound that would depend on other constants is dropped. */
export function carryModel(anatomy: Anatomy, model: Model, from: Rows, to: Rows): Model {
  const start = carryInner(
    anatomy,
    model.start.map((value) => value ?? 1),
    from,
    to,
  );
  const bounds = model.bounds?.map((ends, slot): Bounds[number] => {
    const carried = (end: number, others: number): number =>
      Number.isFinite(end) ? carryInner(anatomy, start.map(() => others).with(slot, end), from, to)[slot] : end;
    const [[low, high], again] = [1, 2].map((others) => ends.map((end) => carried(end, others)));
    const isFixed = [low, high].every(
      (end, side) => end === again[side] || Math.abs(end / again[side] - 1) < SAME_PART,
    );
    return isFixed ? [low, high] : [-Infinity, Infinity];
  });
  return { ...model, start: model.start.map((value, slot) => (value === undefined ? value : start[slot])), bounds };
}

/** The same fit for the rows `to`, unless the form has none there, or float64 cannot hold it. Bounds are not applied. */
export function carryFit(
  anatomy: Anatomy,
  model: Model,
  fit: JointPoint,
  from: Rows[],
  to: Rows[],
): JointPoint | undefined {
  const { expression, shared } = model;
  const [allFrom, allTo] = [joinRows(from), joinRows(to)];
  const shifts = allTo.inputs.map((values, index) => values[0] - allFrom.inputs[index][0]);
  // It is the curve that must be the same. Another one that fits as well says nothing of the optimum.
  const curves = to.map((rows, at) =>
    partOf(expression, { ...rows, target: anatomy.valuesOn(expression, fit.values[at], from[at]) }),
  );
  const inner = fit.values.map((values) => {
    const carried = carryInner(anatomy, values, allFrom, allTo);
    // An epoch, as in sin(w*(t - t0)), stays among the rows. Only a phase that is no place goes back into its range.
    const turning = [...values.keys()].filter(
      (slot) => !shifts.some((shift) => Math.abs(Math.abs((carried[slot] - values[slot]) / shift) - 1) < SAME_PART),
    );
    const hasOneUse = (slot: number): boolean =>
      new Set(anatomy.seats.filter((seat) => seat.slot === slot).map(({ core }) => core)).size === 1;
    return withPhasesInRange(anatomy, model, allTo, carried, () => true, turning.filter(hasOneUse));
  });
  const starts = inner.map((values) =>
    values.map((value, slot) => (anatomy.linear.includes(slot) ? 0 : shared.includes(slot) ? inner[0][slot] : value)),
  );
  // The second solution repairs what the first lost in rounding.
  const carried = projectJointly(curves, projectJointly(curves, starts, { shared }).values, { shared });
  if (!(carried.error <= fit.error * ROUNDING_LOSS.share + ROUNDING_LOSS.amount)) return undefined;
  return projectJointly(
    to.map((rows) => partOf(expression, rows)),
    carried.values,
    { shared },
  );
}
