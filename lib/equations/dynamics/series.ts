// Trajectories as they are fitted: smoothed, weighed by their noise, and cut into segments.
import { mean, median, minBy, spread, sum } from '../../statistics.js';
import { smooth } from './smoothing.js';
import { straysIn } from './strays.js';

/** The rows from the first up to, but without, the second. */
export type Span = [from: number, to: number];

/** The rows of all trajectories, one after another and each in order of time. */
export interface Trajectories {
  /** The states, then any measured columns that drive them, then the time. An expression's inputs are these. */
  columns: Float64Array[];
  /** How many of the columns are states. */
  states: number;
  spans: Span[];
  /** For each state and row, the standard deviation that the user gave. */
  uncertainties?: Float64Array[];
}

/** What an integration reads of the columns that are not states, between their rows. */
export interface Course extends Trajectories {
  smoothed: Float64Array[];
  slopes: Float64Array[];
  /** Each state's standard deviation. */
  scales: number[];
  /** For each state, the rows whose values were set aside. `columns` has their neighbours' estimate there. */
  strays: Set<number>[];
}

export interface Series extends Course {
  /** For each state and row, about one over the standard deviation of the noise. */
  weights: Float64Array[];
  isNoiseRelative: boolean;
}

/** The shares of the noise's variance that are tried for the part that does not grow with the state. */
const ADDITIVE_SHARES = [0.3, 0.1, 0.01, 1e-3, 1e-4];
/** A likelihood-ratio test of that model against constant noise, which chance passes about once in 600 times. */
const MIN_DEVIANCE_DROP = 10;
/** That test takes the residuals to follow Student's t, so that a few missed peaks do not pass for noise that grows. */
const TAIL_FREEDOM = 4;
/** A stray value keeps a trace of weight, since the filters divide by it. */
const STRAY_WEIGHT = 1e-3;
/** The median size of a standard normal draw. */
const MEDIAN_DEVIATION = 0.6745;
/** No noise is taken to be below this share of a state's spread, where a search's integration errs as much. */
export const LEAST_NOISE = 1e-5;
/** About one cycle, in standard deviations travelled. Within it, even a chaotic system stays near its data. */
export const CYCLE = 8;
/** A segment's start is fitted, so it needs several more rows to be evidence. */
const MIN_SEGMENT_ROWS = 6;
/** Over so few rows, even a poor system stays near the data. */
const SHORTEST_ROWS = 3;
/** A search sees at most so many rows, so that it costs the same on any table. */
const SEARCH_ROWS = 500;
/** A long table is thinned down to so many rows in a segment, before whole segments are left out. */
const THINNED_SEGMENT_ROWS = 40;

export const timesOf = ({ columns }: Trajectories): Float64Array => columns.at(-1)!;
export const rowsIn = (spans: Span[]): number => sum(spans.map(([from, to]) => to - from));
export const indicesOf = ([from, to]: Span): number[] => Array.from({ length: to - from }, (_, row) => from + row);

/** The trajectory that each row belongs to. */
export function ownersOf(data: Trajectories): Uint32Array {
  const owners = new Uint32Array(timesOf(data).length);
  data.spans.forEach((span, index) => owners.fill(index, ...span));
  return owners;
}

/** `known` are strays whose values have already been replaced. */
export function seriesOf(data: Trajectories, known?: Set<number>[]): Series {
  const { states, spans } = data;
  const columns = data.columns.map((column) => column.slice());
  const strays = columns.slice(0, states).map((_, state) => new Set(known?.[state]));
  const times = timesOf(data);
  const curves = columns.slice(0, -1).map((column, index) => {
    const whole = { values: times.slice(), slopes: times.slice(), residuals: times.slice() };
    for (const span of spans) {
      const [clock, values] = [times, column].map((all) => all.subarray(...span));
      let part = smooth(clock, values);
      const mended = index < states && !known ? [...straysIn(clock, values, part.residuals)] : [];
      for (const [row, value] of mended) {
        values[row] = value;
        strays[index].add(span[0] + row);
      }
      if (mended.length > 0) part = smooth(clock, values);
      for (const key of ['values', 'slopes', 'residuals'] as const) whole[key].set(part[key], span[0]);
    }
    return whole;
  });
  const course = {
    ...data,
    columns,
    strays,
    smoothed: [...curves.map(({ values }) => values), times],
    slopes: [...curves.map(({ slopes }) => slopes), times.map(() => 1)],
    scales: columns.slice(0, states).map((column) => spread([...column]) || Math.abs(column[0]) || 1),
  };
  return weighed(
    course,
    curves.slice(0, states).map(({ residuals }) => residuals),
  );
}

export const residualsOn = ({ columns }: Trajectories, paths: Float64Array[]): Float64Array[] =>
  paths.map((path, state) => path.map((value, row) => columns[state][row] - value));

