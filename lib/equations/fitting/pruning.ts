// Backward elimination: removes the constants that cost more than they gain, by setting them to zero or to a round value and refitting the rest.
import {
  add,
  constant,
  constantsOf,
  forbiddenFunction,
  isOperation,
  literal,
  mapConstants,
  mul,
  Slots,
  termsOf,
  type Expression,
  type Operation,
} from '../syntax/expression.js';
import type { FunctionName } from '../syntax/functions.js';
import { LeastSquares, polish, type StoppingRule, type Fitted } from './least-squares.js';
import type { Rows } from '../numerics/rows.js';
import { simplify, simplifyWith, splitCoefficient } from '../syntax/simplification.js';
import { meter } from '../numerics/tape.js';

/** The other constants start at their predicted values, so a short fit is enough. */
const REFIT: StoppingRule = { iterations: 12, tolerance: 1e-3 };
/** Removals are tried in order of predicted cost. If the first few fail, the rest are unlikely to pay. */
const MAX_REFITS = 2;
/** Exponents are rounded to halves up to 4. Laws seldom have larger ones. */
const MAX_ROUNDED_EXPONENT = 4.25;
/** A larger constant is seldom meant as a count of thirds, quarters or parts of π. */
const MAX_FRACTION = 20;
/** A round value agrees with a constant that lies within this many standard errors of it. */
export const AGREEMENT = 2.5;
/**
 * How many standard errors apart round values must lie, for agreement with one not to be chance. Less is asked of ±1
 * and of exponents, which laws often have. An intercept is 1 less often, since it has the target's unit.
 */
const MIN_SPACING = { one: 10, interceptOfOne: 50, exponent: 12, other: 500 };

/** A constant, and what it is to the expression around it. */
export interface Role {
  value: number;
  kind: 'coefficient' | 'intercept' | 'exponent' | 'phase' | 'inner';
  standardError: number;
}

export interface PruningRule {
  /** A round value can bring in another function: an exponent of ½ is a root, and a quarter turn makes a cosine. */
  functions: readonly FunctionName[];
  /** The values to try in a constant's place. */
  targets(role: Role): number[];
  cost(fitted: Fitted): number;
  /** The greatest error that any removal could make up for. */
  tolerable(fitted: Fitted): number;
}

/** Gives each outermost term a fitted coefficient. */
export function withCoefficients(expression: Expression): Expression {
  const terms = termsOf(expression).map(splitCoefficient);
  if (terms.every(([{ op }]) => op === 'constant')) return expression;
  return simplify(add(...terms.map(([{ value }, rest]) => mul(constant(value), rest))));
}

/** By slot. A constant that occurs twice has the kind of its last place. */
export function kindsOf(
  node: Expression,
  path: Operation[] = [],
  kinds: Role['kind'][] = [],
  slots = new Slots(),
): Role['kind'][] {
  if (node.op === 'constant') kinds[slots.of(node)] = kindOf(node, path);
  if (!isOperation(node)) return kinds;
  const below = [node, ...path];
  for (const arg of node.args) kindsOf(arg, below, kinds, slots);
  return kinds;
}

/** `path` leads up from the constant to the root. */
function kindOf(node: Expression, path: Operation[]): Role['kind'] {
  const [parent, above] = path;
  if (parent?.op === 'pow' && parent.args[1] === node) return 'exponent';
  if (parent?.op === 'add' && (above?.op === 'sin' || above?.op === 'cos')) return 'phase';
  if (parent?.op === 'add' && !above) return 'intercept';
  const isOutermost = path.every(({ op }, i) => (op === 'mul' && i === 0) || (op === 'add' && i === path.length - 1));
  return isOutermost ? 'coefficient' : 'inner';
}

export function prune(start: Fitted, rows: Rows, rule: PruningRule, floor: number): Fitted {
  const { expression, error } = start;
  const problem = new LeastSquares(expression, rows);
  const values = problem.tape.start;
  const inverse = problem.curvature().inverse();
  const variance = (error + floor) / Math.max(1, rows.count - values.length);
  const tolerable = rule.tolerable(start);
  const cost = rule.cost(start);

  const constants = constantsOf(expression);
  const trials: { slot: number; target: number; multiplier: number; cost: number }[] = [];
  kindsOf(expression).forEach((kind, slot) => {
    const spread = inverse[slot][slot];
    for (const target of rule.targets({ value: values[slot], kind, standardError: Math.sqrt(variance * spread) })) {
      // To second order, holding one constant at a value moves the others along its column of the covariance.
      const multiplier = spread > 0 ? (values[slot] - target) / spread : 0;
      const predicted = error + multiplier * (values[slot] - target);
      if (!(predicted < tolerable)) continue;
      meter.work += 1500 * values.length;
      const form = simplifyWith(expression, constants[slot], literal(target));
      const trial = { slot, target, multiplier, cost: rule.cost({ expression: form, error: predicted }) };
      if (trial.cost < cost && !forbiddenFunction(form, rule.functions)) trials.push(trial);
    }
  });
  for (const { slot, target, multiplier } of trials.sort((a, b) => a.cost - b.cost).slice(0, MAX_REFITS)) {
    const trial = simplify(
      mapConstants(expression, ({ value }, other) =>
        other === slot ? literal(target) : constant(value - multiplier * inverse[slot][other]),
      ),
    );
    const pruned = polish(trial, rows, REFIT);
    if (rule.cost(pruned) < cost) return prune(pruned, rows, rule, floor);
  }
  return start;
}

/** What the search tries: every removal that makes an equation shorter. */
export function shortenings({ value, kind }: Role): number[] {
  if (kind === 'exponent') return Math.abs(value) < MAX_ROUNDED_EXPONENT ? [Math.round(2 * value) / 2] : [];
  if (kind === 'phase') return [(Math.round(value / (Math.PI / 2)) * Math.PI) / 2];
  return kind === 'inner' && Math.abs(Math.log(Math.abs(value))) < 1 ? [0, Math.sign(value)] : [0];
}

/** Round values that agree with a constant, and so closely that it is unlikely to be chance. */
export function roundings({ value, kind, standardError }: Role): number[] {
  const decade = Math.floor(Math.log10(Math.abs(value)));
  const onGrid = (step: number): [number, number] => [Math.round(value / step) * step, step];
  const decimals = [1, 2, 3, 4].map((digits): [number, number] => [
    Number(value.toPrecision(digits)),
    10 ** (decade + 1 - digits),
  ]);
  const steps = [1 / 3, 1 / 4, ...(kind === 'exponent' ? [] : [Math.PI / 2, Math.PI / 3])];
  const fractions = Math.abs(value) < MAX_FRACTION ? steps.map(onGrid) : [];
  const forOne = kind === 'intercept' ? MIN_SPACING.interceptOfOne : MIN_SPACING.one;
  const minSpacing = (round: number): number =>
    Math.abs(round) === 1 ? forOne : kind === 'exponent' ? MIN_SPACING.exponent : MIN_SPACING.other;
  return [...decimals, ...fractions]
    .filter(
      ([round, step]) =>
        round !== 0 &&
        Math.abs(value - round) < AGREEMENT * standardError &&
        Math.max(step, Number(Math.abs(round) === 1)) > minSpacing(round) * standardError,
    )
    .slice(0, 1)
    .map(([round]) => round);
}
