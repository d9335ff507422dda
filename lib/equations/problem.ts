// The search for an equation, as CoEvo sees it.
import type {
  Evaluation,
  Parsed,
  Problem,
  ProblemDescription,
  Refined,
  RefineRequest,
  Scored,
} from '../coevo/problem.js';
import { InputError } from '../errors.js';
import { Random, type SeedPath } from '../random.js';
import { Cost, roundingError, sizeClass } from './pick/cost.js';
import { splitTable, type Dataset } from './dataset.js';
import {
  complexityOf,
  constantsOf,
  forbiddenFunction,
  shapeOf,
  usesInput,
  withValues,
  type Expression,
} from './syntax/expression.js';
import { readFormula } from './fitting/fit.js';
import { polish, type Fitted, type StoppingRule } from './fitting/least-squares.js';
import { interpolates, isUnlikeNeighbours, residualsOf } from './pick/evidence.js';
import { Levels } from './pick/levels.js';
import { parseEquation } from './syntax/parser.js';
import { PoleCheck } from './pick/poles.js';
import { ResidualCheck, whyUndefined, whyWild } from './feedback.js';
import { codeOf, describeFront, describeTask, feedbackOn } from './prompt.js';
import { leadsFrom } from './units/leads.js';
import { Refiner, type Candidate } from './refiner/refiner.js';
import { errorsOf, type Measurements } from './numerics/rows.js';
import type { EquationSettings } from './settings.js';
import { anonymize, simplify } from './syntax/simplification.js';
import { searchStarts } from './fitting/starts.js';
import { valuesOf } from './numerics/tape.js';

/** The budget for finding one proposal's constants: about 60 ms, in the units of `meter`. */
const EVALUATE_WORK = 6e7;
/** The best start is already near its optimum. */
const FROM_BEST_START: StoppingRule = { iterations: 30, tolerance: 1e-7 };
/** The paper's single start may be far from one. */
const FROM_ONES: StoppingRule = { iterations: 100, tolerance: 1e-7 };
/** The budget for one call of the refiner: about two seconds. */
const REFINE_WORK = 2e9;
/** An island restarts its exploring lineage from nothing this often. Until then, a niche keeps that lineage's best. */
const RESTART_GENERATIONS = 3;
/** At each restart, this share more is spent on the dimensionless groups. The rest of the search keeps its budget. */
const LEAD_SHARE = 0.5;
/** Only the best few leads are walked from, so that each gets enough of the budget. */
const LEADS_WALKED = 2;
/** A constant has an error of 1, so an error this large can only come from an overflow. */
const OVERFLOW = 1e100;
/** A longer equation may only imitate a law that is still to be found, and a larger error may hide a fast wave. */
const SETTLED = { complexity: 25, error: 0.1 };

export class EquationProblem implements Problem<Expression> {
  readonly dataset: Dataset;
  readonly levels: Levels;
  readonly poles: PoleCheck;
  private readonly cost: Cost;
  private readonly residuals: ResidualCheck;

  /** `seed` decides the split, so every worker of a run must give the same one. */
  constructor(
    data: Measurements,
    readonly settings: EquationSettings,
    seed: number,
    private readonly refineWork: number = REFINE_WORK,
  ) {
    this.dataset = splitTable(data, settings, seed);
    this.levels = new Levels(this.dataset.scoring);
    this.poles = new PoleCheck(this.dataset, this.levels);
    this.cost = new Cost(this.dataset.scoring.count, roundingError(this.dataset.scoring));
    this.residuals = new ResidualCheck(this.dataset.scoring, this.dataset.variables);
    for (const guess of settings.guesses) {
      const reason = this.reasonToRefuse(simplify(anonymize(readFormula(guess, this.dataset.variables))));
      if (reason) throw new InputError(`The guess "${guess}" cannot be used. ${reason}`);
    }
  }

  describe(): ProblemDescription {
    return describeTask(this.dataset, this.settings);
  }

  survey(members: Scored<Expression>[]): string | undefined {
    return describeFront(members, this.dataset.variables, this.settings);
  }

  parse(code: string): Parsed<Expression> {
    const parsed = parseEquation(code, this.dataset.variables);
    if (!parsed.ok) return parsed;
    const solution = simplify(anonymize(parsed.solution));
    const reason = this.reasonToRefuse(solution);
    return reason ? { ok: false, reason } : { ok: true, solution };
  }

  /** Fitted equations differ by their constants too, since one form can have several optima. */
  identify(solution: Expression): string {
    return `${shapeOf(solution)} ${constantsOf(solution)
      .map(({ value }) => value.toPrecision(4))
      .join()}`;
  }

  async evaluate(solution: Expression, seed: SeedPath): Promise<Evaluation<Expression>> {
    const { scoring, variables } = this.dataset;
    const isPaper = this.settings.fitting === 'paper';
    const start = isPaper
      ? withValues(
          solution,
          constantsOf(solution).map(() => 1),
        )
      : searchStarts(solution, scoring, new Random(...seed), EVALUATE_WORK);
    const fitted = polish(start, scoring, isPaper ? FROM_ONES : FROM_BEST_START);
    if (!(fitted.error < OVERFLOW)) return { ok: false, reason: whyUndefined(fitted.expression, scoring, variables) };
    if (!isPaper && !this.poles.passes(fitted.expression))
      return { ok: false, reason: whyWild(fitted.expression, scoring, variables) };
    return { ok: true, ...this.scored(this.levels.judge(fitted)) };
  }

