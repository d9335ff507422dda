// Of the solutions that fit alike, chooses the one that a person would write: no alias, few negative constants, phases in
// range, and like terms in order. Each change is only a guess at a symmetry, and is kept if the curve stays the same.
import { Random } from '../../../random.js';
import { minBy, sum } from '../../../statistics.js';
import { normalized, type Rows } from '../../numerics/rows.js';
import {
  mapConstants,
  constant,
  nodesOf,
  shapeOf,
  termsOf,
  usesInput,
  type Expression,
} from '../../syntax/expression.js';
import { isWithin } from '../bounds.js';
import { LeastSquares, ROUGH, type Point } from '../least-squares.js';
import type { Model } from '../model.js';
import { sampleRows } from '../starts.js';
import { rowOf, type Anatomy, type Wave } from './anatomy.js';
import { Dial } from './waves.js';

/** Enough rows to tell two curves apart, with the ends of every input. */
const CHECKED_ROWS = 2000;
/** Curves that differ by a smaller error differ by rounding. */
const SAME_CURVE = 1e-13;
/** A wave that is faster than the rows resolve must lower χ² by this much, since one of its many aliases gains by chance. */
const ALIAS_EVIDENCE = 16;
/** At most so many other constants change sign with one. */
const MOST_FLIPPED = 5;
/** What counts against a solution. A negative rate or width is odder than a negative coefficient. */
const ODDNESS = { farFromStart: 100, negativeInner: 2, negativeCoefficient: 1 };
/** A smaller difference in oddness is rounding. */
const CLEAR_GAIN = 1e-6;

/** Replaces each frequency that the rows do not resolve by the lowest that fits as well. */
export function withoutAliases(
  anatomy: Anatomy,
  { start }: Model,
  problem: LeastSquares,
  rows: Rows,
  from: Point,
): Point {
  let best = from;
  for (const wave of anatomy.waves) {
    // A wave that is squared repeats after half a turn.
    for (const [rate, turn] of wave.rates.flatMap((slot) => [
      [slot, 2 * Math.PI],
      [slot, Math.PI],
    ])) {
      const { values, error } = best;
      const dial = new Dial(anatomy, wave, rate, values, rows);
      const [frequency, period] = [dial.frequencyAt(values[rate]), turn / dial.spacing];
      const lowest = Math.abs(frequency - period * Math.round(frequency / period));
      const wanted = dial.frequencyAt(start[rate] ?? NaN);
      if (!(lowest < frequency) || Math.abs(frequency - wanted) < Math.abs(lowest - wanted)) continue;
      const angle = anatomy.valueAt(wave.angle, values, rowOf(rows, 0));
      const trials = [angle, -angle, Math.PI - angle].map((first) =>
        problem.descend(dial.turnedTo(values, lowest, first % (2 * Math.PI)), ROUGH),
      );
      const trial = minBy(trials, (point) => point.error);
      // With few rows to spare, the margin would let in a wave that does not fit at all.
      const margin = Math.min(0.5, ALIAS_EVIDENCE / Math.max(1, rows.count - values.length));
      if (trial.error <= error * (1 + margin) + SAME_CURVE) best = trial;
    }
  }
  return best;
}

/** How much a phase changes in one turn of its wave. */
function turnOf(anatomy: Anatomy, { angle }: Wave, phase: number, values: number[], rows: Rows): number {
  const row = rows.inputs.map(() => 0);
  const slopeIn = (at: number[]): number =>
    anatomy.valueAt(angle, values.with(phase, 1), at) - anatomy.valueAt(angle, values.with(phase, 0), at);
  // Where the inputs are zero, no large angle takes digits from the difference.
  return Math.abs((2 * Math.PI) / (slopeIn(row) || slopeIn(rowOf(rows, 0))));
}

/** Moves each phase by whole turns to the nearest value to zero, or to its start, that its bounds allow. */
export function withPhasesInRange(
  anatomy: Anatomy,
  { start, bounds }: Model,
  rows: Rows,
  from: number[],
  isSame: (values: number[]) => boolean,
  slots = [...from.keys()],
): number[] {
  let values = from;
  for (const wave of anatomy.waves) {
    for (const phase of wave.phases.filter((slot) => slots.includes(slot))) {
      const turn = turnOf(anatomy, wave, phase, values, rows);
      const nearest = values[phase] - turn * Math.round((values[phase] - (start[phase] ?? 0)) / turn);
      const [low, high] = bounds?.[phase] ?? [-Infinity, Infinity];
      const turns = Math.max(0, Math.ceil((low - nearest) / turn)) - Math.max(0, Math.ceil((nearest - high) / turn));
      const moved = values.with(phase, nearest + turns * turn);
      if (moved[phase] !== values[phase] && isSame(moved)) values = moved;
    }
  }
  return values;
}

