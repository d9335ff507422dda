// Which rows a search never sees, and how a system is followed over rows that it was not fitted to.
import { Random } from '../../random.js';
import type { StoppingRule } from '../fitting/least-squares.js';
import { integrate, REPORTING } from './integration.js';
import { CYCLE, indicesOf, segmentsOf, selectTrajectories, seriesOf, type Trajectories } from './series.js';
import { Shooting } from './shooting.js';
import type { System } from './system.js';

/** With fewer trajectories, a whole one is too much to lose, and the end of each is held out. */
const MIN_TO_HOLD_OUT_WHOLE = 4;
/** Fewer rows than this say too little about an error to be worth losing from the fit. */
const MIN_HELD_OUT = 8;
/** A trajectory keeps at least these for the search. */
const MIN_KEPT = 4;
/** A new trajectory's start is fitted to the rows within this much travel, so that one row's noise does not decide. */
const OPENING = CYCLE / 8;
/** The first row is already near the start. */
const START_FIT: StoppingRule = { iterations: 20, tolerance: 1e-6 };

/** How many of each trajectory's first rows a search may see. */
export function rowsToKeep({ spans }: Trajectories, share: number, seed: number): number[] {
  const lengths = spans.map(([from, to]) => to - from);
  const whole = spans.length >= MIN_TO_HOLD_OUT_WHOLE && share > 0;
  const out = whole
    ? [...new Random(seed, 'split').indices(spans.length, Math.max(1, Math.round(share * spans.length)))]
    : [];
  const kept = lengths.map((length, index) => {
    if (whole) return out.includes(index) ? 0 : length;
    return Math.max(Math.min(length, MIN_KEPT), length - Math.round(share * length));
  });
  return lengths.reduce((total, length, index) => total + length - kept[index], 0) < MIN_HELD_OUT ? lengths : kept;
}

export const keptRows = ({ spans }: Trajectories, kept: number[]): number[][] =>
  spans.map(([from], index) => indicesOf([from, from + kept[index]])).filter(({ length }) => length > 0);

/** The states over trajectories that the system was not fitted to. Only their starts are fitted, to their first rows. */
export function followNew(system: System, data: Trajectories): Float64Array[] {
  const series = seriesOf(data);
  const starts = series.spans.map((span) => {
    const [opening] = segmentsOf({ ...series, spans: [span] }, OPENING);
    const shot = new Shooting(system, { ...series, spans: [opening] }, REPORTING, { isHeld: true }).descend(
      series.columns,
      START_FIT,
    );
    return system.map((_, state) => (shot?.paths ?? series.columns)[state][span[0]]);
  });
  return integrate(system, series, starts);
}

/** The states in every row: as fitted in those that were kept, and integrated onward from there in the rest. */
export function followAll(system: System, fitted: Float64Array[], data: Trajectories, kept: number[]): Float64Array[] {
  const paths = system.map((_, state) => data.columns[state].map(() => NaN));
  const place = (rows: number[], values: Float64Array[]): void =>
    paths.forEach((path, state) => rows.forEach((row, at) => (path[row] = values[state][at])));
  place(keptRows(data, kept).flat(), fitted);
  data.spans.forEach(([from, to], index) => {
    if (kept[index] === to - from) return;
    const rows = indicesOf([from + Math.max(0, kept[index] - 1), to]);
    const rest = selectTrajectories(data, [rows]);
    const start = paths.map((path) => path[rows[0]]);
    place(rows, kept[index] === 0 ? followNew(system, rest) : integrate(system, seriesOf(rest), [start]));
  });
  return paths;
}
