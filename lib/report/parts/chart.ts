// Charts as static SVG. Marks stretch with the page while labels keep their size, so one drawing suits any width.
import { scaleLinear } from 'd3-scale';
import { area, curveLinear, curveStepAfter, line } from 'd3-shape';
import { clip, el, type Content, type Markup } from './markup.js';
import { significant, whole } from './words.js';

export type Point = [x: number, y: number];
export type Span = [x: number, low: number, high: number];
/** One of the palette's colours, or grey. */
export type Colour = number | 'grey';

export type Mark = { colour: Colour; label?: string } & (
  | { kind: 'line' | 'steps' | 'dashes' | 'dots' | 'discs'; points: Point[] }
  | { kind: 'band' | 'layer'; spans: Span[] }
  | { kind: 'rule'; y: number }
);

export interface Axis {
  label: string;
  /** `count` has whole ticks and ends at its data. */
  scale?: 'count' | 'log' | 'share';
  /** A value that the axis must reach. */
  from?: number;
}

export interface Chart {
  title: string;
  x: Axis;
  y: Axis;
  /** Later ones are drawn on top. One with a label is in the legend. */
  marks: (Mark | false | null | undefined)[];
  caption?: string;
}

interface Ruler {
  /** From 0 to SIZE. */
  place(value: number): number;
  ticks: { at: number; text: string }[];
}

export const GENERATIONS: Axis = { label: 'Generation', scale: 'count' };
export const COLOURS = 8;
/** The side of a chart's own coordinates. Whole numbers on it are finer than a screen's pixels. */
const SIZE = 1000;
/** A chart with more points than this has smaller dots. */
const CROWD = 800;
/** An exact fit has an error of 0, which a logarithmic axis draws at about the square of float64's precision. */
export const LEAST_ON_LOG = 1e-33;
/** The characters of tick labels that fit side by side on a phone, with those of the upright axis. */
const TICK_ROOM = 38;

export const colourClass = (colour: Colour): string => (colour === 'grey' ? colour : `c${colour % COLOURS}`);

export function chart({ title, x, y, marks: given, caption }: Chart): Markup | undefined {
  const marks = given.flatMap((mark) => (mark ? drawable(mark) : []));
  const xs = marks.flatMap((mark) => rowsOf(mark).map(([value]) => value));
  const ys = marks.flatMap((mark) => (mark.kind === 'rule' ? mark.y : rowsOf(mark).flatMap((row) => row.slice(1))));
  if (xs.length === 0) return undefined;
  const up = rulerFor(y, ys, Infinity);
  const across = rulerFor(x, xs, TICK_ROOM - longest(up.ticks.map(({ text }) => text)).length);
  const share = (at: number): string => `${(100 * at) / SIZE}%`;
  const plot = el(
    'svg',
    { role: 'img', 'aria-label': clip(`${title}: ${y.label} against ${x.label}`, 300) },
    up.ticks.map(({ at, text }) => [
      el('line.grid', { x2: '100%', y1: share(SIZE - at), y2: share(SIZE - at) }),
      el('text.y', { x: -8, y: share(SIZE - at), dy: '0.35em' }, text),
    ]),
    across.ticks.map(({ at, text }) => el('text.x', { x: share(at), y: '100%', dy: '1.6em' }, text)),
    el(
      'svg',
      { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: 'none' },
      marks.map((mark) =>
        el(`path.${mark.kind}.${colourClass(mark.colour)}${xs.length > CROWD ? '.crowded' : ''}`, {
          d: pathOf(mark, across, up),
        }),
      ),
    ),
  );
  // A label at either end of the axis hangs over by half.
  const overhang = '0'.repeat(Math.ceil(longest(across.ticks.map(({ text }) => text)).length / 2));
  const margin = (text: string): Markup => el('span', { 'aria-hidden': 'true' }, text);
  return el(
    'figure.chart',
    el('h3', clip(title, 120)),
    el('div.axis', clip(y.label, 80)),
    // Unseen labels make the margins as wide as the ticks need.
    el('div.plot', margin(longest([...up.ticks.map(({ text }) => text), overhang])), plot, margin(overhang)),
    el('div.axis.across', clip(x.label, 80)),
    legend(marks),
    caption && el('figcaption', caption),
  );
}

/** Side by side where there is room. */
export function charts(...all: Content[]): Markup {
  return el('div.charts', all);
}

function longest(texts: string[]): string {
  return texts.reduce((a, b) => (b.length > a.length ? b : a), '');
}

