// Judges equations between the levels of an input that takes few values, where no row constrains them.
import { Random } from '../../random.js';
import type { Expression } from '../syntax/expression.js';
import type { Fitted } from '../fitting/least-squares.js';
import { rangeOf, type Rows } from '../numerics/rows.js';
import { meter, valuesOf } from '../numerics/tape.js';
import { MAX_ERROR_RATIO, wildnessPenalty } from './cost.js';

/** An input with more distinct values leaves gaps too narrow to hide anything. */
const MAX_LEVELS = 12;
/** With fewer, the table is merely small, and its values are not levels. */
const MIN_ROWS_PER_LEVEL = 5;
/** How many gaps are sampled, which keeps the cost the same on any table. */
const TRANSECTS = 150;
/** Between two levels, an equation may overshoot its values at both by this share of the target's span. */
const MAX_OVERSHOOT = 0.15;

/** A line across one gap, along which the other inputs stay as they are in some row. */
interface Transect {
  input: number;
  row: number;
  /** The level before the gap's lower end, both ends, the level after, and a point inside. Where the levels run out, an end repeats. */
  stops: number[];
}

/** The length of a transect's `stops`. */
const STOPS = 5;

function transectsOf({ inputs, count }: Rows): Transect[] {
  const random = new Random('bridges');
  const stepped = inputs.flatMap((values, input) => {
    const levels = [...new Set(values)].sort((a, b) => a - b);
    return levels.length > 2 && levels.length <= Math.min(MAX_LEVELS, count / MIN_ROWS_PER_LEVEL)
      ? [{ input, levels }]
      : [];
  });
  return Array.from({ length: stepped.length > 0 ? TRANSECTS : 0 }, () => {
    const { input, levels } = random.pick(stepped);
    const row = random.int(count);
    const lower = Math.max(0, Math.min(levels.length - 2, levels.indexOf(inputs[input][row]) - random.int(2)));
    const [from, to] = levels.slice(lower);
    const inside = from + random.next() * (to - from);
    return { input, row, stops: [levels[lower - 1] ?? from, from, to, levels[lower + 2] ?? to, inside] };
  });
}

/** The slope at a level of a curve that adds no turning point, from the chords on both sides (Fritsch and Butland). */
function slopeBetween(own: number, ownWidth: number, other: number, otherWidth: number): number {
  if (!(own * other > 0)) return 0;
  return (3 * (ownWidth + otherWidth)) / ((2 * otherWidth + ownWidth) / own + (2 * ownWidth + otherWidth) / other);
}

/**
 * How far the value inside a gap lies from the smooth curve through the values at the levels.
 * That curve is only a guess, so its own distance from the chord is allowed as a margin.
 */
function departure([x0, x1, x2, x3, x]: number[], [y0, y1, y2, y3, y]: Float64Array): number {
  const width = x2 - x1;
  const chord = (y2 - y1) / width;
  const slope = (rise: number, run: number): number | undefined =>
    run > 0 && Number.isFinite(rise) ? slopeBetween(chord, width, rise / run, run) : undefined;
  const after = slope(y3 - y2, x3 - x2);
  // At the end of the levels, the curve is a parabola.
  const first = slope(y1 - y0, x1 - x0) ?? 2 * chord - (after ?? chord);
  const last = after ?? 2 * chord - first;
  const t = (x - x1) / width;
  const bend = width * t * (1 - t) * ((first - chord) * (1 - t) - (last - chord) * t);
  return Math.max(0, Math.abs(y - y1 - chord * (x - x1) - bend) - Math.abs(bend));
}

export class Levels {
  private readonly transects: Transect[];
  private readonly points: Float64Array[];
  private readonly swing: number;

  constructor(private readonly rows: Rows) {
    this.transects = transectsOf(rows);
    this.points = rows.inputs.map((values, k) =>
      Float64Array.from(
        this.transects.flatMap(({ input, row, stops }) => stops.map((stop) => (k === input ? stop : values[row]))),
      ),
    );
    const [low, high] = rangeOf(rows.target);
    this.swing = MAX_OVERSHOOT * (high - low);
  }

  /** Whether it overshoots its values at both ends of a gap by far. */
  swings(expression: Expression): boolean {
    const values = this.valuesOf(expression);
    for (let at = 0; at < values.length; at += STOPS) {
      const [from, to, inside] = [values[at + 1], values[at + 2], values[at + 4]];
      if (inside > Math.max(from, to) + this.swing || inside < Math.min(from, to) - this.swing) return true;
    }
    return false;
  }

  /** Adds its roughness: about how much the logarithm of its error would rise if the truth were smooth between levels. */
  judge<Entry extends Fitted>(fitted: Entry): Entry {
    const { expression, error } = fitted;
    const most = wildnessPenalty(expression);
    if (this.transects.length === 0 || most <= 0) return fitted;
    const values = this.valuesOf(expression);
    const { weights, count } = this.rows;
    const total = this.transects.reduce((sum, { row, stops }, i) => {
      const ratio = (count * (weights[row] * departure(stops, values.subarray(i * STOPS))) ** 2) / error;
      return sum + (ratio < MAX_ERROR_RATIO ? ratio : MAX_ERROR_RATIO);
    }, 0);
    meter.work += 100 * TRANSECTS;
    return { ...fitted, roughness: Math.min(most, Math.log1p(total / TRANSECTS)) };
  }

  private valuesOf(expression: Expression): Float64Array {
    const count = STOPS * this.transects.length;
    return count > 0 ? valuesOf(expression, this.points, count) : new Float64Array(0);
  }
}