  async refine({ pool, fresh, generation, island, seed }: RefineRequest<Expression>): Promise<Refined<Expression>[]> {
    const { functions, maxComplexity } = this.settings;
    const { levels, poles, cost } = this;
    const known = pool.map(({ solution, metrics }, index) =>
      levels.judge<Candidate>({ expression: solution, error: metrics.error, parents: [index] }),
    );
    const limits = { functions, levels, poles, cap: maxComplexity, cost, units: this.dataset.units };
    const leads = generation % RESTART_GENERATIONS === 0 ? this.leads(new Random(...seed, 'units')) : [];
    const refiner = new Refiner(this.dataset.scoring, limits, [...known, ...leads], new Random(...seed));
    const epoch = Math.floor(generation / RESTART_GENERATIONS);
    const niche = `line ${island}.${epoch}`;
    const proposals = known.slice(known.length - fresh).sort((a, b) => a.error - b.error);
    const lineage = refiner.run(
      [...leads.slice(0, LEADS_WALKED), ...proposals],
      known[pool.findIndex((entry) => entry.niche === niche)],
      this.refineWork,
    );

    const front = [...refiner.front.values()];
    const found = [...new Set([...front, ...refiner.leaders(), ...(lineage ? [lineage] : [])])];
    return found
      .filter((candidate) => !known.includes(candidate))
      .map((candidate) => ({
        ...this.scored(candidate),
        // A lineage that has reached the front goes on from there.
        ...(candidate === lineage &&
          !front.includes(lineage) && { niche, nicheUntil: (epoch + 1) * RESTART_GENERATIONS }),
        parents: candidate.parents,
      }));
  }

  /** Whether an equation leaves only rounding error, so that the search can stop. */
  isExact({ solution, metrics }: Pick<Scored<Expression>, 'solution' | 'metrics'>): boolean {
    return (
      this.cost.isExact({ expression: solution, error: metrics.error }) && !interpolates(solution, this.dataset.scoring)
    );
  }

  /** What the units suggest, best first. */
  private leads(random: Random): Candidate[] {
    const { units, scoring } = this.dataset;
    return (units ? leadsFrom(units, scoring, this.settings, random, LEAD_SHARE * this.refineWork) : [])
      .filter(
        ({ expression, error }) =>
          error < OVERFLOW && !this.reasonToRefuse(expression) && this.poles.isRobust(expression),
      )
      .map((fitted) => ({ ...this.levels.judge(fitted), parents: [] }))
      .sort((a, b) => this.cost.of(a) - this.cost.of(b));
  }

  /** Whether a short equation explains the target down to the noise, so that the search need not go on for long. */
  leavesOnlyNoise({ solution, metrics }: Pick<Scored<Expression>, 'solution' | 'metrics'>): boolean {
    const { scoring } = this.dataset;
    return (
      this.settings.fitting === 'full' &&
      metrics.complexity <= SETTLED.complexity &&
      metrics.error < SETTLED.error &&
      isUnlikeNeighbours(residualsOf(solution, scoring), scoring)
    );
  }

  private reasonToRefuse(expression: Expression): string | undefined {
    const { functions, maxComplexity } = this.settings;
    if (!usesInput(expression))
      return `It uses none of the inputs. They are: ${this.dataset.variables.inputs.map(({ identifier }) => identifier).join(', ')}.`;
    if (/NaN|Infinity/.test(this.identify(expression)))
      return 'It divides by zero, or has a number that is undefined or too large.';
    const forbidden = forbiddenFunction(expression, functions);
    if (forbidden)
      return `It uses ${forbidden}, which is not among the allowed functions: ${functions.join(', ') || 'none'}.`;
    const complexity = complexityOf(expression);
    if (complexity > maxComplexity)
      return `Its complexity is ${complexity}, and may be at most ${maxComplexity}. Drop its least useful terms.`;
    if (!this.cost.affords(expression))
      return `It has too many constants for ${this.cost.rows} rows. Use fewer than its ${constantsOf(expression).length}.`;
    return undefined;
  }

  private scored(fitted: Fitted): Scored<Expression> {
    const { expression, error } = fitted;
    const { scoring, variables } = this.dataset;
    const predicted = valuesOf(expression, scoring.inputs, scoring.count);
    const { mse, nmse } = errorsOf(predicted, scoring.target);
    const hasResiduals = this.settings.fitting === 'full' && error > this.cost.floor;
    const complexity = complexityOf(expression);
    return {
      solution: expression,
      code: codeOf(expression, variables),
      feedback: feedbackOn([expression], error, complexity, hasResiduals ? this.residuals.describe(predicted) : ''),
      metrics: { error, mse, nmse, complexity },
      ...(this.settings.fitting === 'paper'
        ? { score: -mse }
        : { score: -this.cost.of(fitted), niche: `size ${sizeClass(complexity)}` }),
    };
  }
}
