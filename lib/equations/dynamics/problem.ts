// The search for a system of differential equations, as CoEvo sees it.
import type {
  Evaluation,
  Parsed,
  Problem,
  ProblemDescription,
  Refined,
  RefineRequest,
  Scored,
} from '../../coevo/problem.js';
import { Random, type SeedPath } from '../../random.js';
import { mean } from '../../statistics.js';
import { errorsOf } from '../numerics/rows.js';
import { sizeClass } from '../pick/cost.js';
import type { EquationSettings } from '../settings.js';
import { forbiddenFunction, literal, shapeOf } from '../syntax/expression.js';
import type { Variable } from '../syntax/names.js';
import type { TableUnits } from '../units/unit.js';
import { Evidence, type Judged } from './evidence.js';
import { matchSlopes } from './fit.js';
import { describeTask, feedbackOn } from './prompt.js';
import { shoot, SystemRefiner } from './refiner.js';
import { sampleOf, seriesOf, type Series, type Trajectories } from './series.js';
import { joined, normalForm, parseRates, sizeOf, systemText, valuesIn, withNames, type System } from './system.js';
import { balanced } from './units.js';

export type SystemSettings = Pick<EquationSettings, 'about' | 'functions' | 'maxComplexity' | 'guesses'>;

/** The budget for one call of the refiner: about three seconds, in the units of `meter`. */
const REFINE_WORK = 3e9;
/** The budget for a start for one proposal's constants: about 60 ms. */
const EVALUATE_WORK = 6e7;
/** How many of the best systems a call of the refiner starts from, and hands back besides the best of each size. */
const LEADERS = { taken: 2, given: 6 };

export class SystemProblem implements Problem<System> {
  /** Every row that is not held out. */
  readonly series: Series;
  readonly sample: Series;
  readonly evidence: Evidence;
  private firstGuess?: System;

  /** `columns` name the states, then the time. */
  constructor(
    training: Trajectories,
    readonly columns: Variable[],
    readonly settings: SystemSettings,
    readonly units?: TableUnits,
    private readonly refineWork: number = REFINE_WORK,
  ) {
    this.series = seriesOf(training);
    this.sample = sampleOf(this.series);
    this.evidence = new Evidence(this.sample);
  }

  describe(): ProblemDescription {
    return describeTask(this.sample, this.columns, this.settings, this.units);
  }

  /** A rate that the code leaves out is taken from the weak form, so that a guess or a small model can give just one. */
  parse(code: string): Parsed<System> {
    const parsed = parseRates(code, this.columns);
    if (!parsed.ok) return parsed;
    const guessed = (state: number): System[number] =>
      (this.firstGuess ??= this.refiner(['first guess'])
        .suggestions(1)
        .map((rates) => rates[0] ?? literal(0)))[state];
    const rates = this.sample.scales.map((_, state) => parsed.solution.get(state) ?? guessed(state));
    const solution = balanced(normalForm(rates), this.units);
    const reason = this.reasonToRefuse(solution);
    return reason ? { ok: false, reason } : { ok: true, solution };
  }

  identify(solution: System): string {
    return `${shapeOf(joined(solution))} ${valuesIn(solution).map((value) => value.toPrecision(3))}`;
  }

  async evaluate(solution: System, seed: SeedPath): Promise<Evaluation<System>> {
    const { sample } = this;
    const shot = shoot(matchSlopes(solution, sample, new Random(...seed), EVALUATE_WORK), sample, sample.smoothed);
    if (shot) return { ok: true, ...this.scored(this.evidence.judge(shot)) };
    return {
      ok: false,
      reason:
        'It cannot be integrated along the data: it blows up, is undefined, or moves far faster than the rows are sampled. Look at its divisions, roots, logarithms and high powers.',
    };
  }

  async refine({ pool, fresh, seed }: RefineRequest<System>): Promise<Refined<System>[]> {
    const starts = [...pool.keys()].filter((index) => index < LEADERS.taken || index >= pool.length - fresh);
    const found = await this.refiner(seed).run(
      starts.map((index) => pool[index].solution),
      this.refineWork,
    );
    const sizes = found.map(({ system }) => sizeClass(sizeOf(system)));
    return found
      .filter((_, index) => index < LEADERS.given || sizes.indexOf(sizes[index]) === index)
      .map((judged) => ({ ...this.scored(judged), parents: starts.slice(0, 1) }));
  }

  private refiner(seed: SeedPath): SystemRefiner {
    return new SystemRefiner(this.sample, this.evidence, this.settings, new Random(...seed), this.units);
  }

  private reasonToRefuse(system: System): string | undefined {
    const { functions, maxComplexity } = this.settings;
    if (/NaN|Infinity/.test(this.identify(system))) return 'It divides by zero, or has a number that is undefined.';
    const forbidden = forbiddenFunction(joined(system), functions);
    if (forbidden) return `It uses ${forbidden}, and may use only: ${functions.join(', ') || 'arithmetic'}.`;
    if (sizeOf(system) > maxComplexity)
      return `Its rates' size is ${sizeOf(system)}, and may be at most ${maxComplexity}.`;
    return this.evidence.affords(system) ? undefined : 'It has too many constants for so few rows.';
  }

  private scored({ system, paths, cost, isExplained }: Judged): Scored<System> {
    const errors = paths.map((path, state) => errorsOf(path, this.sample.columns[state]).nmse);
    const complexity = sizeOf(system);
    return {
      solution: system,
      score: -cost,
      code: systemText(withNames(system, this.columns), this.columns),
      feedback: feedbackOn(system, this.columns, errors, isExplained),
      metrics: { nmse: mean(errors), complexity, explained: Number(isExplained) },
      niche: `size ${sizeClass(complexity)}`,
    };
  }
}
