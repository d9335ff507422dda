// Snaps to round values, and to multiples of π, the constants that the training rows leave no doubt about.
import { sum } from '../../statistics.js';
import type { Dataset } from '../dataset.js';
import { constantsIn, groupsOf, measured, memberOf, refit, rewritten, type Grouped } from '../fitting/grouped.js';
import { leewayOf, partOf } from '../fitting/joint.js';
import type { Fitted, StoppingRule } from '../fitting/least-squares.js';
import { AGREEMENT, kindsOf, prune, roundings, type Role } from '../fitting/pruning.js';
import { conventional } from '../syntax/conventions.js';
import { constantsOf, flattened, forbiddenFunction, literal, mapConstants, usesInput } from '../syntax/expression.js';
import type { FunctionName } from '../syntax/functions.js';
import { multiplesOfPi } from '../syntax/numbers.js';
import type { Cost } from './cost.js';

/** Snapping a constant may raise χ² by this much, and by so much for each further group. A true value does so about once in a hundred times. */
const SNAP_CHI_SQUARE = { first: 7, further: 2 };
/** The other constants start at their optimum before the snap. */
const REFIT: StoppingRule = { iterations: 12, tolerance: 1e-6 };

/** A multiple of a power of π that agrees with a constant too closely for chance, or else a round number that does. */
function targets(role: Role): number[] {
  const round = roundings(role);
  if (role.kind === 'exponent') return round;
  const named = multiplesOfPi(role.value, AGREEMENT * role.standardError);
  return named.length > 0 ? named.slice(0, 1) : round;
}

/** A constant that the user named is kept, as is the order of the user's form. Any other equation takes its usual form first. */
export function snap(fitted: Fitted, dataset: Dataset, cost: Cost, functions: readonly FunctionName[]): Fitted {
  const { scoring, constantNames = [] } = dataset;
  const equation: Grouped = fitted.expression;
  if (!usesInput(equation) || fitted.error === Infinity) return fitted;
  const groups = groupsOf(scoring);
  const freedom = ({ expression }: Fitted): number => Math.max(1, cost.rows - constantsIn(expression));
  const allowed = SNAP_CHI_SQUARE.first + SNAP_CHI_SQUARE.further * (groups.length - 1);
  const tolerable = (fit: Fitted): number => (fit.error + cost.floor) * (1 + allowed / freedom(fit));
  if (!equation.groups && constantsOf(equation).every(({ name }) => name === undefined)) {
    const usual = measured(conventional(equation), scoring);
    const rule = { functions, targets, cost: (other: Fitted) => cost.of(other), tolerable };
    return prune(usual.error < tolerable(fitted) ? usual : fitted, scoring, rule, cost.floor);
  }

  // A number stands in the form only if it holds in all groups, so it is judged as if they shared it.
  const parts = groups.map(({ rows }) => partOf(equation, rows));
  const values = groups.map(({ id }) => constantsOf(memberOf(equation, id)).map(({ value }) => value));
  const leeways = leewayOf(parts, values, equation.groups?.shared).parts;
  const deviation = Math.sqrt((fitted.error + cost.floor) / freedom(fitted));
  for (const [slot, kind] of kindsOf(equation).entries()) {
    if (constantNames.includes(constantsOf(equation)[slot].name!)) continue;
    if (leeways.some(({ confounded }) => confounded.flat().includes(slot))) continue;
    const precisions = leeways.map(({ axes }) => 1 / sum(axes.map((axis) => axis[slot] ** 2)));
    const value = sum(precisions.map((precision, at) => precision * values[at][slot])) / sum(precisions);
    for (const target of targets({ value, kind, standardError: deviation / Math.sqrt(sum(precisions)) })) {
      const form = rewritten(equation, (member) =>
        flattened(mapConstants(member, (node, other) => (other === slot ? literal(target) : node))),
      );
      const trial = refit(form, scoring, REFIT);
      if (trial.error < tolerable(fitted) && !forbiddenFunction(form, functions))
        return snap(trial, dataset, cost, functions);
    }
  }
  return fitted;
}
