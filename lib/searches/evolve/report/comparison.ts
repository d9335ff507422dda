// `evolve` and `score` runs side by side: a table of tasks by models, and mean curves over the tasks.
import type { Example } from '../../../tasks/example.js';
import type { Copies } from '../outcome.js';
import type { EroSummary } from '../records.js';
import type { Judged } from '../../../tasks/scores/scores.js';
import { readList, type StoredList } from '../../../store/list.js';
import type { Run } from '../../../store/run.js';
import type { Store } from '../../../store/store.js';
import { shownSettings } from '../status.js';
import { alternativesFinding } from './alternatives.js';
import { answersOf, scoreTitle, type Evolution } from './answers.js';
import { bestSoFar } from './convergence.js';
import type { Scoring } from '../../score/report.js';
import { chart, GENERATIONS, type Colour, type Mark } from '../../../report/parts/chart.js';
import { groupBy } from '../../../report/parts/lists.js';
import { clip, type Content } from '../../../report/parts/markup.js';
import { counted, decimal, lastPart, listed, sentences } from '../../../report/parts/words.js';
import { standingsOf, verdictOn } from '../../../report/comparison/contest.js';
import { meanCurve, type Curve } from '../../../report/comparison/curves.js';
import { exampleKey, figuresOf, isBuiltIn, isClear, type Score, type Sheet } from './examples.js';
import { byRow, contentKey, meanOf, rowsOf, type Column, type Measure } from '../../../report/comparison/figures.js';
import { matrix, type Finding } from '../../../report/comparison/matrix.js';
import { methodsOf, type Entrant, type Method } from '../../../report/comparison/methods.js';

interface ModelRun extends Omit<Entrant, 'heldOut'> {
  model: string;
  sheet: Sheet;
}

interface EvolveRun extends ModelRun {
  /** Equal for runs whose base is the same model, asked in the same way. */
  asked: string;
  base: Sheet;
  curve: Curve;
}

/** With its figures by one score. */
type Scored<R> = R & Entrant & { figures: ReturnType<typeof figuresOf> };

/** Settings whose values follow from the task, so that they may differ within one method. */
const PER_TASK = ['test', 'batch', 'maxTokens', 'validateEvery'];
const MEASURE: Measure = { title: 'Task', isLowerBetter: false, hasMean: true, format: decimal, isClear };

export async function modelSections(store: Store, evolutions: Evolution[], scorings: Scoring[]): Promise<Finding[]> {
  const [evolved, saved]: [EvolveRun[], ModelRun[]] = [[], []];
  for (const evolution of evolutions) evolved.push(...(await evolveRunOf(store, evolution)));
  for (const scoring of scorings) saved.push(await scoreRunOf(store, scoring));
  const byScore = groupBy([...evolved, ...saved], ({ sheet }) => sheet.score.id);
  const scores = [...byScore.values()].map(([{ sheet }]) => sheet.score);
  // Levenshtein is generous to a wrong answer, so exact match always stands beside it.
  if (byScore.has('levenshtein') && !byScore.has('exact')) scores.push({ id: 'exact', name: 'exact' });
  const sections = scores.flatMap((score) => {
    const hasNamesake = scores.some((other) => other !== score && other.name === score.name);
    const name = hasNamesake ? `${score.name}, as ${byScore.get(score.id)![0].name} had it` : score.name;
    return sectionOn({ ...score, name }, evolved, saved);
  });
  return [...sections, ...alternativesFinding(evolutions)];
}