/** Unless uncertainties give it, models the noise's variance as a + b × state², by maximum likelihood from these residuals. */
export function weighed(course: Course, residuals: Float64Array[]): Series {
  const by = (noises: Float64Array[], isNoiseRelative: boolean): Series => ({
    ...course,
    isNoiseRelative,
    weights: noises.map((own, state) =>
      own.map((noise, row) => (course.strays[state].has(row) ? STRAY_WEIGHT : 1) / noise),
    ),
  });
  if (course.uncertainties) return by(course.uncertainties, false);
  const shapesFor = (share: number): Float64Array[] =>
    residuals.map((_, state) => {
      const squares = course.smoothed[state].map((value) => value ** 2);
      const size = mean([...squares]) || 1;
      return squares.map((square) => Math.sqrt(share + ((1 - share) * square) / size));
    });
  const noisesFor = (share: number): Float64Array[] =>
    shapesFor(share).map((shape, state) => {
      const typical = median(Array.from(shape, (size, row) => Math.abs(residuals[state][row]) / size));
      const noise = Math.max(typical / MEDIAN_DEVIATION, LEAST_NOISE * course.scales[state]);
      return shape.map((size) => noise * size);
    });
  const loss = (residual: number, noise: number): number =>
    2 * Math.log(noise) + (TAIL_FREEDOM + 1) * Math.log1p((residual / noise) ** 2 / TAIL_FREEDOM);
  const [even, ...growing] = [1, ...ADDITIVE_SHARES].map(noisesFor).map((noises) => ({
    noises,
    deviance: sum(
      noises.map((own, state) => own.reduce((total, noise, row) => total + loss(residuals[state][row], noise), 0)),
    ),
  }));
  const best = minBy(growing, ({ deviance }) => deviance);
  const isNoiseRelative = best.deviance < even.deviance - MIN_DEVIANCE_DROP;
  return by((isNoiseRelative ? best : even).noises, isNoiseRelative);
}

/** Cuts each trajectory wherever its states have travelled `reach` standard deviations. */
export function segmentsOf({ spans, smoothed, scales }: Course, reach: number, least = MIN_SEGMENT_ROWS): Span[] {
  return spans.flatMap(([first, end]) => {
    const cuts = [first];
    for (let row = first + 1, travelled = 0; row <= end - least; row++) {
      travelled += Math.sqrt(mean(scales.map((scale, i) => ((smoothed[i][row] - smoothed[i][row - 1]) / scale) ** 2)));
      if (travelled < reach || row - cuts.at(-1)! < least) continue;
      cuts.push(row);
      travelled = 0;
    }
    return cuts.map((from, index): Span => [from, cuts[index + 1] ?? end]);
  });
}

export const shortestSegments = (course: Course): Span[] => segmentsOf(course, 0, SHORTEST_ROWS);

const take = (columns: Float64Array[], rows: number[]): Float64Array[] =>
  columns.map((column) => Float64Array.from(rows, (row) => column[row]));

/** Where lists of rows lie when they stand one after another. */
export function spansOf(lists: number[][]): Span[] {
  let end = 0;
  return lists.map(({ length }) => [end, (end += length)]);
}

/** Each list of rows becomes a trajectory. */
export function selectTrajectories({ columns, states, uncertainties }: Trajectories, lists: number[][]): Trajectories {
  const rows = lists.flat();
  return {
    columns: take(columns, rows),
    states,
    spans: spansOf(lists),
    uncertainties: uncertainties && take(uncertainties, rows),
  };
}

/** The rows that a search sees. Its spans are segments of about one cycle. */
export function sampleOf(series: Series): Series {
  const segments = segmentsOf(series, CYCLE);
  const excess = rowsIn(segments) / SEARCH_ROWS;
  const thinned = segments.map((segment) => {
    const rows = indicesOf(segment);
    const stride = Math.max(1, Math.min(Math.ceil(excess), Math.floor(rows.length / THINNED_SEGMENT_ROWS)));
    return rows.filter((_, index) => index % stride === 0);
  });
  const stride = Math.ceil(thinned.flat().length / SEARCH_ROWS);
  let room = SEARCH_ROWS;
  const lists = thinned
    .filter((_, index) => index % stride === 0)
    .map((rows) => rows.slice(0, Math.max(0, (room -= rows.length) + rows.length)))
    .filter(({ length }) => length > 1);
  const rows = lists.flat();
  return {
    ...series,
    ...selectTrajectories(series, lists),
    smoothed: take(series.smoothed, rows),
    slopes: take(series.slopes, rows),
    weights: take(series.weights, rows),
    strays: series.strays.map((own) => new Set([...rows.keys()].filter((at) => own.has(rows[at])))),
  };
}
