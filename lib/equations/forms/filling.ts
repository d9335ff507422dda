// The refiner's search for what fills a hole. It looks at one hole in one group at a time, as in backfitting, and each
// find is then judged in the whole form and in all groups, with every constant refitted.
import type { Random } from '../../random.js';
import { minBy } from '../../statistics.js';
import { partOf } from '../fitting/joint.js';
import { measure } from '../fitting/least-squares.js';
import { CLEARLY_LOWER } from '../pick/cost.js';
import { constantNames } from '../fitting/model.js';
import { joinRows, type Rows } from '../numerics/rows.js';
import { valuesOf } from '../numerics/tape.js';
import { withFreeConstants } from '../refiner/refiner.js';
import { searchRows } from '../refiner/subproblem.js';
import type { EquationSettings } from '../settings.js';
import {
  add,
  constant,
  constantsOf,
  input,
  literal,
  mapConstants,
  negate,
  nodesOf,
  shapeOf,
  power,
  times,
  type Expression,
} from '../syntax/expression.js';
import { conventional } from '../syntax/conventions.js';
import { simplify } from '../syntax/simplification.js';
import { withNamed, type Filled, type Fitter, type Member } from './fitter.js';

/** The name of a constant that is added to a hole, to learn how the prediction depends on the hole. */
const NUDGE = '+';
/** The share of steps that search the rows of all groups together, which shows more than a small group does. */
const POOLED_SHARE = 0.25;
/** So many of a step's best finds get other starts, since their constants may differ much between groups. */
const RESTARTED = 2;
/** A stand-in for an unknown fill has up to this degree, and so many rows for each term. */
const STAND_IN = { degree: 4, rowsPerTerm: 8 };
/** A constant is tried as a round number if it is within this share of one in every group. */
const NEARLY_ROUND = 0.1;
/** A true round value seldom raises χ² by more than this, and 2 for each group. */
const SNAP_CHI_SQUARE = 5;

/** A polynomial in each hole, under which the form's own constants come near their values. */
export function standIn(fitter: Fitter, random: Random): Filled {
  const { form, groups, cost } = fitter;
  const inputs = form.holes.flatMap(({ variables }) => variables.inputs).length;
  const most = Math.min(STAND_IN.degree, Math.floor(cost.rows / groups.length / inputs / STAND_IN.rowsPerTerm));
  const degree = random.int(most + 1);
  const fills = form.holes.map(({ variables }) =>
    add(
      ...variables.inputs.flatMap((_, index) =>
        Array.from({ length: degree }, (_, d) => times(0, power(input(index), d + 1))),
      ),
      constant(1),
    ),
  );
  return fitter.fit([{ fills, given: new Map() }], random, true);
}

/** The value that one use of a hole would need in each row, to first order, weighed by its effect there. */
function wantedIn(fitter: Fitter, member: Member, rows: Rows, use: number): Rows {
  const { hole, args } = fitter.form.uses[use];
  const nudged = fitter.equationOf(member, (filled, at) =>
    at === use ? add(filled, { op: 'constant', value: 0, name: NUDGE }) : filled,
  );
  const { columns, residual } = partOf(nudged, rows).linearize(constantsOf(nudged).map(({ value }) => value));
  const effects = columns[constantNames(nudged).indexOf(NUDGE)];
  const inputs = args.map((arg) => valuesOf(withNamed(arg, member.given), rows.inputs, rows.count));
  const target = valuesOf(member.fills[hole], inputs, rows.count).map(
    (value, row) => value + residual[row] / effects[row],
  );
  return { count: rows.count, inputs, target, weights: effects.map(Math.abs) };
}