function legend(marks: Mark[]): Content {
  const entries = marks.flatMap(({ kind, colour, label }) =>
    label ? el('li', el(`span.key.${kind}.${colourClass(colour)}`), clip(label, 90)) : [],
  );
  return entries.length > 0 && el('ul.legend', entries);
}

function rowsOf(mark: Mark): number[][] {
  return 'points' in mark ? mark.points : 'spans' in mark ? mark.spans : [];
}

/** Without what is not finite. A line of one point would not show, so it becomes a disc. */
function drawable(mark: Mark): Mark[] {
  const isFinite = (row: number[]): boolean => row.every(Number.isFinite);
  if (mark.kind === 'rule') return Number.isFinite(mark.y) ? [mark] : [];
  if ('spans' in mark) {
    const spans = mark.spans.filter(isFinite);
    return spans.length > 1 ? [{ ...mark, spans }] : [];
  }
  const points = mark.points.filter(isFinite);
  if (points.length === 0) return [];
  return [{ ...mark, points, kind: points.length === 1 && mark.kind !== 'dots' ? 'discs' : mark.kind }];
}

function pathOf(mark: Mark, across: Ruler, up: Ruler): string {
  const height = (value: number): number => SIZE - up.place(value);
  if (mark.kind === 'rule') return `M0,${height(mark.y)}H${SIZE}`;
  if ('spans' in mark) {
    return area<Span>(
      ([x]) => across.place(x),
      ([, low]) => height(low),
      ([, , high]) => height(high),
    )(mark.spans)!;
  }
  const points = mark.points.map(([x, y]): Point => [across.place(x), height(y)]);
  // A dot is the round end of a stroke with no length, which stays round when the plot is stretched.
  if (mark.kind === 'dots' || mark.kind === 'discs') return [...new Set(points.map((at) => `M${at}h.01`))].join('');
  const isInsideFlat = (i: number): boolean => [i - 1, i + 1].every((other) => points[other]?.[1] === points[i][1]);
  return line().curve(mark.kind === 'steps' ? curveStepAfter : curveLinear)(points.filter((_, i) => !isInsideFlat(i)))!;
}

function rulerFor({ scale: kind, from }: Axis, values: number[], room: number): Ruler {
  const plain = (value: number): number => (kind === 'log' ? Math.log10(Math.max(value, LEAST_ON_LOG)) : value);
  const start = plain(from ?? values[0]);
  let low = values.reduce((least, value) => Math.min(least, plain(value)), start);
  let high = values.reduce((most, value) => Math.max(most, plain(value)), start);
  if (kind === 'share') [low, high] = [0, 1];
  if (kind === 'log') {
    const round = roundLogarithms(low, high);
    [low, high] = [round.findLast((at) => at <= low)!, round.find((at) => at >= high)!];
  }
  if (high - low <= 1e-12 * Math.abs(high)) high = low + (kind ? 1 : Math.abs(low) / 10 || 1);
  const scale = scaleLinear([low, high], [0, SIZE]);
  if (!kind) scale.nice(5);
  const place = (at: number): number => Math.round(scale(at));
  const textOf = (tick: number): string => {
    if (kind === 'log') return significant(10 ** tick).replace(/^1×/, '');
    if (kind === 'share') return `${Math.round(100 * tick)}%`;
    return Number.isInteger(tick) && tick > 0 && tick < 1e10 ? whole(tick) : significant(tick, 14);
  };
  const isWhole = kind === 'count' || kind === 'log';
  const all =
    kind === 'log' && high - low < 3
      ? roundLogarithms(low, high).filter((at) => at >= low && at <= high)
      : scale.ticks(5).filter((tick) => !isWhole || Number.isInteger(tick));
  const step = Math.max(1, Math.ceil((all.length * Math.max(...all.map((tick) => textOf(tick).length + 1))) / room));
  return {
    place: (value) => place(plain(value)),
    ticks: all.filter((_, i) => i % step === 0).map((tick) => ({ at: place(tick), text: textOf(tick) })),
  };
}

/** Those of 1, 2 and 5 times each power of ten, from below `low` to above `high`. */
function roundLogarithms(low: number, high: number): number[] {
  const decades = Array.from({ length: Math.ceil(high) - Math.floor(low) + 1 }, (_, i) => Math.floor(low) + i);
  return decades.flatMap((decade) => [1, 2, 5].map((digit) => decade + Math.log10(digit)));
}
