// One run of simulated annealing over equations, on one sample of the rows.
import { minBy } from '../../statistics.js';
import { sizeClass, type Cost } from '../pick/cost.js';
import {
  complexityOf,
  forbiddenFunction,
  constant,
  isNumber,
  mapLeaves,
  nodesOf,
  shapeOf,
  usesInput,
  type Expression,
} from '../syntax/expression.js';
import type { FunctionName } from '../syntax/functions.js';
import { polish, ROUGH, type Fitted, type StoppingRule } from '../fitting/least-squares.js';
import type { Levels } from '../pick/levels.js';
import type { PoleCheck } from '../pick/poles.js';
import { simplify } from '../syntax/simplification.js';
import { meter } from '../numerics/tape.js';
import type { TableUnits } from '../units/unit.js';
import { unwrapped, withoutPart } from './edits.js';
import { FIRST_MOVES, MOVES, OPENINGS, SECOND_MOVES } from './moves.js';
import type { Context, Move } from './places.js';
import { prune, shortenings, withCoefficients } from '../fitting/pruning.js';
import { Linearization } from './screening.js';

/** The price of each unit of complexity over the cap. A walk may pass the cap, and pruning then brings it back. */
const EXCESS_PRICE = 0.4;
/** The share of steps that make two moves before the result is judged, to get across a ridge. */
const DOUBLE_STEPS = 0.2;
/** A walk from a constant first tries up to this many regressions, each of which may reach the front. */
const MAX_OPENINGS = 10;
/** The share of those walks that go on from the best regression. The rest build up from the constant, term by term. */
const FROM_BEST_OPENING = 0.7;
/** A candidate this far over twice the cap is not fitted, since pruning could not bring it back. */
const PRUNABLE_COMPLEXITY = 40;
/** The units of complexity that pruning might save in a candidate, besides a part of what the move added. */
const SLACK_UNITS = 6;
/** The most units of complexity that removing one constant is expected to save. */
const MAX_PRUNED_UNITS = 25;
/** Errors within this share of each other come from the same optimum, since the fits below are no closer. */
const SAME_FIT = 1e-3;

// A walk makes thousands of fits, each from a good start, so they are all short.
const AFTER_MOVE: StoppingRule = { iterations: 20, tolerance: 2e-3 };
const BETWEEN_MOVES: StoppingRule = { iterations: 4, tolerance: 1e-2 };
const AFTER_SIMPLIFYING: StoppingRule = { iterations: 3, tolerance: 1e-2 };

/** Simplifying folds a function of fixed numbers into one. If that is not round, the search chose it, so it is a constant. */
const withFittedNumbers = (expression: Expression): Expression =>
  mapLeaves(expression, (leaf) =>
    leaf.op === 'literal' && !Number.isInteger(2 * leaf.value) ? constant(leaf.value) : leaf,
  );

export interface Limits {
  functions: readonly FunctionName[];
  levels: Levels;
  poles: PoleCheck;
  /** The largest complexity allowed. */
  cap: number;
  cost: Cost;
  units?: TableUnits;
}

export class Walk {
  /** The best equation met of each size. */
  readonly front = new Map<number, Fitted>();
  private best?: Fitted;

  constructor(
    private readonly context: Context,
    private readonly limits: Limits,
  ) {}

  /** The best equation met, within a budget of work. */
  run(start: Expression, temperature: number, budget: number): Fitted | undefined {
    const { random, rows } = this.context;
    const end = meter.work + budget;
    const first = this.settle(polish(start, rows, ROUGH), Infinity);
    if (!first) return undefined;
    let at = new Linearization(first, rows);
    if (!usesInput(first.expression)) {
      const openings = Array.from(
        { length: 1 + random.int(MAX_OPENINGS) },
        () => this.apply(random.pick(OPENINGS), at, this.costOf(first)) ?? first,
      );
      if (random.next() < FROM_BEST_OPENING)
        at = new Linearization(
          minBy(openings, (opening) => this.costOf(opening)),
          rows,
        );
    }
    while (meter.work < end) {
      meter.work += 30_000;
      const cooled = (temperature * (end - meter.work)) / budget;
      // Metropolis's rule, drawn before the step so that a hopeless fit can be cut short.
      const threshold = this.costOf(at.fitted) - cooled * Math.log(1 - random.next());
      const next = this.step(at, threshold);
      if (next && this.costOf(next) < threshold) at = new Linearization(next, rows);
      if (this.best && this.limits.cost.isExact(this.best)) break;
    }
    this.eliminateParts();
    return this.best;
  }