function sectionOn(score: Score, allEvolved: EvolveRun[], allSaved: ModelRun[]): Finding[] {
  const scored = <R extends ModelRun>(runs: R[]): Scored<R>[] =>
    runs.flatMap((run) => {
      const figures = figuresOf(run.sheet, score.id);
      const heldOut = run.sheet.isTraining ? [] : figures.map(({ row }) => row);
      return figures.length > 0 ? { ...run, figures, heldOut } : [];
    });
  const [evolved, scorings] = [scored(allEvolved), scored(allSaved)];
  const entrants = [...evolved, ...scorings];
  if (entrants.length === 0) return [];
  const methods = methodsOf(evolved, PER_TASK);
  const saved = scoreColumns(scorings);
  const copying = score.id === 'levenshtein' ? copyColumns(entrants) : [];
  const columns = [...methods.map(evolvedColumn), ...baseColumns(evolved, score), ...saved, ...copying];
  const standings = standingsOf(
    columns.filter(({ figures }) => figures.size > 0),
    MEASURE,
  );
  const title = scoreTitle(score.name);
  const driven = methods.filter(({ runs }) => runs[0].sheet.score.id === score.id);
  return [
    {
      title: clip(title[0].toUpperCase() + title.slice(1), 80),
      verdict: verdictOn(standings, entrants, title),
      content: [matrix(standings), curves(driven, score.name, saved, copying)],
    },
  ];
}

/** Where a run did not record what its user's score held, that score matches no other. */
function scoreOf(run: Run, name: string, id: string | undefined): Score {
  return { name, id: id ?? (isBuiltIn(name) ? name : run.header.id) };
}

/** Stands for the examples of these lists, however they were split. */
async function taskOf(store: Store, lists: StoredList[], system: string | undefined): Promise<string> {
  const keys = new Set<string>();
  for (const list of lists) {
    for (const example of await readList<Example>(store, list)) keys.add(exampleKey(example, system));
  }
  return contentKey([...keys].sort());
}

/** None until its base has been scored. */
async function evolveRunOf(store: Store, evolution: Evolution): Promise<EvolveRun[]> {
  const { run, result } = evolution;
  const { plan } = run;
  const { system, arcPrompt, stop, test } = plan.settings;
  const { train, heldOut } = await answersOf(evolution);
  const answers = heldOut ?? train;
  if (!answers) return [];
  const examples = await readList<Example>(store, answers.examples);
  const score = scoreOf(run, result.score, plan.scoreId ?? ('hash' in plan.score ? plan.score.hash : undefined));
  const sheet = (replies: Judged[]): Sheet => ({
    run: run.name,
    examples,
    replies,
    score,
    system,
    isTraining: !heldOut,
  });
  const own = [plan.examples.train, plan.examples.validation, ...(test.length > 0 ? [] : [plan.examples.heldOut])];
  const summaries = await run.summaries<EroSummary>(result.generations.length);
  return [
    {
      name: run.name,
      task: await taskOf(store, own, system),
      label: listed(plan.tasks.map(lastPart)),
      settings: { ...shownSettings(result), score: result.fitness === 'score' ? result.score : undefined },
      model: result.model,
      asked: contentKey([
        plan.model.hash,
        plan.adapter?.files,
        system,
        arcPrompt,
        stop,
        plan.settings.thinking === 'on',
      ]),
      base: { ...sheet(answers.base), rival: answers.best },
      sheet: { ...sheet(answers.best), rival: answers.base },
      curve: { values: bestSoFar(evolution, summaries), isComplete: result.status === 'completed' },
    },
  ];
}

async function scoreRunOf(store: Store, { run, result }: Scoring): Promise<ModelRun> {
  const { plan } = run;
  const { system }: { system?: string } = plan.settings;
  return {
    name: run.name,
    task: await taskOf(store, [plan.examples], system),
    label: listed(plan.tasks.map(lastPart)),
    settings: { model: result.model, ...plan.settings, llm: undefined, score: undefined },
    model: result.model,
    sheet: {
      run: run.name,
      examples: await readList<Example>(store, plan.examples),
      replies: result.items,
      score: scoreOf(run, result.score, plan.scoreId),
      system,
      isTraining: Boolean(result.seen),
    },
  };
}

function evolvedColumn({ name, detail, runs }: Method<Scored<EvolveRun>>): Column {
  const figures = byRow(runs.flatMap((run) => run.figures));
  return { name, detail: ['evolved', detail].filter(Boolean).join(', '), figures };
}

