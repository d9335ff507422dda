// Improves a pool of equations without a model: many short walks, each from a good equation or from nothing.
import type { Random } from '../../random.js';
import { CLEARLY_LOWER, Cost, MIN_PRESSURE, sizeClass } from '../pick/cost.js';
import { call, complexityOf, constant, isOperation, shapeOf, type Expression } from '../syntax/expression.js';
import { polish, type Fitted, type StoppingRule } from '../fitting/least-squares.js';
import { extremeRows, selectRows, type Rows } from '../numerics/rows.js';
import { BLOCK } from '../numerics/simd/loops.js';
import { logUniform } from '../fitting/starts.js';
import { meter, valuesOf } from '../numerics/tape.js';
import { Features } from './features.js';
import { Walk, type Limits } from './walk.js';

/** The budget of one walk: about a tenth of a second, in the units of `meter`. Many short walks try more starts than one long one. */
const WALK_WORK = 1.1e8;
/** The share of walks given to the lineage that started from nothing, which need not beat the pool to go on. */
const EXPLORING_SHARE = 0.35;
/** Once an exact equation is known there is little left to gain, so only this many walks follow. */
const WALKS_AFTER_EXACT = 7;
/** Of those, so many start from the exact equation, and the rest from nothing. */
const SHORTENING_WALKS = 5;
/** How many of a walk's runners-up are refitted to all the rows, which is costly. */
const MAX_PROMOTIONS = 3;
/** That fit starts from the sample's optimum, so it is short. */
const ON_ALL_ROWS: StoppingRule = { iterations: 10, tolerance: 1e-3 };
/** How many of the best forms are kept besides the front. */
const LEADERS = 12;
/** The exploring lineage grows slowly, so that it finds a short law before it adds corrections. */
const LINEAGE_CAP = { first: 25, growth: 10 };
/** A larger equation costs more for each step and has more places to try, so its budget grows in proportion. */
const USUAL_COMPLEXITY = 35;
/** Each walk draws its parsimony pressure up to this, so that some favour short equations and some accurate ones. */
const MAX_PRESSURE = 0.06;
/** Each walk draws its first temperature too, from nearly greedy to accepting an error that is a quarter higher. */
const TEMPERATURE = { low: 0.005, high: 0.25 };
/** A walk's sample has enough rows for the least gain that it accepts to be this much in χ², and so above chance. */
const SAMPLE_CHI_SQUARE = 2.5;
/** With fewer, a step's fixed costs dominate, and nothing is saved. */
const MIN_SAMPLE_ROWS = 160;
/** A runner-up is worth refitting if the front's error at its size is this many times its own. */
const MIN_ERROR_RATIO = 1.001;
/** It is also worth it within so many units of complexity of the walk's best, since all the rows may rank them otherwise. */
const RUNNER_UP_UNITS = 5;
/** A smaller fall in cost is the same equation fitted again, and does not replace it on the front. */
const MIN_COST_GAIN = 1e-4;

export interface Candidate extends Fitted {
  /** Indices into the pool. */
  parents: number[];
}

const NOTHING: Candidate = { expression: constant(0), error: 1, parents: [] };

/** The error that would cost as much as the error and the roughness together. */
const effectiveError = ({ error, roughness = 0 }: Fitted): number => error * Math.exp(roughness);

/** Makes every number but an exponent or a sign a constant of its own, so that a walk can move it. */
export function withFreeConstants(node: Expression, isExponent = false): Expression {
  if (isOperation(node))
    return call(node.op, ...node.args.map((arg, i) => withFreeConstants(arg, node.op === 'pow' && i === 1)));
  if (node.op === 'input' || (node.op === 'literal' && (isExponent || Math.abs(node.value) === 1))) return node;
  return constant(node.value);
}

