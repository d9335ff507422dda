// Who wins a comparison. Only held-out figures on the same data compete, and only a lead that is beyond chance wins.
import { clip } from '../parts/markup.js';
import { counted, listed, sentences } from '../parts/words.js';
import { cellOf, meanOf, rowsOf, type Cell, type Column, type Measure } from './figures.js';
import type { Entrant } from './methods.js';

/** One row of the table, with a place for each column. */
export interface Contest {
  cells: (Cell | undefined)[];
  /** The columns that compete. */
  rivals: number[];
  winner?: number;
}

export interface Standings {
  columns: Column[];
  measure: Measure;
  rows: Map<string, Contest>;
  /** Over so many rows. */
  mean?: Contest & { rows: number };
}

export function standingsOf(columns: Column[], measure: Measure): Standings {
  const contest = (cellIn: (column: Column) => Cell | undefined): Contest => {
    const cells = columns.map(cellIn);
    const rivals = [...cells.keys()].filter((at) => !columns[at].isReference && cells[at]?.isTraining === false);
    const wins = (at: number): boolean =>
      rivals.every((other) => other === at || beats(cells[at]!, cells[other]!, measure));
    return { cells, rivals, winner: rivals.length > 1 ? rivals.find(wins) : undefined };
  };
  const averaged = measure.hasMean ? rowsToAverage(columns) : [];
  return {
    columns,
    measure,
    rows: new Map(rowsOf(columns).map((row) => [row, contest((column) => cellOf(column, row, measure))])),
    mean: averaged.length > 1 ? { ...contest((column) => meanOf(column, averaged)), rows: averaged.length } : undefined,
  };
}

/** The rows to judge by: all of them, or, if that leaves a method with no rival, only those that every method has. */
function rowsToAverage(columns: Column[]): string[] {
  const methods = columns.filter(({ isReference }) => !isReference);
  const rows = rowsOf(methods);
  const complete = methods.filter(({ figures }) => figures.size === rows.length);
  return complete.length > 1 ? rows : rows.filter((row) => methods.every(({ figures }) => figures.has(row)));
}

function isAhead(a: { value: number }, b: { value: number }, { isLowerBetter, format }: Measure): boolean {
  return format(a.value) !== format(b.value) && (isLowerBetter ? a.value < b.value : a.value > b.value);
}

/** Seeds differ by luck, so a method leads only if all its runs beat all the other's, and its median run does so clearly. */
function beats(a: Cell, b: Cell, measure: Measure): boolean {
  if (!a.runs.every((one) => b.runs.every((other) => isAhead(one, other, measure)))) return false;
  const [ahead, behind] = [a, b].map(({ runs }) => runs.toSorted((x, y) => x.value - y.value)[runs.length >> 1]);
  return !Number.isFinite(behind.value) || measure.isClear(ahead, behind);
}

/** The result in words, or why there is none. False where there is only one run. `what` names the measure. */
export function verdictOn(standings: Standings, entrants: Entrant[], what: string): string | false {
  const { columns, measure, rows, mean } = standings;
  if (entrants.length < 2) return false;
  const shared = [...rows.values()].filter(({ rivals }) => rivals.length > 1);
  if (shared.length === 0) return `There is no winner: ${whyNoContest(entrants)}`;

  const byMean = mean && mean.rivals.length > 1 ? mean : undefined;
  const deciding = byMean ? [byMean] : shared;
  const won = deciding.filter(({ winner }) => winner !== undefined);
  const quoted = (at: number): string => `“${clip(columns[at].name, 100)}”`;
  const absent = [...columns.keys()].filter(
    (at) => !columns[at].isReference && !deciding.some(({ rivals }) => rivals.includes(at)),
  );
  const leftOut =
    absent.length > 0 &&
    `${listed(absent.map(quoted))} ${absent.length > 1 ? 'have' : 'has'} no held-out figure on the same rows.`;
  const isPartial = [...rows.values()].some(({ rivals }) => rivals.length === 1);
  if (won.length === 0) {
    return sentences(
      `There is no winner by held-out ${what}: on the rows that runs share, none is ahead of the rest by more than chance would give.`,
      leftOut || (isPartial && 'Their other rows differ, and are not compared.'),
    );
  }

  const tally = [...new Set(won.map(({ winner }) => winner!))]
    .map((at) => ({ name: quoted(at), wins: won.filter(({ winner }) => winner === at).length }))
    .sort((a, b) => b.wins - a.wins);
  const [first, ...others] = tally;
  const where = byMean
    ? ` over ${counted(byMean.rows, 'row')} of the table`
    : isPartial
      ? ' on the rows that runs share'
      : '';
  const extent =
    deciding.length > 1
      ? ` in ${first.wins} of the ${deciding.length} rows that runs share` +
        others.map(({ name, wins }) => `, and ${name} in ${wins}`).join('')
      : `${where}, ${measure.format(won[0].cells[won[0].winner!]!.value)}`;
  const unbeaten = [...columns.keys()].filter(
    (at) =>
      columns[at].isReference &&
      won.every(({ cells, winner }) => cells[at] && !isAhead(cells[winner!]!, cells[at], measure)),
  );
  return sentences(
    `${first.name} has the best held-out ${what}${extent}.`,
    unbeaten.length > 0 && `It does no better than ${listed(unbeaten.map(quoted))}.`,
    leftOut,
  );
}

function whyNoContest(entrants: Entrant[]): string {
  const isUnique = (keys: string[]): boolean => new Set(keys).size === keys.length;
  const tested = entrants.filter(({ heldOut }) => heldOut.length > 0);
  if (!isUnique(tested.flatMap(({ heldOut }) => [...new Set(heldOut)])))
    return 'the runs that share rows are repeats of one method, and the table gives their range.';
  if (isUnique(entrants.map(({ task }) => task))) return 'these runs share no task, so their rows differ.';
  if (tested.length < 2) return `${tested.length === 0 ? 'none' : 'only one'} of these runs has a held-out figure.`;
  return 'the held-out rows of these runs differ. To compare them, give each the same --test file.';
}