/** One for each model and way of asking it. */
function baseColumns(evolved: EvolveRun[], score: Score): Column[] {
  const groups = [...groupBy(evolved, ({ asked }) => asked).values()];
  return groups.map((runs) => {
    const names = runs.map(({ name }) => name);
    const figures = runs.flatMap(({ base }) => figuresOf(base, score.id));
    const distinct = new Map(figures.map((figure) => [[figure.row, figure.isTraining, figure.value].join(), figure]));
    return {
      name: lastPart(runs[0].model),
      detail: groups.length > 1 ? `base of ${listed(names, 2)}` : 'base',
      isReference: true,
      figures: byRow([...distinct.values()]),
    };
  });
}

/** Scores of one model under the same settings share a column, such as one for each task. */
function scoreColumns(scorings: Scored<ModelRun>[]): Column[] {
  // A score learns nothing from its task.
  const methods = methodsOf(
    scorings.map((run) => ({ ...run, task: '' })),
    [],
  );
  const models = methods.map(({ runs }) => lastPart(runs[0].model));
  return methods.map(({ name, detail, runs }, at) => ({
    ...(models.indexOf(models[at]) === models.lastIndexOf(models[at])
      ? { name: models[at], detail: `saved as ${name}` }
      : { name, detail: [models[at], detail].filter(Boolean).join(', ') }),
    figures: byRow(runs.flatMap((run) => run.figures)),
  }));
}

function copyColumns(entrants: Scored<ModelRun>[]): Column[] {
  const grids = new Map(entrants.flatMap(({ figures }) => figures).map((figure) => [figure.row, figure]));
  const column = (name: string, kind: keyof Copies): Column => ({
    name,
    isReference: true,
    figures: byRow(
      [...grids.values()].flatMap(({ row, label, run, copies }) =>
        copies ? { row, label, run, value: copies[kind], isTraining: false } : [],
      ),
    ),
  });
  return [column('Copying the input', 'input'), column('Copying a demonstration', 'demonstration')];
}

/** One chart for each set of rows, since a mean over other rows is another thing. */
function curves(methods: Method<Scored<EvolveRun>>[], score: string, saved: Column[], copying: Column[]): Content {
  const tasksOf = (method: Method<Scored<EvolveRun>>): string[] => rowsOf([evolvedColumn(method)]).sort();
  return [...groupBy(methods, (method) => JSON.stringify(tasksOf(method))).values()].map((group) => {
    const tasks = tasksOf(group[0]);
    const labels = [...new Set(group[0].runs.flatMap(({ figures }) => figures.map(({ label }) => label)))];
    const rule = (column: Column, colour: Colour): Mark | undefined => {
      const figure = meanOf(column, tasks);
      const label = `${column.name}, ${decimal(figure?.value)}${figure?.isTraining ? ' (training)' : ''}`;
      return figure && { kind: 'rule', y: figure.value, colour, label };
    };
    const rules = [
      ...saved.map((column, at) => rule(column, group.length + at)),
      ...copying.slice(1).map((column) => rule(column, 'grey')),
    ];
    const lines = group.flatMap((method, colour): Mark[] => {
      const heldOut = meanOf(evolvedColumn(method), tasks);
      const all = method.runs.map(({ curve }) => curve);
      const end = Math.max(...all.map(({ values }) => values.length - 1));
      if (!heldOut || heldOut.isTraining) return meanCurve(all, method.name, colour);
      const label = `${method.name}, held out, ${decimal(heldOut.value)}`;
      return [...meanCurve(all, method.name, colour), { kind: 'discs', points: [[end, heldOut.value]], colour, label }];
    });
    return chart({
      title: `Convergence on ${labels.length > 1 ? counted(labels.length, 'task') : labels[0]}`,
      x: GENERATIONS,
      y: { label: `Training ${scoreTitle(score)} of the best model so far` },
      marks: [...lines, ...rules],
      caption: sentences(
        'Curves are on the examples that selection saw.',
        group.some(({ runs }) => runs.length > 1) && 'Each is the mean of its runs, within their range.',
        rules.some(Boolean) &&
          "Dashed lines are the table's figures for these tasks, so compare them with a held-out disc.",
        rules.slice(0, saved.length).includes(undefined) && 'A saved score that lacks some of these tasks has no line.',
      ),
    });
  });
}
