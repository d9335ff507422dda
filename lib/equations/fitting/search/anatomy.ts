// What each constant of an equation does: which ones place a feature among the rows, and which set a wave's rate and phase.
// It is read from where they stand in the expression, so it holds for any shape and spelling. Constants must have names.
import type { Rows } from '../../numerics/rows.js';
import { Tape, valuesOf } from '../../numerics/tape.js';
import {
  inputsOf,
  isOperation,
  literal,
  mapLeaves,
  nodesOf,
  subtract,
  usesInput,
  valueAt,
  type Expression,
  type Operation,
} from '../../syntax/expression.js';
import { constantNames } from '../model.js';

/** The secant method needs two steps for a line, and a few more for a gentle curve. */
const SECANT_STEPS = 20;
/** A root is found once a step changes it by less than this share, or leaves less than this share of the first miss. */
const ROOT_TOLERANCE = 1e-12;

/** One use of a nonlinear constant. */
export interface Seat {
  slot: number;
  /** The smallest part that holds both it and an input. For a comparison, that is the difference of the two sides. */
  core: Expression;
  /** From the operation that gives the core up to the root. */
  path: Operation[];
}

/** A constant that puts a peak, an edge or a bend where its core is zero. */
export interface Location extends Seat {
  /** The other nonlinear constants of that feature, such as its width. */
  companions: number[];
  /** Whether the equation jumps or has a kink there. */
  isBreak: boolean;
}

export interface Wave {
  angle: Expression;
  rates: number[];
  phases: number[];
}

const isPeriodic = ({ op }: Expression): boolean => op === 'sin' || op === 'cos' || op === 'tan';
const compares = ({ op }: Expression): boolean => op === 'where' || op === 'min' || op === 'max';

export const rowOf = ({ inputs }: Rows, row: number): number[] => inputs.map((values) => values[row]);

/** A root by the secant method, from two points. NaN if none is found. */
function rootOf(miss: (x: number) => number, a: number, b: number): number {
  let [missA, missB] = [miss(a), miss(b)];
  const negligible = ROOT_TOLERANCE * Math.min(Math.abs(missA), Math.abs(missB));
  for (let step = 0; step < SECANT_STEPS && Number.isFinite(missB - missA); step++) {
    if (Math.abs(missB) <= negligible || Math.abs(b - a) <= ROOT_TOLERANCE * Math.abs(b)) return b;
    [a, missA, b] = [b, missB, b - (missB * (b - a)) / (missB - missA)];
    missB = miss(b);
  }
  return NaN;
}

export class Anatomy {
  readonly names: string[];
  readonly linear: number[];
  /** Innermost first. */
  readonly seats: Seat[] = [];
  readonly locations: Location[];
  readonly waves: Wave[];

  constructor(readonly expression: Expression) {
    this.names = constantNames(expression);
    const tape = new Tape(expression);
    tape.findLinear();
    this.linear = tape.linear;
    this.findSeats(expression, []);
    this.seats.sort((a, b) => b.path.length - a.path.length);
    const offsets = this.seats.filter(({ core }) => core.op === 'add');
    // A constant that is added as a square, as a Lorentzian's width is, cannot bring the sum to zero.
    const places = offsets.filter(({ slot, core, path }) => !path.some(isPeriodic) && !this.isSquaredIn(core, slot));
    this.locations = places
      .filter((seat) => seat === places.findLast(({ slot }) => slot === seat.slot))
      .map((seat) => ({
        ...seat,
        companions: this.nonlinearIn(featureOf(seat, places)).filter((slot) => slot !== seat.slot),
        isBreak: places.some(
          ({ slot, path }) =>
            slot === seat.slot && path.some((node) => compares(node) || node.op === 'abs' || node.op === 'sign'),
        ),
      }));
    this.waves = nodesOf(expression)
      .filter((node): node is Operation => isPeriodic(node) && usesInput(node))
      .map((node) => {
        const slots = this.nonlinearIn(node);
        const phases = slots.filter((slot) => offsets.some((seat) => seat.slot === slot && seat.path.includes(node)));
        return { angle: node.args[0], phases, rates: slots.filter((slot) => !phases.includes(slot)) };
      });
  }

  slotsIn(node: Expression): number[] {
    return constantNames(node).map((name) => this.names.indexOf(name));
  }

  nonlinearIn(node: Expression): number[] {
    return this.slotsIn(node).filter((slot) => !this.linear.includes(slot));
  }

  /** A part's value in one row. */
  valueAt(node: Expression, values: number[], row: number[]): number {
    return valueAt(this.filled(node, values), row);
  }

  valuesOn(node: Expression, values: number[], { inputs, count }: Rows): Float64Array {
    return valuesOf(this.filled(node, values), inputs, count);
  }

  /** The value of one constant that gives a part the wanted mean in these rows. NaN if there is none. */
  solve(node: Expression, values: number[], slot: number, rows: number[][], wanted = 0): number {
    const miss = (value: number): number =>
      rows.reduce((total, row) => total + this.valueAt(node, values.with(slot, value), row), 0) / rows.length - wanted;
    // A step from the larger miss would lose the root in rounding, if that is far below 1.
    const root = rootOf(miss, 1, 0);
    return Number.isNaN(root) ? Math.exp(rootOf((power) => miss(Math.exp(power)), 0, 1)) : root;
  }

  private filled(node: Expression, values: number[]): Expression {
    return mapLeaves(node, (leaf) => (leaf.op === 'constant' ? literal(values[this.names.indexOf(leaf.name!)]) : leaf));
  }

  private isSquaredIn(core: Expression, slot: number): boolean {
    const row = Array.from({ length: Math.max(0, ...inputsOf(core)) + 1 }, () => 1);
    const [above, below] = [2, -2].map((value) =>
      this.valueAt(
        core,
        this.names.map((_, other) => (other === slot ? value : 3)),
        row,
      ),
    );
    return above === below;
  }

  private findSeats(node: Expression, above: Operation[]): void {
    if (!isOperation(node) || !usesInput(node)) return;
    const path = [node, ...above];
    node.args.forEach((arg, index) => {
      if (usesInput(arg)) return this.findSeats(arg, path);
      const core = compares(node) && index < 2 ? subtract(node.args[0], node.args[1]) : node;
      if (usesInput(core)) for (const slot of this.nonlinearIn(arg)) this.seats.push({ slot, core, path });
    });
  }
}

/** The largest part around a location that is no more than a term of the whole, and has no other along the same input. */
function featureOf({ slot, core, path }: Seat, all: Seat[]): Expression {
  const rivals = all.filter((other) => other.slot !== slot && String(inputsOf(other.core)) === String(inputsOf(core)));
  const end = path.findIndex(
    (node, at) => path.slice(at).every(({ op }) => op === 'add') || rivals.some((rival) => rival.path.includes(node)),
  );
  return path[end < 0 ? path.length - 1 : Math.max(0, end - 1)];
}
