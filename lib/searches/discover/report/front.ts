// Error against size, with each equation typeset.
import { chart, type Mark } from '../../../report/parts/chart.js';
import { el } from '../../../report/parts/markup.js';
import { note, scrolling, table, type Section } from '../../../report/parts/page.js';
import { sentences, significant } from '../../../report/parts/words.js';
import { thinned } from '../thinning.js';
import { typeset } from './maths.js';

export interface Entry {
  latex: string;
  complexity: number;
  /** NMSE. `heldOut` is null where the equation is undefined in some row, and absent where it was not scored. */
  train: number;
  heldOut?: number | null;
  isPick: boolean;
}

/** Typeset equations are large, so a longer front is thinned. */
const MOST_ENTRIES = 30;

/** Entries are simplest first. Those of a final front have the numbers that `--entry` takes. */
export function frontSection(front: Entry[], isFinal: boolean): Section {
  const pick = front.find(({ isPick }) => isPick)!;
  const hasHeldOut = pick.heldOut !== undefined;
  const tag = isFinal ? 'pick' : 'leader';
  const steps = front.map(({ complexity, train }) => ({ complexity, error: train }));
  const kept = new Set(thinned(steps, front.indexOf(pick), MOST_ENTRIES).map((index) => front[index]));
  const curve = (side: 'train' | 'heldOut', colour: number, label: string): Mark[] => {
    const points = front.map((entry): [number, number] => [entry.complexity, entry[side] ?? NaN]);
    return [
      { kind: side === 'train' ? 'steps' : 'dashes', points, colour, label },
      { kind: 'dots', points, colour },
    ];
  };
  const rows = front.map(
    (entry, index) =>
      kept.has(entry) && {
        style: entry.isPick ? ('strong' as const) : undefined,
        cells: [
          [index + 1, entry.isPick && el('span.tag', tag)],
          entry.complexity,
          ...(hasHeldOut ? [significant(entry.heldOut!)] : []),
          significant(entry.train),
          scrolling(`Equation ${index + 1}`, typeset(entry.latex.replace(/^.*? = /, ''))),
        ],
      },
  );
  const header = [
    isFinal ? 'Entry' : 'Number',
    'Size',
    ...(hasHeldOut ? ['Held-out NMSE'] : []),
    'Training NMSE',
    'Equation',
  ];
  return {
    title: isFinal ? 'The front' : 'The front so far',
    content: [
      chart({
        title: 'Error against size',
        x: { label: 'Size', scale: 'count', from: 0 },
        y: { label: 'NMSE', scale: 'log' },
        marks: [
          ...curve('train', 0, 'Training'),
          ...(hasHeldOut ? curve('heldOut', 1, 'Held out') : []),
          { kind: 'discs', points: [[pick.complexity, pick.train]], colour: 2, label: `The ${tag}` },
        ],
      }),
      table('The front', header, rows, { text: [header.length - 1] }),
      note(
        sentences(
          isFinal && 'Constants are rounded here. “skerry export” writes any entry in full.',
          kept.size < front.length && `${kept.size} of ${front.length} entries are shown.`,
        ),
      ),
    ],
  };
}
