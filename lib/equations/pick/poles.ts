// Tells whether an equation is defined and tame throughout the data's range, between the rows as well as on them.
import { Random } from '../../random.js';
import type { Dataset } from '../dataset.js';
import { complexityOf, type Expression } from '../syntax/expression.js';
import type { Step } from '../numerics/kernels.js';
import type { Levels } from './levels.js';
import { extremeRows, rangeOf, type Rows } from '../numerics/rows.js';
import { BLOCK, type Vector } from '../numerics/simd/loops.js';
import { boxOf } from './stability.js';
import { blocksOf, Tape, valuesOf } from '../numerics/tape.js';

/** Between rows, a value further than this many spans outside the target's range is a spike. */
const SPIKE = 2;
/** A row's neighbour is the nearest of up to this many random rows, so that probes cross both short and long gaps. */
const NEIGHBOUR_TRIALS = 40;
/** Where an equation this short is undefined, that may be part of the law. In a longer one it is an accident. */
const MAX_PARTIAL_COMPLEXITY = 35;
/** The points outside the data's range at which that is tested. They are few, since every candidate pays for them. */
const OUTSIDE_POINTS = 256;

/** Inputs to evaluate an equation at, where no target is known. */
function pointsOf(inputs: Float64Array[]): Rows {
  const unknown = new Float64Array(inputs[0].length);
  return { count: unknown.length, inputs, target: unknown, weights: unknown };
}

/** The steps whose passing through zero makes `step` zero. */
function zerosOf(step: Step): Step[] {
  if (step.op === 'mul') return step.args.flatMap(zerosOf);
  if (step.op === 'pow') return step.args[1].value.values[0] > 0 ? zerosOf(step.args[0]) : [];
  return step.op === 'abs' ? zerosOf(step.args[0]) : [step];
}

/** The points must be finite, within bounds, and on one side of every pole. */
function isTameAt(expression: Expression, points: Rows, [low, high]: [number, number]): boolean {
  const tape = new Tape(expression);
  const sides: number[] = [];
  for (const block of blocksOf(points)) {
    const values = tape.run(block);
    for (let i = 0; i < block.count; i++) if (!(values[i] > low && values[i] < high)) return false;
    let watched = 0;
    const staysOnOneSide = ({ values: column }: Vector, sideOf: (value: number) => number): boolean => {
      const side = (sides[watched++] ??= sideOf(column[0]));
      for (let i = 0; i < block.count; i++) if (sideOf(column[i]) !== side) return false;
      return true;
    };
    for (const { op, args } of tape.nodes) {
      if (op === 'tan' && !staysOnOneSide(args[0].value, (angle) => Math.round(angle / Math.PI))) return false;
      const divides =
        op === 'log' || (op === 'pow' && args[1].args.length === 0 && args[1].op !== 'input' && args[1].number < 0);
      if (divides && !zerosOf(args[0]).every(({ value }) => staysOnOneSide(value, Math.sign))) return false;
    }
  }
  return true;
}

export type Tameness = Pick<PoleCheck, 'passes' | 'passesEveryRow'>;

export class PoleCheck {
  private readonly all: Rows;
  /** The extreme rows, and points on the way from rows to their neighbours. */
  private readonly probes: Rows;
  private readonly bounds: [number, number];
  private readonly outside: Float64Array[];

  constructor(
    { inputs, seen }: Pick<Dataset, 'inputs' | 'seen'>,
    private readonly levels: Levels,
  ) {
    const random = new Random('probes');
    const { count } = (this.all = pointsOf(inputs));
    const spans = inputs.map(rangeOf).map(([low, high]) => high - low || 1);
    const distance = (a: number, b: number): number =>
      inputs.reduce((sum, values, k) => sum + ((values[a] - values[b]) / spans[k]) ** 2, 0) || Infinity;
    const neighbour = (row: number): number =>
      Array.from({ length: 1 + random.int(NEIGHBOUR_TRIALS) }, () => random.int(count)).reduce((a, b) =>
        distance(row, b) < distance(row, a) ? b : a,
      );
    const extremes = extremeRows(inputs);
    const blends = Array.from({ length: BLOCK }, (_, i) => {
      const from = extremes[i] ?? random.int(count);
      return { from, to: neighbour(from), share: i < extremes.length ? 0 : random.next() };
    });
    this.probes = pointsOf(
      inputs.map((values) =>
        Float64Array.from(blends, ({ from, to, share }) => values[from] + share * (values[to] - values[from])),
      ),
    );
    const [low, high] = rangeOf(seen.target);
    this.outside = boxOf(seen, 1, OUTSIDE_POINTS);
    this.bounds = [low - SPIKE * (high - low), high + SPIKE * (high - low)];
  }

  /** Costs the same on any table. */
  passes(expression: Expression): boolean {
    return isTameAt(expression, this.probes, this.bounds) && !this.levels.swings(expression);
  }

  /** The refiner's stricter test: a long equation must also be defined well outside the data's range. */
  isRobust(expression: Expression): boolean {
    if (!this.passes(expression)) return false;
    return (
      complexityOf(expression) <= MAX_PARTIAL_COMPLEXITY ||
      !valuesOf(expression, this.outside, OUTSIDE_POINTS).some(Number.isNaN)
    );
  }

  passesEveryRow(expression: Expression): boolean {
    return this.passes(expression) && isTameAt(expression, this.all, [-Infinity, Infinity]);
  }
}
