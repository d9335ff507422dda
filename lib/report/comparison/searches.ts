// Runs of CoEvo side by side, whatever their problem: a table of problems by methods, and mean curves for each problem.
import type { RunSummary } from '../../coevo/run/records.js';
import type { Search } from '../coevo/lens.js';
import { VALID_SHARE } from '../coevo/samples.js';
import { chart, charts, GENERATIONS, type Axis, type Mark } from '../parts/chart.js';
import { groupBy } from '../parts/lists.js';
import { clip, type Content } from '../parts/markup.js';
import { folded, note } from '../parts/page.js';
import { sentences } from '../parts/words.js';
import { standingsOf, verdictOn } from './contest.js';
import { meanCurve, type Curve } from './curves.js';
import { byRow, type Column, type Figure, type Measure } from './figures.js';
import { matrix, type Finding } from './matrix.js';
import { methodsOf, type Entrant } from './methods.js';

export interface SearchEntrant extends Entrant {
  search: Search;
  /** For each measure. */
  figures: Figure[][];
  /** Of what the search began with, if it had a solution then. */
  start?: Figure[];
  /** The leader's training figure after each number of generations, from 0. */
  best: number[];
}

export interface Family {
  title: string;
  /** The first measure, as a sentence names it. */
  figure: string;
  measures: Measure[];
  axis: Axis;
  /** The settings that a problem decides. */
  perTask: string[];
  /** What each run found. */
  solutions?: Content;
}

/** Each has a chart of its own, and more would swell the page. */
const MOST_PROBLEMS = 24;

export async function searchSections(entrants: SearchEntrant[], family: Family): Promise<Finding[]> {
  if (entrants.length === 0) return [];
  const methods = methodsOf(entrants, family.perTask);
  const problems = [...groupBy(entrants, ({ task }) => task).values()].map(([first]) => first);
  // Two tables can have one name, such as the train.csv of two folders.
  const labelOf = ({ task }: SearchEntrant): string => {
    const first = problems.find((problem) => problem.task === task)!;
    const isShared = problems.some((other) => other !== first && other.label === first.label);
    return `${clip(first.label, 40)}${isShared ? ` (${first.name})` : ''}`;
  };
  const figuresOf = (runs: SearchEntrant[], results: (run: SearchEntrant) => Figure[]): Column['figures'] =>
    byRow(runs.flatMap((run) => results(run).map((one) => ({ ...one, label: `${labelOf(run)}, ${one.label}` }))));
  const start = { name: 'The start', isReference: true, figures: figuresOf(entrants, (run) => run.start ?? []) };
  const columns = family.measures.map((_, index): Column[] => [
    ...methods.map(({ name, detail, runs }) => ({
      name,
      detail,
      figures: figuresOf(runs, (run) => run.figures[index]),
    })),
    ...(start.figures.size > 0 ? [start] : []),
  ]);
  const standings = family.measures.map((measure, index) => standingsOf(columns[index], measure));
  const [first, ...others] = standings.map(matrix);
  const tables = [
    first,
    others.map((table, index) => folded(`The same, by ${family.measures[index + 1].title}`, table)),
  ];
  const verdict = verdictOn(standings[0], entrants, family.figure);

  const drawn = [];
  for (const problem of problems.slice(0, MOST_PROBLEMS)) {
    const [best, valid]: Mark[][] = [[], []];
    for (const [colour, { name, runs: all }] of methods.entries()) {
      const runs = all.filter(({ task }) => task === problem.task);
      if (runs.length === 0) continue;
      const curves = runs.map((run) => curveOf(run, run.best));
      best.push(...meanCurve(curves, name, colour, { isLog: family.axis.scale === 'log' }));
      if (!runs[0].search.result.model) continue;
      const shares: Curve[] = [];
      for (const run of runs) shares.push(curveOf(run, await validShares(run.search)));
      valid.push(...meanCurve(shares, name, colour));
    }
    drawn.push(
      chart({ title: `Convergence on ${labelOf(problem)}`, x: GENERATIONS, y: family.axis, marks: best }),
      chart({ title: `Valid proposals on ${labelOf(problem)}`, x: GENERATIONS, y: VALID_SHARE, marks: valid }),
    );
  }
  const curvesNote = sentences(
    "Each curve is the mean of a method's runs, within their range, on data that selection saw.",
    family.axis.scale === 'log' && 'For errors the mean is geometric.',
    problems.length > MOST_PROBLEMS && `The first ${MOST_PROBLEMS} problems are drawn.`,
  );
  return [{ title: family.title, verdict, content: [tables, family.solutions, charts(drawn), note(curvesNote)] }];
}

function curveOf({ search }: SearchEntrant, values: number[]): Curve {
  return { values, isComplete: search.result.status === 'completed' };
}

async function validShares({ run, result }: Search): Promise<number[]> {
  const summaries = await run.summaries<RunSummary>(result.generations.length);
  return [NaN, ...summaries.map(({ totals }) => totals.valid / totals.proposals)];
}
