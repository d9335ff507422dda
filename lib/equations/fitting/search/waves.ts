// Starts for periodic terms. The error has a narrow well at the right rate, which a periodogram finds and a descent does not.
import { minBy } from '../../../statistics.js';
import { rangeOf, type Rows } from '../../numerics/rows.js';
import { meter } from '../../numerics/tape.js';
import type { Bounds } from '../bounds.js';
import { ROUGH, type LeastSquares, type Point } from '../least-squares.js';
import { rowOf, type Anatomy, type Wave } from './anatomy.js';
import { residualsOf } from './features.js';

/** Frequencies are tried a quarter of a peak's width apart. */
const OVERSAMPLING = 4;
/** This quantile of the gaps between rows counts as their spacing. Uneven rows resolve more than their mean gap allows. */
const SPACING_QUANTILE = 0.1;
/** Bounds on a periodogram's work: its frequencies, and those times its rows, of which it keeps at least so many. */
const MOST = { frequencies: 1e6, terms: 2e7 };
const FEWEST_ROWS = 200;
/** So many of the highest peaks are tried, since gaps in the rows can raise a false one above the true one. */
const PEAKS = 6;
/** The strongest frequency may be a wave's own, or a harmonic of it, as that of sin² is. */
const HARMONICS = [1, 2, 3];
const PHASES = [0, 1, 2, 3, 4].map((fifth) => (2 * Math.PI * fifth) / 5);
/** So many of the best starts are descended from. */
const DESCENTS = 4;

/** A wave's angle as a frequency times a coordinate, where the frequency is a power of one constant. */
export class Dial {
  readonly coordinates: Float64Array;
  /** The gap between close rows, as a whole part of their span. */
  readonly spacing: number;
  readonly span: number;
  private readonly power: number;

  constructor(
    private readonly anatomy: Anatomy,
    private readonly wave: Wave,
    private readonly rate: number,
    values: number[],
    private readonly rows: Rows,
  ) {
    const angles = (value: number): Float64Array =>
      anatomy.valuesOn(
        wave.angle,
        values.map((other, slot) => (slot === rate ? value : wave.phases.includes(slot) ? 0 : other)),
        rows,
      );
    this.coordinates = angles(1);
    const sorted = this.coordinates.toSorted();
    this.span = sorted[rows.count - 1] - sorted[0];
    const [low, high] = rangeOf(angles(2));
    this.power = Math.log2((high - low) / this.span);
    const gaps = sorted
      .map((place, i) => place - sorted[i - 1])
      .filter((gap) => gap > 0)
      .sort();
    const close = gaps[Math.floor(SPACING_QUANTILE * gaps.length)];
    // Rounded times leave the gaps of an even grid a little unequal.
    const alike = gaps.filter((gap) => Math.abs(gap / close - 1) < 0.5);
    this.spacing = this.span / Math.round((this.span * alike.length) / alike.reduce((a, b) => a + b, 0));
  }

  frequencyAt(value: number): number {
    return Math.abs(value) ** this.power;
  }

  /** The constants with this frequency, and with this angle in the first row if a phase allows it. */
  turnedTo(values: number[], frequency: number, angle: number): number[] {
    const turned = values.with(this.rate, frequency ** (1 / this.power));
    const [phase] = this.wave.phases;
    if (phase === undefined) return turned;
    return turned.with(phase, this.anatomy.solve(this.wave.angle, turned, phase, [rowOf(this.rows, 0)], angle) || 0);
  }

  /** The frequencies that are strongest in a signal: within a constant's bounds, or else up to what a `spacing` resolves. */
  peaksOf(signal: Float64Array, spacing: number, bounds: Bounds[number] = [0, Infinity]): number[] {
    const [lowest, highest] = bounds.map((end) => this.frequencyAt(Math.max(0, end))).sort((a, b) => a - b);
    const step = (2 * Math.PI) / this.span / OVERSAMPLING;
    const band = Math.min(highest - lowest, Math.PI / spacing);
    const count = Math.min(MOST.frequencies, Math.ceil(band / step) + 1);
    if (!(count > 0)) return [];
    const [real, imaginary] = [new Float64Array(count), new Float64Array(count)];
    const stride = signal.length / Math.min(signal.length, Math.max(FEWEST_ROWS, MOST.terms / count));
    // An irrational step picks rows that form no coarser grid, which would have aliases of its own.
    for (let taken = 0; taken * stride < signal.length; taken++) {
      const row = Math.min(signal.length - 1, Math.floor((taken + ((taken * Math.SQRT2) % 1)) * stride));
      const place = this.coordinates[row] - this.coordinates[0];
      const [cos, sin] = [Math.cos(step * place), Math.sin(step * place)];
      let x = signal[row] * Math.cos(lowest * place);
      let y = signal[row] * Math.sin(lowest * place);
      for (let k = 0; k < count; k++) {
        real[k] += x;
        imaginary[k] += y;
        const next = x * cos - y * sin;
        y = x * sin + y * cos;
        x = next;
      }
      meter.work += 3 * count;
    }
    const power = real.map((x, k) => x ** 2 + imaginary[k] ** 2);
    return [...power.keys()]
      .filter((k) => !(power[k] < power[k - 1]) && !(power[k] < power[k + 1]))
      .sort((a, b) => power[b] - power[a])
      .slice(0, PEAKS)
      .map((k) => lowest + k * step || step);
  }
}

/**
 * Tries each wave at the frequencies that the fit leaves in its residuals, and at those of the target itself. A random
 * sample of `all` rows shows any frequency that those resolve.
 */
export function tuneWaves(anatomy: Anatomy, problem: LeastSquares, rows: Rows, all: Rows, from: Point): Point {
  let best = from;
  const mean = rows.target.reduce((a, b) => a + b) / rows.count;
  const centred = rows.target.map((value, row) => (value - mean) * rows.weights[row]);
  for (const wave of anatomy.waves) {
    for (const rate of wave.rates) {
      const { values } = best;
      const dial = new Dial(anatomy, wave, rate, values, rows);
      const { spacing } = all === rows ? dial : new Dial(anatomy, wave, rate, values, all);
      const signals = [residualsOf(anatomy, values, rows), centred];
      const peaks = new Set(
        signals.flatMap((signal) =>
          dial.peaksOf(
            signal.map((value, row) => value * rows.weights[row]),
            spacing,
            problem.bounds?.[rate],
          ),
        ),
      );
      const starts = [...peaks]
        .flatMap((peak) => HARMONICS.map((harmonic) => peak / harmonic))
        .map((frequency) => {
          const trials = (wave.phases.length > 0 ? PHASES : [0]).map((angle) =>
            problem.project(dial.turnedTo(values, frequency, angle)),
          );
          return minBy(trials, ({ error }) => error);
        })
        .filter(({ error }) => error < Infinity)
        .sort((a, b) => a.error - b.error);
      const ends = starts.slice(0, DESCENTS).map((start) => problem.descend(start.values, ROUGH));
      best = minBy([best, ...ends], ({ error }) => error);
    }
  }
  return best;
}
