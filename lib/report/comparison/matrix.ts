// A table of tasks by methods, and the methods' mean curves.
import { mean, median } from '../../statistics.js';
import type { Colour, Mark, Point, Span } from '../parts/chart.js';
import { evenIndices, groupBy } from '../parts/lists.js';
import { clip, el, type Content } from '../parts/markup.js';
import { note, table, type Row, type Section } from '../parts/page.js';
import { counted, listed, MISSING, sentences } from '../parts/words.js';

/** One run's result on one task. */
export interface Figure {
  /** Infinite where an equation is undefined. */
  value: number;
  /** Whether selection saw the examples. */
  isTraining: boolean;
  items?: number;
}

export type Results = [row: string, Figure][];

export interface Column {
  name: string;
  detail?: string;
  /** By row, with one figure for each run. */
  figures: Map<string, Figure[]>;
}

/** How figures of one kind are read. */
export interface Measure {
  title: string;
  isLowerBetter: boolean;
  /** For errors that span decades, a median of runs says more than a mean, and a mean of tasks says nothing. */
  isError?: boolean;
  format(value: number): string;
}

/** A section, with its result in a sentence. */
export interface Finding extends Section {
  verdict: string | false;
}

const MOST_POINTS = 300;

/** The runs' held-out figures, or if they have none their training figures. The two are never mixed. */
function usable(figures: Figure[] = []): Figure[] {
  return figures.some(({ isTraining }) => !isTraining) ? figures.filter(({ isTraining }) => !isTraining) : figures;
}

function cellOf({ figures }: Column, row: string, { isError }: Pick<Measure, 'isError'>): Figure | undefined {
  const runs = usable(figures.get(row));
  return runs[0] && { ...runs[0], value: (isError ? median : mean)(runs.map(({ value }) => value)) };
}

/** Over these rows, if the column has them all. */
export function meanOf(column: Column, rows: string[]): Figure | undefined {
  const cells = rows.flatMap((row) => cellOf(column, row, {}) ?? []);
  if (cells.length < rows.length || cells.length === 0) return undefined;
  return { value: mean(cells.map(({ value }) => value)), isTraining: cells.some(({ isTraining }) => isTraining) };
}

export function byRow(results: Results): Column['figures'] {
  return new Map([...groupBy(results, ([row]) => row)].map(([row, all]) => [row, all.map(([, figure]) => figure)]));
}

export function rowsOf(columns: Column[]): string[] {
  return [...new Set(columns.flatMap(({ figures }) => [...figures.keys()]))];
}

/** The best held-out figure as it is printed, unless none is worse. */
function bestOf(cells: (Figure | undefined)[], { isLowerBetter, format }: Measure): string | false {
  const rivals = cells.flatMap((cell) => (cell && !cell.isTraining ? cell.value : []));
  const hasLoser = new Set(rivals.map((value) => format(value))).size > 1;
  return hasLoser && format((isLowerBetter ? Math.min : Math.max)(...rivals));
}

/** Who has the best held-out figure in the most rows. */
export function leaderOf(columns: Column[], measure: Measure, what: string): string | false {
  const contests = rowsOf(columns).flatMap((row) => {
    const cells = columns.map((column) => cellOf(column, row, measure));
    const best = bestOf(cells, measure);
    return best
      ? { best, won: cells.map((cell) => cell?.isTraining === false && measure.format(cell.value) === best) }
      : [];
  });
  if (contests.length === 0) return false;
  const wins = columns.map((_, index) => contests.filter(({ won }) => won[index]).length);
  const most = Math.max(...wins);
  const leaders = columns.filter((_, index) => wins[index] === most).map(({ name }) => `“${clip(name, 60)}”`);
  const rows = rowsOf(columns).filter((row) =>
    columns.some((column) => cellOf(column, row, measure)?.isTraining === false),
  );
  const extent = rows.length > 1 ? ` in ${most} of ${rows.length} rows` : `, ${contests[0].best}`;
  return `${listed(leaders)} ${leaders.length > 1 ? 'each have' : 'has'} the best held-out ${what}${extent}.`;
}

export function matrix(columns: Column[], measure: Measure, { hasMean = false } = {}): Content {
  const { title, isLowerBetter, isError, format } = measure;
  const names = rowsOf(columns);
  const line = (name: string, cells: (Figure | undefined)[], extra: (column: Column) => Content): Row => {
    const best = bestOf(cells, measure);
    const written = cells.map((cell, index) => {
      if (!cell) return MISSING;
      const text = format(cell.value);
      return [cell.isTraining ? `†${text}` : text === best ? el('b.best', text) : text, extra(columns[index])];
    });
    return { cells: [clip(name, 70), ...written] };
  };
  const rows = names.map((name) => {
    const cells = columns.map((column) => cellOf(column, name, measure));
    const isUneven = new Set(cells.flatMap((cell) => cell?.items ?? [])).size > 1;
    return line(name, cells, ({ figures }) => {
      const runs = usable(figures.get(name)).toSorted((a, b) => a.value - b.value);
      const range = [...new Set([runs[0], runs.at(-1)!].map(({ value }) => format(value)))];
      return [
        range.length > 1 && el('small', range.join(' to ')),
        isUneven && runs[0].items !== undefined && el('small', counted(runs[0].items, 'item')),
      ];
    });
  });
  const means = columns.map((column) => meanOf(column, names));
  const all = columns.flatMap(({ figures }) => [...figures.values()]);
  return [
    table(
      title,
      [title, ...columns.map(({ name, detail }) => [el('b', clip(name, 60)), detail && el('small', detail)])],
      rows,
      { last: hasMean && names.length > 1 && { ...line('Mean', means, () => false), style: 'total' } },
    ),
    note(
      sentences(
        `${isLowerBetter ? 'Lower' : 'Higher'} is better. Unmarked figures are held out, and the best of a row is bold.`,
        all.some((runs) => usable(runs)[0].isTraining) && '† marks a training figure: selection saw those examples.',
        all.some((runs) => usable(runs).length > 1) &&
          `Runs on one task give their ${isError ? 'median' : 'mean'} and range.`,
        all.some((runs) => usable(runs).length < runs.length) &&
          'A run with no held-out figure is left out of a cell whose other runs have one.',
      ),
    ),
  ];
}

export interface Curve {
  /** After each number of generations, from 0. */
  values: number[];
  isComplete: boolean;
}

/**
 * The mean of the curves, with their range. A run that ended early keeps its last value. The mean stops where an
 * unfinished run does, so that it is always of the same runs.
 */
export function meanCurve(curves: Curve[], label: string, colour: Colour, { isLog = false } = {}): Mark[] {
  const length = Math.min(
    Math.max(...curves.map(({ values }) => values.length)),
    ...curves.filter(({ isComplete }) => !isComplete).map(({ values }) => values.length),
  );
  const moments = evenIndices(length, MOST_POINTS);
  const at = (generation: number): number[] => curves.map(({ values }) => values[generation] ?? values.at(-1));
  const centre = (values: number[]): number => (isLog ? Math.exp(mean(values.map(Math.log))) : mean(values));
  const spans = moments.map((x): Span => [x, Math.min(...at(x)), Math.max(...at(x))]);
  return [
    ...(curves.length > 1 ? [{ kind: 'band' as const, spans, colour }] : []),
    { kind: 'line', points: moments.map((x): Point => [x, centre(at(x))]), colour, label },
  ];
}