/** Favours the rows that an equation misses or that stand out, and weighs them down to match, so that the error is unbiased. */
function importanceSample(rows: Rows, expression: Expression, count: number, random: Random): Rows {
  if (rows.count <= count) return rows;
  const predicted = valuesOf(expression, rows.inputs, rows.count);
  const shares = (sizes: Float64Array): Float64Array => {
    const total = sizes.reduce((a, b) => a + b);
    return sizes.map((size) => size / total || 0);
  };
  const middle = rows.target.toSorted()[rows.count >> 1];
  const missed = shares(rows.target.map((y, i) => Math.abs(rows.weights[i] * (y - predicted[i]))));
  const outlying = shares(rows.target.map((y, i) => Math.abs(rows.weights[i] * (y - middle))));
  const extremes = extremeRows(rows.inputs).slice(0, count / 8);
  const drawn = count - extremes.length - 1;
  // Of the draws, 40% are uniform, 30% follow the residuals and 30% follow the distance from the median.
  const chances = missed.map((share, i) => Math.min(1, drawn * (0.4 / rows.count + 0.3 * share + 0.3 * outlying[i])));
  for (const row of extremes) chances[row] = 1;
  // Systematic sampling, which fixes the sample's size.
  const chosen: number[] = [];
  let due = random.next();
  for (const row of random.indices(rows.count)) {
    due += chances[row];
    if (due < 1) continue;
    due -= 1;
    chosen.push(row);
  }
  meter.work += 400 * rows.count;
  const sample = selectRows(rows, chosen);
  return { ...sample, weights: sample.weights.map((weight, i) => weight / Math.sqrt(chances[chosen[i]])) };
}

export class Refiner {
  /** The best equation known of each size, fitted to all the scoring rows. */
  readonly front = new Map<number, Candidate>();
  private readonly forms = new Map<string, Candidate>();

  constructor(
    private readonly rows: Rows,
    private readonly limits: Limits,
    private readonly pool: Candidate[],
    private readonly random: Random,
  ) {
    for (const candidate of pool) this.offer(candidate);
  }

  /** Walks from each proposal, then until the budget is spent. Returns where the exploring lineage has got to. */
  run(proposals: Candidate[], lineage: Candidate | undefined, budget: number): Candidate | undefined {
    const { random } = this;
    const { cost, cap } = this.limits;
    const end = meter.work + budget;
    // The proposals share a third of the budget, and are cut off at half. The rest pays for several walks.
    for (const proposal of proposals) {
      if (meter.work < end - budget / 2) this.walk(proposal, cap, Math.min(WALK_WORK, budget / 3 / proposals.length));
    }
    const work = Math.min(WALK_WORK, budget / 8);
    for (let closing = 0; meter.work < end && closing < WALKS_AFTER_EXACT;) {
      const ranked = [...this.front.values()].sort((a, b) => cost.of(a) - cost.of(b));
      if (ranked.length > 0 && cost.isExact(ranked[0])) {
        // All that is left is to look for a shorter exact equation, and to fill in the front below it.
        const shorter = complexityOf(ranked[0].expression) - 1;
        this.walk(closing++ < SHORTENING_WALKS ? ranked[0] : NOTHING, Math.max(4, shorter), work);
      } else if (random.next() < EXPLORING_SHARE || ranked.length === 0) {
        const reach = Math.min(
          cap,
          lineage ? complexityOf(lineage.expression) + LINEAGE_CAP.growth : LINEAGE_CAP.first,
        );
        const next = this.walk(lineage ?? NOTHING, reach, work, []);
        if (next && (!lineage || cost.of(next) < cost.of(lineage))) lineage = next;
      } else {
        const [start, reach] = this.nextStart(ranked);
        this.walk(start, Math.min(cap, reach), work);
      }
    }
    return lineage;
  }

  /** The best few forms, on the front or not: the pick knows more than the search does, and may prefer a runner-up. */
  leaders(): Candidate[] {
    const { cost } = this.limits;
    return [...this.forms.values()].sort((a, b) => cost.of(a) - cost.of(b)).slice(0, LEADERS);
  }

