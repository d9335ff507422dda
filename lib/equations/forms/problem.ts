// The search for what fills a form's holes, or for one equation that suits several groups, as CoEvo sees it.
import type {
  Evaluation,
  Parsed,
  Problem,
  ProblemDescription,
  Refined,
  RefineRequest,
  Scored,
} from '../../coevo/problem.js';
import { InputError } from '../../errors.js';
import { Random, type SeedPath } from '../../random.js';
import { minBy } from '../../statistics.js';
import { splitTable, type Dataset } from '../dataset.js';
import { ResidualCheck, whyUndefined, whyWild } from '../feedback.js';
import { readFormula } from '../fitting/fit.js';
import { groupsOf, memberOf, type Grouped } from '../fitting/grouped.js';
import { sharedSlots } from '../fitting/groups.js';
import { constantNames } from '../fitting/model.js';
import { errorsOf, joinRows, normalized, selectRows, type Measurements, type Rows } from '../numerics/rows.js';
import { valuesOf } from '../numerics/tape.js';
import { MAX_CONSTANTS_PER_ROW, sizeClass } from '../pick/cost.js';
import { Levels } from '../pick/levels.js';
import { PoleCheck, type Tameness } from '../pick/poles.js';
import { codeOf, describeFront, describeTask, feedbackOn } from '../prompt.js';
import { polesIn } from '../refiner/subproblem.js';
import type { EquationSettings } from '../settings.js';
import {
  complexityOf,
  constant,
  forbiddenFunction,
  mapLeaves,
  shapeOf,
  withValues,
  type Expression,
} from '../syntax/expression.js';
import { parseEquation } from '../syntax/parser.js';
import { anonymize, simplify } from '../syntax/simplification.js';
import { refill, standIn, tidied } from './filling.js';
import { Fitter, type Filled } from './fitter.js';
import { openForm, readForm, type Form } from './form.js';

/** A step refits the whole form many times, so it has fewer rows than the pick. */
const SEARCH_ROWS = 2400;
/** A group with fewer rows shows no shape. */
const MIN_ROWS_PER_GROUP = 3;
/** One call of the refiner makes so many searches of a hole, each with this budget in the units of `meter`. */
const STEPS = 8;
const STEP_WORK = 1.5e8;
/** The share of rounds that start from nothing. The rest go on from a good equation. */
const FRESH_SHARE = 0.35;
/** How many of a step's best finds are tidied, which takes several fits for each constant. */
const TIDIED = 2;

export class FormProblem implements Problem<Filled> {
  readonly dataset: Dataset;
  readonly levels: Levels;
  readonly poles: Tameness;
  readonly fitter: Fitter;
  private readonly form: Form;
  private readonly rows: Rows;
  private readonly checks: PoleCheck[];
  private readonly residuals: ResidualCheck;

  constructor(
    data: Measurements,
    readonly settings: EquationSettings,
    seed: number,
    private readonly stepWork: number = STEP_WORK,
  ) {
    const { variables, scoring, seen, groups } = (this.dataset = splitTable(data, settings, seed));
    this.levels = new Levels(scoring);
    this.form = settings.form === undefined ? openForm(variables) : readForm(settings.form, variables);
    const guessed = settings.guesses.flatMap((guess) => constantNames(readFormula(guess, variables)));
    const named = [...new Set([...this.form.names, ...guessed])];
    if (settings.shared?.length && named.length === 0) {
      throw new InputError(
        "--shared needs constants that have names. Name them in a form, as in --form 'a*exp(-k*t) + f(x)' --shared k, or in a --guess.",
      );
    }
    const shared = sharedSlots(settings.shared ?? [], named).map((slot) => named[slot]);
    this.dataset.constantNames = [...new Set([...this.form.names, ...shared])];

    if (groups && seen.count < MIN_ROWS_PER_GROUP * groups.labels.length) {
      throw new InputError(
        `"${groups.name}" has ${groups.labels.length} groups in ${data.target.values.length} rows, too few in each to show a shape. Leave out --by to use it as an input.`,
      );
    }
    // The rows are already shuffled.
    this.rows = groups ? scoring : normalized(selectRows(scoring, [...scoring.target.keys()].slice(0, SEARCH_ROWS)));
    const parts = groupsOf(this.rows).map(({ rows }) => rows);
    this.fitter = new Fitter(this.form, parts, shared);
    this.checks = groups ? parts.map((rows) => polesIn(rows, this.rows)) : [new PoleCheck(this.dataset, this.levels)];
    const inEachGroup = (test: keyof Tameness) => (equation: Grouped) =>
      this.checks.every((check, at) => check[test](memberOf(equation, groups?.sampled[at] ?? 0)));
    this.poles = { passes: inEachGroup('passes'), passesEveryRow: inEachGroup('passesEveryRow') };
    this.residuals = new ResidualCheck(this.rows, variables);
    if (settings.form !== undefined) this.checkForm(seed);
  }