export function mostNatural(anatomy: Anatomy, model: Model, allRows: Rows, from: number[]): number[] {
  const { expression, linear, waves } = anatomy;
  if (linear.length === from.length) return from;
  const sample = sampleRows(allRows, CHECKED_ROWS, new Random('natural'));
  const curve = new LeastSquares(
    expression,
    normalized({ ...sample, target: anatomy.valuesOn(expression, from, sample) }),
  );
  const inRange = (values: number[]): number[] =>
    withPhasesInRange(anatomy, model, sample, values, (moved) => curve.errorAt(moved) < SAME_CURVE);
  const phases = waves.flatMap((wave) => wave.phases);
  const oddness = (values: number[]): number =>
    sum(
      values.map((value, slot) => {
        const start = model.start[slot];
        if (start !== undefined)
          return (ODDNESS.farFromStart * Math.abs(value - start)) / (Math.abs(value) + Math.abs(start)) || 0;
        // Of two phases half a turn apart, the smaller is chosen only where nothing else differs.
        if (phases.includes(slot)) return (0.1 * Math.abs(value)) / (1 + Math.abs(value));
        return value >= 0 ? 0 : linear.includes(slot) ? ODDNESS.negativeCoefficient : ODDNESS.negativeInner;
      }),
    );

  let best = inRange(from);
  const tryOut = (guess: number[], gain: number): boolean => {
    const { values, error } = curve.project(guess);
    if (!(error < SAME_CURVE)) return false;
    const candidate = inRange(values);
    if (!isWithin(candidate, model.bounds) || oddness(candidate) > oddness(best) - gain) return false;
    best = candidate;
    return true;
  };
  const reflect = (): void => {
    while (
      reflections(anatomy, best, sample, (slot) => best[slot] * (model.start[slot] ?? 1) < 0).some((guess) =>
        tryOut(guess, CLEAR_GAIN),
      )
    );
  };
  reflect();
  for (const [first, second] of twins(anatomy)) {
    const swapped = best.map(
      (value, slot) => best[second[first.indexOf(slot)] ?? first[second.indexOf(slot)]] ?? value,
    );
    const inner = [...first.keys()].filter((at) => !linear.includes(first[at]) && !phases.includes(first[at]));
    const key = inner.find((at) => anatomy.locations.some(({ slot }) => slot === first[at])) ?? inner[0];
    tryOut(swapped, best[first[key]] > best[second[key]] ? -CLEAR_GAIN : CLEAR_GAIN);
  }
  reflect();
  return best;
}

/** Changes of the sign of an odd constant and of others in its term, with or without part of a turn. Linear constants follow. */
function reflections(anatomy: Anatomy, values: number[], rows: Rows, isOdd: (slot: number) => boolean): number[][] {
  const terms = termsOf(anatomy.expression).map((term) => anatomy.nonlinearIn(term));
  const negated = (from: number[], slot: number): number[] => from.with(slot, -from[slot]);
  const flips = [...new Set(terms.flat())].filter(isOdd).flatMap((slot) => {
    const others = [...new Set(terms.filter((slots) => slots.includes(slot)).flat())].filter((other) => other !== slot);
    const nearest = others.sort((a, b) => Math.abs(a - slot) - Math.abs(b - slot)).slice(0, MOST_FLIPPED);
    return nearest.reduce(
      (sets, other) => [...sets, ...sets.map((set) => negated(set, other))],
      [negated(values, slot)],
    );
  });
  // A quarter turn makes sin² into 1 − sin².
  const turned = (from: number[]): number[][] =>
    anatomy.waves.flatMap((wave) =>
      wave.phases.flatMap((phase) =>
        [2, 4].map((parts) => from.with(phase, from[phase] + turnOf(anatomy, wave, phase, from, rows) / parts)),
      ),
    );
  return [...flips, ...[values, ...flips].flatMap(turned)];
}

/** The slots of each two terms of a sum that have one shape, in an order of pairs that sorts the terms. */
function twins(anatomy: Anatomy): [number[], number[]][] {
  return nodesOf(anatomy.expression)
    .filter(({ op }) => op === 'add')
    .flatMap((node) => {
      const flat = (term: Expression): Expression[] => (term.op === 'add' ? term.args.flatMap(flat) : [term]);
      const terms = flat(node)
        .filter(usesInput)
        .map((term) => ({ shape: shapeOf(mapConstants(term, () => constant(0))), slots: anatomy.slotsIn(term) }));
      return terms.flatMap((first, at) =>
        terms
          .slice(at + 1)
          .filter(({ shape, slots }) => shape === first.shape && slots.length === first.slots.length)
          .map((second): [number[], number[]] => {
            const differs = (_: number, i: number): boolean => first.slots[i] !== second.slots[i];
            return [first.slots.filter(differs), second.slots.filter(differs)];
          }),
      );
    });
}
