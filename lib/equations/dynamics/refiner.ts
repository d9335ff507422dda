// Improves systems without a model. The weak form and the refiner of tables suggest rates, and integration judges them.
import type { Random } from '../../random.js';
import { minBy } from '../../statistics.js';
import type { StoppingRule } from '../fitting/least-squares.js';
import { meter, valuesOf } from '../numerics/tape.js';
import { EquationProblem } from '../problem.js';
import { equationSettings, type EquationSettings } from '../settings.js';
import { complexityOf, literal, shapeOf, termsOf, type Expression } from '../syntax/expression.js';
import { splitCoefficient } from '../syntax/simplification.js';
import type { TableUnits } from '../units/unit.js';
import { eliminateTerms } from './elimination.js';
import { Evidence, type Judged } from './evidence.js';
import { SEARCHING } from './integration.js';
import { shortestSegments, timesOf, type Course, type Series } from './series.js';
import { Shooting, type Shot } from './shooting.js';
import { joined, mapSystem, normalForm, sizeOf, valuesIn, type System } from './system.js';
import { drawTerms, polynomialTerms } from './terms.js';
import { balanced } from './units.js';
import { WeakForm } from './weak-form.js';

/** A suggested rate starts near its optimum. */
const TRIAL: StoppingRule = { iterations: 14, tolerance: 3e-4 };
/** The budget for fitting one system: about a tenth of a second, in the units of `meter`. */
const TRIAL_WORK = 1e8;
/** A fit is abandoned when it will not come within this factor of the error that it has to beat. */
const HOPELESS = 1.5;
/** Once only noise is left, no system can gain more χ² than this by chance, so a costlier one is not fitted. */
const MOST_CHANCE_GAIN = 30;
/** A constant within this share of a whole number is tried as that number. */
const NEAR_WHOLE = 0.2;
/** Rounding a constant may raise χ² by this much, which a true value does about once in a hundred times. */
const MAX_SNAP_CHI_SQUARE = 7;
/** The share of the budget in which the refiner of tables looks for forms that are no sum of the usual terms. */
const FORMS_SHARE = 0.3;
/** Its rates may be this much larger than the leader's. */
const FORMS_GROWTH = 8;
/** Each round draws another weak form, with this share of the terms that are not polynomial. Among many, look-alikes crowd out a plain law. */
const ROUNDS = [0, 1, 0, 0.3, 1, 0.3];
/** The refiner of tables is asked after this round, when the leader's path is likely to be good. */
const FORMS_ROUND = 1;

/** Backward elimination's share of the budget, and the most constants that it starts from. Look-alike terms get huge coefficients that cancel, so several ridges are tried. */
const ELIMINATION = { share: 0.3, constants: 60, ridges: [1e-4, 1e-2, 1, 100] };

/** Fits a system from its own constants. With no `goal` to reach, it is also tried by way of the shortest segments, whose fit gives better starts than smoothing does. */
export function shoot(system: System, series: Series, paths: Float64Array[], goal?: number): Shot | undefined {
  const from = (start: Pick<Shot, 'system' | 'paths'>, spans: Series['spans']): Shot | undefined =>
    new Shooting(start.system, { ...series, spans }, SEARCHING).descend(start.paths, { ...TRIAL, goal }, TRIAL_WORK);
  const direct = from({ system, paths }, series.spans);
  if (goal !== undefined) return direct;
  const nearer = from({ system, paths: series.columns }, shortestSegments(series));
  const shots = [direct, nearer && from(nearer, series.spans)].filter((shot) => shot !== undefined);
  return shots.length > 0 ? minBy(shots, ({ error }) => error) : undefined;
}

export class SystemRefiner {
  /** The best fit of each form that was tried, or null where it could not be integrated. */
  private readonly tried = new Map<string, Judged | null>();
  private end = Infinity;

  constructor(
    private readonly series: Series,
    private readonly evidence: Evidence,
    private readonly settings: Pick<EquationSettings, 'functions' | 'maxComplexity'>,
    private readonly random: Random,
    private readonly units?: TableUnits,
  ) {}

  /** Every system that was fitted on the way from the seeds, best first. */
  async run(seeds: System[], budget: number): Promise<Judged[]> {
    this.end = meter.work + budget;
    const known = [this.series.scales.map(() => literal(0)), ...seeds].flatMap((system) => this.attempt(system) ?? []);
    for (const seed of known.slice(1)) this.simplified(seed);
    for (let round = 0; round < ROUNDS.length && meter.work < this.end; round++) {
      const options = this.suggestions(ROUNDS[round], this.ranked()[0]);
      // A start of its own escapes a leader whose rates are wrong in ways that make up for each other.
      const fresh = this.attempt(options.map((rates) => rates[0] ?? literal(0)));
      if (round === 0) this.eliminate(2, options, ELIMINATION.share * budget);
      if (fresh) this.climb(fresh, options);
      this.climb(this.ranked()[0], options);
      if (round === FORMS_ROUND && !this.ranked()[0].isExplained)
        this.eliminate(3, options, ELIMINATION.share * budget);
      if (round === FORMS_ROUND) {
        const forms = await this.forms(this.ranked()[0], FORMS_SHARE * budget);
        this.climb(this.ranked()[0], forms);
      }
    }
    return this.ranked();
  }