/** Other fills for one hole, each fitted as a whole. The search begins at the present fill if it `isKept`. */
export function refill(
  fitter: Fitter,
  from: Filled,
  use: number,
  isKept: boolean,
  settings: EquationSettings,
  random: Random,
  work: number,
): Filled[] {
  const { groups, form } = fitter;
  const { hole } = form.uses[use];
  const members = fitter.membersOf(from);
  const group = random.int(groups.length);
  const chosen = random.next() < POOLED_SHARE ? [...groups.keys()] : [group];
  const wanted = joinRows(chosen.map((at) => wantedIn(fitter, members[at], groups[at], use)));
  return searchRows(wanted, settings, isKept ? [members[group].fills[hole]] : [], random, work).map((fill, rank) =>
    fitter.fit(
      members.map((member) => ({
        ...member,
        fills: member.fills.with(hole, conventional(simplify(withFreeConstants(fill)))),
      })),
      rank < RESTARTED ? random : undefined,
      true,
    ),
  );
}

/** Makes the form's constants positive where that changes nothing, as for the width s in s^2, or for A in A*f(x). */
function withPositiveConstants(fitter: Fitter, filled: Filled): Filled {
  const members = fitter.membersOf(filled).map((member, group) => {
    const errorOf = (other: Member): number => measure(fitter.equationOf(other), fitter.groups[group]).error;
    const tolerable = errorOf(member) / CLEARLY_LOWER + fitter.cost.floor;
    return fitter.form.names.reduce((current: Member, name) => {
      const { fills, given } = current;
      if (given.get(name)! >= 0 || fitter.shared.includes(name)) return current;
      const opposites = fills
        .map((fill, hole) => fills.with(hole, simplify(negate(fill))))
        .filter((others, hole) => shapeOf(others[hole]) === shapeOf(fills[hole]));
      const turned = new Map(given).set(name, -given.get(name)!);
      const trials = [fills, ...opposites].map((others) => ({ fills: others, given: turned }));
      return trials.find((trial) => errorOf(trial) < tolerable) ?? current;
    }, member);
  });
  return fitter.fit(members);
}

/** Replaces the fills' constants by 0, ±1 or a near round number while that pays, as for the scale of f in A*f(x). */
export function tidied(fitter: Fitter, filled: Filled): Filled {
  const members = fitter.membersOf(filled);
  const trials = filled.fills.flatMap((fill, hole) =>
    constantsOf(fill).flatMap((node, slot) => {
      if (fitter.sharedInFills.includes(node.name ?? '')) return [];
      const values = members.map(({ fills }) => constantsOf(fills[hole])[slot].value);
      const round = Math.round(2 * values[0]) / 2;
      // With noise, any coefficient is near some round number, which would then pass for a law in all groups.
      const mayBeRound =
        filled.error < fitter.cost.floor || nodesOf(fill).some((part) => part.op === 'pow' && part.args[1] === node);
      const isNear = mayBeRound && values.every((value) => Math.abs(value / round - 1) < NEARLY_ROUND);
      const fixed = (own: Expression, value: number): Expression =>
        simplify(mapConstants(own, (other, at) => (at === slot ? literal(value) : other)));
      return [...new Set([0, Math.sign(values[0]), ...(isNear ? [round] : [])])].map((value) =>
        fitter.fit(members.map(({ fills, given }) => ({ given, fills: fills.with(hole, fixed(fills[hole], value)) }))),
      );
    }),
  );
  // A number that is only near a round one would cost less as that, so the error may rise no more than by chance.
  const { floor, rows } = fitter.cost;
  const tolerable = (filled.error + floor) * (1 + (SNAP_CHI_SQUARE + 2 * members.length) / rows);
  const best = minBy([filled, ...trials.filter(({ error }) => error < tolerable)], (trial) => fitter.costOf(trial));
  if (best !== filled) return tidied(fitter, best);
  const isPlain = filled.fills.every((fill) => constantsOf(fill).every(({ name }) => name === undefined));
  const usual = isPlain && fitter.fit(members.map(({ fills, given }) => ({ given, fills: fills.map(conventional) })));
  return withPositiveConstants(fitter, usual && usual.error < tolerable ? usual : filled);
}
