// Improves a pool of equations without a model: many short walks, each from a good equation or from nothing.
import type { Random } from '../../random.js';
import { Cost, LEAST_PRESSURE, sizeClass } from '../pick/cost.js';
import { call, complexityOf, constant, isOperation, shapeOf, type Expression } from '../syntax/expression.js';
import { polish, type Fitted } from '../fitting/least-squares.js';
import { extremeRows, selectRows, type Rows } from '../numerics/rows.js';
import { BLOCK } from '../numerics/simd/loops.js';
import { logUniform } from '../fitting/starts.js';
import { meter, valuesOf } from '../numerics/tape.js';
import { Features } from './features.js';
import { Walk, type Limits } from './walk.js';

const WALK_WORK = 1.1e8;
/** The share of walks given to the line that started from nothing, which need not beat the pool to go on. */
const EXPLORING = 0.35;
const WALKS_AFTER_EXACT = 7;
const PROMOTIONS = 3;
const LEADERS = 12;

export interface Candidate extends Fitted {
  /** Indices into the pool. */
  parents: number[];
}

const NOTHING: Candidate = { expression: constant(0), error: 1, parents: [] };

/** The error that would cost as much as the error and the roughness together. */
const effectiveError = ({ error, roughness = 0 }: Fitted): number => error * Math.exp(roughness);

/** Makes every number but an exponent or a sign a constant of its own, so that a walk can move it. */
function thaw(node: Expression, isExponent = false): Expression {
  if (isOperation(node)) return call(node.op, ...node.args.map((arg, i) => thaw(arg, node.op === 'pow' && i === 1)));
  if (node.op === 'input' || (node.op === 'literal' && (isExponent || Math.abs(node.value) === 1))) return node;
  return constant(node.value);
}

/** Favours the rows that an equation misses or that stand out, and weighs them down to match, so that the error is unbiased. */
function focusedSample(rows: Rows, expression: Expression, count: number, random: Random): Rows {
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
  const chances = missed.map((share, i) => Math.min(1, drawn * (0.4 / rows.count + 0.3 * share + 0.3 * outlying[i])));
  for (const row of extremes) chances[row] = 1;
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

  /** Walks from each proposal, then until the budget is spent. Returns where the exploring line has got to. */
  run(proposals: Candidate[], line: Candidate | undefined, budget: number): Candidate | undefined {
    const { random } = this;
    const { cost, cap } = this.limits;
    const end = meter.work + budget;
    for (const proposal of proposals) {
      if (meter.work < end - budget / 2) this.walk(proposal, cap, Math.min(WALK_WORK, budget / 3 / proposals.length));
    }
    const work = Math.min(WALK_WORK, budget / 8);
    for (let closing = 0; meter.work < end && closing < WALKS_AFTER_EXACT;) {
      const ranked = [...this.front.values()].sort((a, b) => cost.of(a) - cost.of(b));
      if (ranked.length > 0 && cost.isExact(ranked[0])) {
        // All that is left is to look for a shorter exact equation, and to fill in the front below it.
        const shorter = complexityOf(ranked[0].expression) - 1;
        this.walk(closing++ < 5 ? ranked[0] : NOTHING, Math.max(4, shorter), work);
      } else if (random.next() < EXPLORING || ranked.length === 0) {
        const reach = Math.min(cap, line ? complexityOf(line.expression) + 10 : 25);
        const next = this.walk(line ?? NOTHING, reach, work, []);
        if (next && (!line || cost.of(next) < cost.of(line))) line = next;
      } else {
        const [start, reach] = this.departure(ranked);
        this.walk(start, Math.min(cap, reach), work);
      }
    }
    return line;
  }

  /** The best few forms, on the front or not: the pick knows more than the search does, and may prefer a runner-up. */
  leaders(): Candidate[] {
    const { cost } = this.limits;
    return [...this.forms.values()].sort((a, b) => cost.of(a) - cost.of(b)).slice(0, LEADERS);
  }

  /** Where a walk starts, and the complexity that it may reach. `ranked` is the front, best first. */
  private departure(ranked: Candidate[]): [Candidate, number] {
    const { random } = this;
    const [best] = ranked;
    const kind = random.next();
    if (kind < 0.17) return [NOTHING, logUniform(random, 12, 50)];
    // Squeezing an accurate equation can bare the law under its corrections.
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
    const pressure = logUniform(random, LEAST_PRESSURE, 0.06);
    // Small gains show only in a large sample.
    const size = Math.round(Math.min(BLOCK, Math.max(160, 2.5 / pressure)));
    const rows = focusedSample(this.rows, start.expression, size, random);
    // A walk is more lenient than the final judgement, or it could not pass through the equations that lie between good ones.
    const cost = new Cost(this.rows.count * random.pick([1, 2, 3]), limits.cost.floor, pressure);
    const features = new Features(rows, limits.functions, random);
    const context = { rows, random, features, pressure, donors: donors.map(({ expression }) => thaw(expression)) };
    const walk = new Walk(context, { ...limits, cap, cost });
    // A larger equation costs more for each step, and has more places to try.
    const best = walk.run(
      thaw(start.expression),
      logUniform(random, 0.005, 0.25),
      work * Math.max(1, complexityOf(start.expression) / 35),
    );
    if (!best) return undefined;

    const promote = ({ expression }: Fitted): Candidate | undefined => {
      const fitted = polish(expression, this.rows, { iterations: 10, tolerance: 1e-3 });
      const promoted = { ...limits.levels.judge(fitted), parents: start.parents };
      if (
        promoted.error === Infinity ||
        !limits.cost.affords(expression) ||
        !limits.poles.isSturdy(promoted.expression)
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
        ({ fitted, gain }) => fitted !== best && (gain > 1.001 || cost.of(fitted) < cost.of(best) + 5 * cost.unit),
      )
      .sort((a, b) => b.gain - a.gain);
    for (const { fitted } of others.slice(0, rows === this.rows ? undefined : PROMOTIONS)) promote(fitted);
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
    if (!twin || candidate.error < 0.999 * twin.error) this.forms.set(shape, candidate);
    const rival = this.front.get(size);
    if (!rival || cost.of(candidate) < cost.of(rival) - 1e-4) this.front.set(size, candidate);
  }
}