  describe(): ProblemDescription {
    return describeTask(this.dataset, this.settings, this.form.holes);
  }

  survey(members: Scored<Filled>[]): string | undefined {
    return describeFront(members, this.dataset.variables, this.settings);
  }

  /** With several holes, the code defines a function for each. One that it leaves out is a constant. */
  parse(code: string): Parsed<Filled> {
    const { holes } = this.form;
    const definitions = code.split(/^(?=def\s)/m);
    const texts = holes.map(({ name }) =>
      holes.length === 1 ? code : definitions.find((text) => /^def\s+(\w+)/.exec(text)?.[1] === name),
    );
    if (texts.every((text) => text === undefined))
      return { ok: false, reason: `It must define the functions ${holes.map(({ name }) => name).join(', ')}.` };
    const fills: Expression[] = [];
    for (const [hole, text] of texts.entries()) {
      const parsed = text === undefined ? undefined : parseEquation(text, holes[hole].variables);
      if (parsed && !parsed.ok) return parsed;
      const fill = parsed?.solution ?? constant(1);
      const sharesOwn = constantNames(fill).some((name) => this.fitter.sharedInFills.includes(name));
      fills.push(sharesOwn ? fill : simplify(anonymize(fill)));
    }
    const solution = { ...this.fitter.equationOf({ fills, given: new Map() }), fills, values: [], error: 1 };
    const reason = this.reasonToRefuse(solution);
    return reason ? { ok: false, reason } : { ok: true, solution };
  }

  identify(solution: Filled): string {
    return `${shapeOf(solution)} ${solution.error.toPrecision(4)}`;
  }

  async evaluate({ fills }: Filled, seed: SeedPath): Promise<Evaluation<Filled>> {
    const filled = this.fitter.fit([{ fills, given: new Map() }], new Random(...seed), true);
    const reason = this.faultIn(filled);
    return reason ? { ok: false, reason } : { ok: true, ...this.scored(filled) };
  }

  async refine({ pool, fresh, seed }: RefineRequest<Filled>): Promise<Refined<Filled>[]> {
    const { fitter, form, settings } = this;
    const random = new Random(...seed);
    const known = pool.map(({ solution }, index) => ({ filled: solution, parents: [index] }));
    const byCost = (a: { filled: Filled }, b: { filled: Filled }): number =>
      fitter.costOf(a.filled) - fitter.costOf(b.filled);
    const proposals = known
      .slice(known.length - fresh)
      .sort(byCost)
      .slice(0, STEPS / 2);
    const found = proposals.map(({ filled, parents }) => ({ filled: tidied(fitter, filled), parents }));
    for (let steps = 0; steps < STEPS; steps += form.uses.length) {
      const ranked = [...known, ...found].sort(byCost);
      const isFresh = ranked.length === 0 || random.next() < FRESH_SHARE;
      const start =
        proposals.shift() ?? (isFresh ? undefined : ranked[random.int(1 + random.int(Math.min(4, ranked.length)))]);
      let at = start?.filled ?? standIn(fitter, random);
      for (const use of random.indices(form.uses.length)) {
        const finds = refill(fitter, at, use, start !== undefined, settings, random, this.stepWork)
          .filter((filled) => !this.faultIn(filled))
          .sort((a, b) => fitter.costOf(a) - fitter.costOf(b));
        finds.unshift(...finds.splice(0, TIDIED).map((filled) => tidied(fitter, filled)));
        const usable = finds.filter((filled) => !this.reasonToRefuse(filled) && !this.faultIn(filled));
        found.push(...usable.map((filled) => ({ filled, parents: start?.parents ?? [] })));
        if (finds.length > 0) at = minBy(finds, (filled) => fitter.costOf(filled));
      }
    }
    // The best of each size comes last, and so stays.
    const front = new Map(
      found
        .sort(byCost)
        .reverse()
        .map((entry) => [sizeClass(complexityOf(entry.filled)), entry]),
    );
    return [...front.values()].map(({ filled, parents }) => ({ ...this.scored(filled), parents }));
  }

