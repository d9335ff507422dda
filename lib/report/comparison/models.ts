// `evolve` and `score` runs side by side: a table of tasks by models, and mean curves over the tasks.
import type { Copies } from '../../ero/outcome.js';
import { scoresOf, type Judged } from '../../ero/scores.js';
import { mean } from '../../statistics.js';
import type { Store } from '../../store/store.js';
import { answersOf, byTask, copiesByTask, scoreTitle, type Evolution } from '../ero/answers.js';
import { bestSoFar } from '../ero/convergence.js';
import type { Scoring } from '../ero/score.js';
import { chart, GENERATIONS, type Colour, type Mark } from '../parts/chart.js';
import { groupBy } from '../parts/lists.js';
import { clip, type Content } from '../parts/markup.js';
import { counted, decimal, lastPart, listed, sentences } from '../parts/words.js';
import { byRow, leaderOf, matrix, meanCurve, meanOf, rowsOf } from './matrix.js';
import type { Column, Curve, Finding, Results } from './matrix.js';
import { methodsOf, type Entrant, type Method } from './methods.js';

/** One model's replies. */
interface Sheet {
  replies: Judged[];
  /** The run's own score, as `score` names it. */
  score: string;
  isTraining: boolean;
}

interface EvolveEntrant extends Entrant {
  model: string;
  /** The hash of those that it was scored on. */
  examples: string;
  base: Sheet;
  best: Sheet;
  curve: Curve;
}

const PER_TASK = ['test', 'batch', 'maxTokens', 'validateEvery'];

export async function modelSections(store: Store, evolutions: Evolution[], scorings: Scoring[]): Promise<Finding[]> {
  const entrants: EvolveEntrant[] = [];
  const copies = new Map<string, Copies>();
  const noteCopies = (found: Map<string, Copies>): void => found.forEach((value, task) => copies.set(task, value));
  for (const evolution of evolutions) {
    const { run, result } = evolution;
    const { train, heldOut } = await answersOf(evolution);
    const answers = heldOut ?? train;
    if (!answers) continue;
    const sheet = (replies: Judged[]): Sheet => ({ replies, score: result.score, isTraining: !heldOut });
    // The table's copying columns are of ARC's test pairs.
    if (heldOut || result.selectedOnTest) noteCopies(await copiesByTask(store, answers.examples));
    entrants.push({
      name: run.name,
      task: JSON.stringify(run.plan.tasks.map(lastPart)),
      settings: { ...result.settings, score: result.fitness === 'score' ? result.score : undefined },
      model: result.model,
      examples: answers.examples.hash,
      base: sheet(answers.base),
      best: sheet(answers.best),
      curve: {
        values: bestSoFar(evolution, await run.summaries(result.generations.length)),
        isComplete: result.status === 'completed',
      },
    });
  }
  for (const { run } of scorings) noteCopies(await copiesByTask(store, run.plan.examples));

  const methods = methodsOf(entrants, PER_TASK);
  const scores = new Set([...evolutions, ...scorings].map(({ result }) => result.score));
  // Levenshtein is generous to a wrong answer, so exact match always stands beside it.
  if (scores.has('levenshtein')) scores.add('exact');
  return [...scores].flatMap((score) => {
    const evolved = methods.map((method) => evolvedColumn(method, score));
    const bases = baseColumns(entrants, score);
    const saved = scoreColumns(scorings, score);
    const copying = score === 'levenshtein' ? copyColumns(copies) : [];
    const columns = [...evolved, ...bases, ...saved, ...copying].filter(({ figures }) => figures.size > 0);
    if (columns.length === 0) return [];
    const measure = { title: 'Task', isLowerBetter: false, format: decimal };
    const title = scoreTitle(score).replace(/^./, (letter) => letter.toUpperCase());
    return {
      title: clip(title, 80),
      verdict: leaderOf(columns, measure, scoreTitle(score)),
      content: [
        matrix(columns, measure, { hasMean: true }),
        curves(
          methods.filter(({ runs }) => runs[0].best.score === score),
          score,
          saved,
          copying,
        ),
      ],
    };
  });
}