  /** For each state, rates from a weak form that is drawn anew. */
  suggestions(share: number, leader?: Judged): Expression[][] {
    const { series, random } = this;
    const path = this.pathOf(leader);
    const own = leader?.system.flatMap(termsOf).map((term) => splitCoefficient(term)[1]) ?? [];
    const drawn = drawTerms(path.smoothed.slice(0, series.states), share, this.settings.functions, random);
    const form = new WeakForm(series, path, [...drawn, ...normalForm(own)]);
    return series.scales.map((_, state) => form.ratesOf(state, random));
  }

  /** Climbs from what is left of a polynomial of this degree. */
  private eliminate(degree: number, options: Expression[][], budget: number): void {
    const { series, random } = this;
    const terms = polynomialTerms(series.states, degree);
    if (series.states * terms.length > ELIMINATION.constants) return;
    const form = new WeakForm(series, this.pathOf(this.ranked()[0]), terms);
    const starts = ELIMINATION.ridges.map((ridge) => series.scales.map((_, i) => form.fullRateOf(i, random, ridge)));
    const rest = eliminateTerms(starts, series, Math.min(budget, this.end - meter.work));
    if (!rest) return;
    const whole = this.attempt(rest);
    if (whole) this.climb(whole, options);
    this.climb(
      this.ranked()[0],
      rest.map((rate) => [rate]),
    );
  }

  private ranked(): Judged[] {
    return [...this.tried.values()].filter((one) => one !== null).sort((a, b) => a.cost - b.cost);
  }

  /** A system that leaves only noise is a better smoother than any window, whether or not its form is right. */
  private pathOf(leader?: Judged): Course {
    const { series } = this;
    if (!leader?.isExplained) return series;
    const smoothed = series.smoothed.map((values, i) => leader.paths[i] ?? values);
    const rates = leader.system.map((rate) => valuesOf(rate, smoothed, timesOf(series).length));
    return { ...series, smoothed, slopes: series.slopes.map((values, i) => rates[i] ?? values) };
  }

  /** For each state, the front of an ordinary search for its slope along the path. */
  private async forms(leader: Judged, budget: number): Promise<Expression[][]> {
    const { series, random } = this;
    const { smoothed, slopes } = this.pathOf(leader);
    const inputs = smoothed.slice(0, series.states).map((values, index) => ({ name: `x${index}`, values }));
    const forms: Expression[][] = [];
    for (const [state, rate] of leader.system.entries()) {
      const values = slopes[state];
      if (values.every((value) => value === values[0]) || !values.every(Number.isFinite)) {
        forms.push([]);
        continue;
      }
      const maxComplexity = Math.min(this.settings.maxComplexity, complexityOf(rate) + FORMS_GROWTH);
      const settings = equationSettings.parse({ ...this.settings, maxComplexity, holdOut: 0, error: 'absolute' });
      const seed = random.int(2 ** 30);
      const table = new EquationProblem(
        { inputs, target: { name: 'rate', values } },
        settings,
        seed,
        budget / series.states,
      );
      const found = await table.refine({ pool: [], fresh: 0, generation: 0, island: 0, seed: [seed] });
      forms.push(found.map(({ solution }) => solution).sort((a, b) => complexityOf(a) - complexityOf(b)));
    }
    return forms;
  }

  /** Swaps one rate at a time for one of its options, while that lowers the cost. */
  private climb(start: Judged, options: Expression[][]): void {
    let best = this.simplified(start);
    for (let before: Judged | undefined; best !== before;) {
      before = best;
      for (const state of this.random.shuffled([...options.keys()])) {
        for (const rate of options[state]) {
          if (meter.work > this.end) return;
          const trial = this.attempt(best.system.with(state, rate), best);
          if (trial && trial.cost < best.cost) best = this.simplified(trial);
        }
      }
    }
  }

  /** Sets constants to zero or to whole numbers, while the data agree. */
  private simplified(start: Judged): Judged {
    const setTo = (slot: number, value: number): Judged | undefined =>
      this.attempt(
        mapSystem(start.system, (node, at) => (at === slot ? literal(value) : node)),
        start,
        value === 0 ? Infinity : start.surprise * Math.exp(MAX_SNAP_CHI_SQUARE / this.evidence.count),
      );
    const trials = valuesIn(start.system).flatMap((value, slot) => {
      if (meter.work > this.end) return [];
      const whole = Math.round(value);
      const isNear = whole !== 0 && Math.abs(whole) < 2 && Math.abs(value - whole) < NEAR_WHOLE;
      return [setTo(slot, 0) ?? [], (isNear && setTo(slot, whole)) || []].flat();
    });
    const best = minBy([start, ...trials], ({ cost }) => cost);
    return best === start ? start : this.simplified(best);
  }

  private attempt(given: System, rival?: Judged, mostSurprise = Infinity): Judged | undefined {
    const { series, evidence } = this;
    const system = balanced(normalForm(given), this.units);
    const key = shapeOf(joined(system));
    if (this.tried.has(key)) return this.tried.get(key) ?? undefined;
    if (/NaN|Infinity/.test(key) || sizeOf(system) > this.settings.maxComplexity || !evidence.affords(system))
      return undefined;
    const luckiest = (rival?.surprise ?? 0) * Math.exp(-MOST_CHANCE_GAIN / evidence.count);
    if (rival?.isExplained && evidence.costOf(system, luckiest) > rival.cost) return undefined;
    const paths = rival?.isExplained ? rival.paths : series.smoothed;
    const shot = shoot(system, series, paths, rival && HOPELESS * rival.error);
    const judged = shot && evidence.judge(shot);
    if (judged && judged.surprise > mostSurprise) return undefined;
    this.tried.set(key, judged ?? null);
    return judged;
  }
}