  private costOf(fitted: Fitted): number {
    const { cost, cap } = this.limits;
    return cost.of(fitted) + EXCESS_PRICE * Math.max(0, complexityOf(fitted.expression) - cap);
  }

  private step(at: Linearization, threshold: number): Fitted | undefined {
    const { random, rows } = this.context;
    if (random.next() > DOUBLE_STEPS) return this.apply(random.pick(MOVES), at, threshold);
    const [opening] = random.pick(FIRST_MOVES)(at, this.context);
    const between = opening && polish(opening, rows, BETWEEN_MOVES);
    if (!between || between.error === Infinity) return undefined;
    const from = new Linearization({ ...between, expression: withCoefficients(simplify(between.expression)) }, rows);
    return this.apply(random.pick(SECOND_MOVES), from, threshold);
  }

  private apply(move: Move, at: Linearization, threshold: number): Fitted | undefined {
    const { cost, functions, cap } = this.limits;
    let best: Fitted | undefined;
    for (const candidate of move(at, this.context)) {
      if (forbiddenFunction(candidate, functions) || complexityOf(candidate) > 2 * cap + PRUNABLE_COMPLEXITY) continue;
      // Its fit is abandoned above the error at which it would lose, even if pruning halved its growth and its roughness.
      const growth = complexityOf(candidate) - complexityOf(at.fitted.expression);
      const slack =
        threshold -
        this.costOf(at.fitted) +
        0.5 * (at.fitted.roughness ?? 0) +
        (SLACK_UNITS - Math.min(growth, 0.5 * growth)) * cost.unit;
      const goal = (at.fitted.error + cost.floor) * Math.exp(slack);
      const fitted = polish(candidate, this.context.rows, { ...AFTER_MOVE, goal });
      const settled = fitted.error < goal ? this.settle(fitted, threshold) : undefined;
      if (settled && (!best || this.costOf(settled) < this.costOf(best))) best = settled;
    }
    return best;
  }

  /** Simplifies and prunes a fitted candidate, and records it if it is within the limits. */
  private settle({ expression }: Fitted, threshold: number): Fitted | undefined {
    const { rows } = this.context;
    const { cost, cap, levels, poles, functions } = this.limits;
    meter.work += 1500 * nodesOf(expression).length;
    const simple = polish(withCoefficients(withFittedNumbers(simplify(expression))), rows, AFTER_SIMPLIFYING);
    if (simple.error === Infinity) return undefined;
    const tolerable = (fitted: Fitted): number =>
      complexityOf(fitted.expression) > cap
        ? Infinity
        : (fitted.error + cost.floor) * Math.exp(MAX_PRUNED_UNITS * cost.unit);
    const pruned = prune(
      simple,
      rows,
      { functions, targets: shortenings, cost: (fitted) => this.costOf(fitted), tolerable },
      cost.floor,
    );
    const form = withCoefficients(pruned.expression);
    if (!cost.affords(form) || forbiddenFunction(form, functions)) return undefined;
    const settled = levels.judge({ expression: form, error: pruned.error });
    const complexity = complexityOf(form);
    const rival = this.front.get(sizeClass(complexity));
    const leads = complexity <= cap && (!rival || cost.of(settled) < cost.of(rival));
    if (!leads && this.costOf(settled) >= threshold) return undefined;
    const isKnown =
      rival &&
      Math.abs(rival.error / settled.error - 1) < SAME_FIT &&
      shapeOf(rival.expression) === shapeOf(settled.expression);
    if (!isKnown && !poles.isRobust(settled.expression)) return undefined;
    if (leads) {
      this.front.set(sizeClass(complexity), settled);
      if (!this.best || cost.of(settled) < cost.of(this.best)) this.best = settled;
    }
    return settled;
  }

  /** Tries the best equation without each of its parts, and without each of its functions. */
  private eliminateParts(): void {
    const { best } = this;
    if (!best) return;
    const at = new Linearization(best, this.context.rows);
    const smaller = nodesOf(best.expression).flatMap((node, position) => {
      if (isNumber(node)) return [];
      const isFunction = !['input', 'add', 'mul', 'pow'].includes(node.op);
      return [withoutPart(at, position), ...(isFunction ? [unwrapped(at, position, position + 1)] : [])];
    });
    this.apply(() => smaller, at, this.costOf(best));
    if (this.costOf(this.best!) < this.costOf(best) - SAME_FIT) this.eliminateParts();
  }
}