/** Every reply with an answer has both built-in scores, whichever the run went by. */
function figuresOf(sheets: Sheet[], score: string): Column['figures'] {
  const entries = sheets.flatMap(({ replies, isTraining, score: own }) => {
    const builtIn = score === 'exact' || score === 'levenshtein' ? replies.map((reply) => reply[score]) : [undefined];
    const values = own === score ? scoresOf(replies) : builtIn;
    if (builtIn.includes(undefined) && own !== score) return [];
    return [...byTask(replies, values)].map(([task, indices]): Results[0] => [
      task,
      { value: mean(indices.map((index) => values[index]!)), isTraining, items: indices.length },
    ]);
  });
  return byRow(entries);
}

function evolvedColumn({ name, detail, runs }: Method<EvolveEntrant>, score: string): Column {
  const sheets = runs.map(({ best }) => best);
  return { name, detail: ['evolved', detail].filter(Boolean).join(', '), figures: figuresOf(sheets, score) };
}

/** One for each model and way of asking it. Runs with the same examples count once. */
function baseColumns(entrants: EvolveEntrant[], score: string): Column[] {
  const asked = ({ model, settings: { system, arcPrompt, stop } }: EvolveEntrant): string =>
    JSON.stringify([model, system, arcPrompt, stop]);
  const groups = [...groupBy(entrants, asked).values()];
  return groups.map((runs) => ({
    name: lastPart(runs[0].model),
    detail:
      groups.length > 1
        ? `base of ${listed(
            runs.map(({ name }) => name),
            2,
          )}`
        : 'base',
    figures: figuresOf(
      [...new Map(runs.map(({ examples, base }) => [`${examples} ${base.isTraining}`, base])).values()],
      score,
    ),
  }));
}

/** Scores of one model under the same settings share a column, such as one for each task. */
function scoreColumns(scorings: Scoring[], score: string): Column[] {
  const entrants = scorings.map(({ run, result }) => ({
    name: run.name,
    task: JSON.stringify(run.plan.tasks.map(lastPart)),
    settings: { model: result.model, ...run.plan.settings, llm: undefined, score: undefined },
    sheet: { replies: result.items, score: result.score, isTraining: Boolean(result.seen) },
  }));
  return methodsOf(entrants, []).map(({ name, runs }) => ({
    name: lastPart(runs[0].settings.model),
    detail: `saved as ${name}`,
    figures: figuresOf(
      runs.map(({ sheet }) => sheet),
      score,
    ),
  }));
}

function copyColumns(copies: Map<string, Copies>): Column[] {
  const column = (name: string, kind: keyof Copies): Column => ({
    name,
    figures: new Map([...copies].map(([task, scores]) => [task, [{ value: scores[kind], isTraining: false }]])),
  });
  return [column('Copying the input', 'input'), column('Copying a demonstration', 'demonstration')];
}

/** One chart for each set of tasks, since a mean over other tasks is another thing. */
function curves(methods: Method<EvolveEntrant>[], score: string, saved: Column[], copying: Column[]): Content {
  const tasksOf = (method: Method<EvolveEntrant>): string[] => rowsOf([evolvedColumn(method, score)]).sort();
  return [...groupBy(methods, (method) => JSON.stringify(tasksOf(method))).values()].map((group) => {
    const tasks = tasksOf(group[0]);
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
      const heldOut = meanOf(evolvedColumn(method, score), tasks);
      const all = method.runs.map(({ curve }) => curve);
      const end = Math.max(...all.map(({ values }) => values.length - 1));
      if (!heldOut || heldOut.isTraining) return meanCurve(all, method.name, colour);
      const label = `${method.name}, held out, ${decimal(heldOut.value)}`;
      return [...meanCurve(all, method.name, colour), { kind: 'discs', points: [[end, heldOut.value]], colour, label }];
    });
    return chart({
      title: `Convergence on ${tasks.length > 1 ? counted(tasks.length, 'task') : tasks[0]}`,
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
