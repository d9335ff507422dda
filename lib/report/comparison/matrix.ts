// A table of data by methods.
import { groupBy } from '../parts/lists.js';
import { clip, el, type Content } from '../parts/markup.js';
import { note, table, type Row, type Section } from '../parts/page.js';
import { counted, listed, MISSING, sentences } from '../parts/words.js';
import type { Contest, Standings } from './contest.js';
import type { Figure } from './figures.js';

/** A section, with its result in words. */
export interface Finding extends Section {
  verdict: string | false;
}

export function matrix({ columns, measure, rows, mean }: Standings): Content {
  const { title, isLowerBetter, isError, format } = measure;
  const line = (name: Content, { cells, winner }: Contest): Row => {
    const written = cells.map((cell, at) => {
      if (!cell) return MISSING;
      const text = format(cell.value);
      const values = cell.runs.map(({ value }) => value);
      const range = [...new Set([Math.min(...values), Math.max(...values)].map((value) => format(value)))];
      return [
        cell.isTraining ? `†${text}` : at === winner ? el('b.best', text) : text,
        range.length > 1 && el('small', range.join(' to ')),
      ];
    });
    return { cells: [name, ...written] };
  };
  const methods = columns.filter(({ isReference }) => !isReference);
  const named = [...rows].map(([row, contest]) => {
    const figures = methods.flatMap((column) => column.figures.get(row) ?? []);
    return { contest, figures, label: listed([...new Set(figures.map(({ label }) => clip(label, 70)))], 2) };
  });
  const isTraining = ({ figures }: (typeof named)[0]): number => Number(figures.every((figure) => figure.isTraining));
  named.sort((a, b) => isTraining(a) - isTraining(b));
  const namesakes = [...groupBy(named, ({ label }) => label).values()];
  const lines = namesakes.flatMap((group) =>
    group.map(({ contest, figures, label }) => line([label, group.length > 1 && el('small', whose(figures))], contest)),
  );
  const cells = named.flatMap(({ contest }) => contest.cells.flatMap((cell) => cell ?? []));
  const total = mean && line(mean.rows < rows.size ? `Mean of the ${mean.rows} shared` : 'Mean', mean);
  return [
    table(title, [title, ...columns.map(({ name, detail }) => ({ name: clip(name, 100), detail }))], lines, {
      last: total && { ...total, style: 'total' },
    }),
    note(
      sentences(
        `${isLowerBetter ? 'Lower' : 'Higher'} is better. Unmarked figures are held out.`,
        'A figure is bold if it beats the other runs of its row by more than chance would.',
        namesakes.some((group) => group.length > 1) && 'Rows with one name differ in content, and cannot be compared.',
        cells.some(({ isTraining }) => isTraining) && '† marks a training figure: selection saw those examples.',
        cells.some(({ runs }) => runs.length > 1) &&
          `Runs of one method give their ${isError ? 'median' : 'mean'} and range.`,
        methods.some(({ figures }) => [...figures.values()].some(isMixed)) &&
          'A run with no held-out figure is left out of a cell whose other runs have one.',
      ),
    ),
  ];
}

function whose(figures: Figure[]): string {
  const [{ items }] = figures;
  const runs = listed([...new Set(figures.map(({ run }) => run))]);
  return `${items ? `${counted(items.length, 'item')}, in` : 'In'} ${runs}`;
}

function isMixed(figures: Figure[]): boolean {
  return new Set(figures.map(({ isTraining }) => isTraining)).size > 1;
}