  /**
   * Where a walk starts, and the complexity that it may reach: from nothing, from the best with a tight cap, from a
   * good equation with no cap, or from anywhere on the front with a little room. `ranked` is the front, best first.
   */
  private nextStart(ranked: Candidate[]): [Candidate, number] {
    const { random } = this;
    const [best] = ranked;
    const kind = random.next();
    if (kind < 0.17) return [NOTHING, logUniform(random, 12, 50)];
    // Forcing an accurate equation to shrink can reveal the law beneath its correction terms.
    if (kind < 0.3) return [best, Math.max(12, complexityOf(best.expression) * (0.4 + 0.5 * random.next()))];
    if (kind < 0.62) return [random.next() < 0.6 ? best : random.pick([...this.pool, best]), Infinity];
    const start = random.pick(ranked);
    return [start, complexityOf(start.expression) + random.int(16)];
  }

  private walk(
    start: Candidate,
    cap: number,
    work: number,
    donors = [...this.pool, ...this.front.values()],
  ): Candidate | undefined {
    const { random, limits } = this;
    const pressure = logUniform(random, MIN_PRESSURE, MAX_PRESSURE);
    const size = Math.round(Math.min(BLOCK, Math.max(MIN_SAMPLE_ROWS, SAMPLE_CHI_SQUARE / pressure)));
    const rows = importanceSample(this.rows, start.expression, size, random);
    // A walk is more lenient than the final judgement, or it could not pass through the equations that lie between good ones.
    const cost = new Cost(this.rows.count * random.pick([1, 2, 3]), limits.cost.floor, pressure);
    const features = new Features(rows, limits.functions, random, limits.units);
    const context = {
      rows,
      random,
      features,
      pressure,
      donors: donors.map(({ expression }) => withFreeConstants(expression)),
    };
    const walk = new Walk(context, { ...limits, cap, cost });
    const best = walk.run(
      withFreeConstants(start.expression),
      logUniform(random, TEMPERATURE.low, TEMPERATURE.high),
      work * Math.max(1, complexityOf(start.expression) / USUAL_COMPLEXITY),
    );
    if (!best) return undefined;

    // What a walk found on its sample joins the front only after a fit to all the rows.
    const promote = ({ expression }: Fitted): Candidate | undefined => {
      const fitted = polish(expression, this.rows, ON_ALL_ROWS);
      const promoted = { ...limits.levels.judge(fitted), parents: start.parents };
      if (
        promoted.error === Infinity ||
        !limits.cost.affords(expression) ||
        !limits.poles.isRobust(promoted.expression)
      )
        return undefined;
      this.offer(promoted);
      return promoted;
    };
    const promoted = promote(best);
    const gains = [...walk.front.values()].map((fitted) => ({
      fitted,
      gain: this.leastErrorAt(fitted) / effectiveError(fitted),
    }));
    const others = gains
      .filter(
        ({ fitted, gain }) =>
          fitted !== best && (gain > MIN_ERROR_RATIO || cost.of(fitted) < cost.of(best) + RUNNER_UP_UNITS * cost.unit),
      )
      .sort((a, b) => b.gain - a.gain);
    for (const { fitted } of others.slice(0, rows === this.rows ? undefined : MAX_PROMOTIONS)) promote(fitted);
    return promoted;
  }

  private leastErrorAt({ expression }: Fitted): number {
    const size = sizeClass(complexityOf(expression));
    return Math.min(2, ...[...this.front].filter(([other]) => other <= size).map(([, rival]) => effectiveError(rival)));
  }

  private offer(candidate: Candidate): void {
    const { cost } = this.limits;
    const size = sizeClass(complexityOf(candidate.expression));
    const shape = shapeOf(candidate.expression);
    const twin = this.forms.get(shape);
    if (!twin || candidate.error < CLEARLY_LOWER * twin.error) this.forms.set(shape, candidate);
    const rival = this.front.get(size);
    if (!rival || cost.of(candidate) < cost.of(rival) - MIN_COST_GAIN) this.front.set(size, candidate);
  }
}