  isExact({ solution, metrics }: Pick<Scored<Expression>, 'solution' | 'metrics'>): boolean {
    return this.fitter.isExact(solution, metrics.error);
  }

  /** The form with nothing in its holes comes last. Where the user named no constant, none keeps a name. */
  candidatesOf(solutions: Filled[]): Grouped[] {
    const { groups, constantNames } = this.dataset;
    return [...solutions, this.emptyForm(new Random('empty'))].map((filled) => {
      const form = constantNames!.length > 0 ? mapLeaves(filled, (leaf) => leaf) : anonymize(filled);
      return groups ? { ...form, groups: this.fitter.grouped(filled, groups.sampled).groups } : form;
    });
  }

  private emptyForm(random: Random): Filled {
    return this.fitter.fit([{ fills: this.form.holes.map(() => constant(1)), given: new Map() }], random, true);
  }

  /** A form that fails with the simplest fills would leave the search without a word. */
  private checkForm(seed: number): void {
    const least = this.emptyForm(new Random(seed, 'form'));
    const reason = this.reasonToRefuse(least) ?? (least.error < Infinity ? undefined : this.faultIn(least));
    if (reason) throw new InputError(`The form "${this.settings.form!.slice(0, 200)}" cannot be used. ${reason}`);
  }

  private reasonToRefuse(filled: Filled): string | undefined {
    const { functions, maxComplexity } = this.settings;
    const { rows } = this.fitter.cost;
    const forbidden = filled.fills.map((fill) => forbiddenFunction(fill, functions)).find(Boolean);
    if (forbidden) return `It uses ${forbidden}. The allowed functions are: ${functions.join(', ') || 'none'}.`;
    if (/NaN|Infinity/.test(shapeOf(filled))) return 'It divides by zero, or has a number that is too large.';
    if (complexityOf(filled) > maxComplexity)
      return `The whole equation's complexity is ${complexityOf(filled)}, and may be at most ${maxComplexity}.`;
    const constants = this.fitter.constantsIn(filled);
    if (constants > MAX_CONSTANTS_PER_ROW * rows)
      return `It fits ${constants} constants in all, too many for ${rows} rows.`;
    return undefined;
  }

  private faultIn(filled: Filled): string | undefined {
    const { variables } = this.dataset;
    const equations = filled.values.map((values) => withValues(filled, values));
    if (!(filled.error < Infinity)) return whyUndefined(filled, this.rows, variables);
    const wild = equations.findIndex((equation, at) => !this.checks[at].passes(equation));
    return wild < 0 ? undefined : whyWild(equations[wild], this.fitter.groups[wild], variables);
  }

  private scored(filled: Filled): Scored<Filled> {
    const { fitter, form } = this;
    const { error, fills } = filled;
    const { target: predicted } = joinRows(
      fitter.groups.map((rows, at) => ({
        ...rows,
        target: valuesOf(withValues(filled, filled.values[at]), rows.inputs, rows.count),
      })),
    );
    const complexity = complexityOf(filled);
    const [first] = fitter.membersOf(filled);
    const remarks = [
      form.names.length > 0 &&
        `The form's constants: ${[...first.given].map(([name, value]) => `${name} = ${value.toPrecision(4)}`).join(', ')}.`,
      this.dataset.groups && "These values are one group's.",
      error > fitter.cost.floor && this.residuals.describe(predicted),
    ];
    return {
      solution: filled,
      code: fills.map((fill, hole) => codeOf(fill, form.holes[hole].variables, form.holes[hole].name)).join('\n\n'),
      feedback: feedbackOn(first.fills, error, complexity, remarks.filter(Boolean).join('\n')),
      metrics: { error, ...errorsOf(predicted, this.rows.target), complexity },
      score: -fitter.costOf(filled),
      niche: `size ${sizeClass(complexity)}`,
    };
  }
}
