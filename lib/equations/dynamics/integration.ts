// Dormand and Prince's Runge-Kutta pair, for several copies of a system at once. All take the steps of the first,
// so their differences are smooth derivatives (internal numerical differentiation).
import { meter } from '../numerics/tape.js';
import { isOperation, Slots, type Expression } from '../syntax/expression.js';
import { UNARY } from '../syntax/functions.js';
import { timesOf, type Course, type Span } from './series.js';
import { between } from './smoothing.js';
import { valuesIn, type System } from './system.js';

export interface Accuracy {
  /** The relative error allowed in one step. */
  tolerance: number;
  /** A system that needs more steps than this, on average, is too stiff or has blown up. */
  stepsPerRow: number;
}

/** A search tries thousands of systems, and one that moves far faster than its rows is not supported by them. */
export const SEARCHING: Accuracy = { tolerance: 1e-6, stepsPerRow: 20 };
/** For what is reported. */
export const REPORTING: Accuracy = { tolerance: 1e-9, stepsPerRow: 3000 };

const NODES = [0, 1 / 5, 3 / 10, 4 / 5, 8 / 9, 1, 1];
const STAGES = [
  [],
  [1 / 5],
  [3 / 40, 9 / 40],
  [44 / 45, -56 / 15, 32 / 9],
  [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729],
  [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656],
  [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
];
const ERRORS = [71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40];
/** The usual bounds and margin on the change of a step's length. */
const STEP_CHANGE = { least: 0.2, most: 5, margin: 0.9 };
/** Near zero, a state's error is measured against this share of its spread. */
const SMALL_STATE = 1e-3;
/** A state this many times its spread from the data has blown up. */
const BLOW_UP = 1e8;
/** A short span gets the steps of this many more rows. */
const SPARE_ROWS = 10;

/** One operation, on the copies that lie at these places in the registers. */
interface Step {
  op: 'add' | 'mul' | 'reciprocal' | 'pow' | 'min' | 'max' | 'less' | 'choose' | 'unary';
  out: number;
  a: number;
  b: number;
  c: number;
  apply: (x: number) => number;
}

export class Flow {
  /** Each state's copies, side by side. */
  readonly state: Float64Array;
  /** The columns' copies, then the steps' results. */
  private readonly registers: Float64Array;
  private readonly steps: Step[] = [];
  private readonly rates: number[];
  private readonly stages: Float64Array[];
  private readonly constants: number[] = [];
  private readonly drivers = new Set<number>();
  private readonly work: number;

  constructor(
    system: System,
    private readonly course: Course,
    readonly copies: number,
    private readonly accuracy: Accuracy,
  ) {
    const slots = new Slots();
    const literals = new Map<number, number>();
    let size = course.columns.length * copies;
    const take = (): number => (size += copies) - copies;
    const emit = (op: Step['op'], a: number, b = 0, c = 0, apply = Math.abs): number => {
      this.steps.push({ op, out: take(), a, b, c, apply });
      return this.steps.at(-1)!.out;
    };
    const compile = (node: Expression): number => {
      if (node.op === 'input' && node.index >= course.states) this.drivers.add(node.index);
      if (node.op === 'input') return node.index * copies;
      if (node.op === 'constant') return (this.constants[slots.of(node)] ??= take());
      if (!isOperation(node)) return literals.get(node.value) ?? literals.set(node.value, take()).get(node.value)!;
      const { op } = node;
      const args = node.args.map(compile);
      const [a, b] = args;
      if (op === 'where') return emit('choose', emit('less', a, b), args[2], args[3]);
      const exponent = op === 'pow' && node.args[1].op === 'literal' ? node.args[1].value : NaN;
      if (exponent === -1) return emit('reciprocal', a);
      if (exponent === 2 || exponent === 3) return emit('mul', a, exponent === 2 ? a : emit('mul', a, a));
      if (op === 'add' || op === 'mul' || op === 'pow' || op === 'min' || op === 'max')
        return args.reduce((left, right) => emit(op, left, right));
      return emit('unary', a, 0, 0, UNARY[op].value);
    };
    this.rates = system.map(compile);
    this.registers = new Float64Array(size);
    for (const [value, at] of literals) this.registers.fill(value, at, at + copies);
    this.state = new Float64Array(course.states * copies);
    this.stages = NODES.map(() => this.state.slice());
    const slow = this.steps.filter(({ op }) => op === 'pow' || op === 'unary').length;
    this.work = 6 * (60 + 10 * this.steps.length + copies * (2 * this.steps.length + 30 * slow + 10 * course.states));
  }

  /** In every copy, but for one in which it is larger by `shift`. */
  setConstant(slot: number, value: number, copy = 0, shift = 0): void {
    const at = this.constants[slot];
    this.registers.fill(value, at, at + this.copies)[at + copy] += shift;
  }

  /** Carries `state` over a span's rows, and visits each. False if it had to give up on the way. */
  follow([from, to]: Span, visit: (row: number) => void): boolean {
    const { state, registers, stages } = this;
    const times = timesOf(this.course);
    let left = this.accuracy.stepsPerRow * (to - from + SPARE_ROWS);
    let wanted = Infinity;
    visit(from);
    if (to - from < 2) return true;
    registers.set(state);
    this.evaluate(stages[0], from, 0);
    for (let row = from; row < to - 1; visit(++row)) {
      const gap = times[row + 1] - times[row];
      for (let done = 0; done < gap;) {
        if (left-- === 0) return false;
        const isLast = wanted >= gap - done;
        const step = isLast ? gap - done : wanted;
        const error = this.attempt(row, done / gap, step / gap, step);
        const { least, most, margin } = STEP_CHANGE;
        const change = Math.min(most, Math.max(least, margin * error ** -0.2 || least));
        wanted = isLast && change >= 1 ? Math.max(wanted, step * change) : step * change;
        if (!(error <= 1)) continue;
        for (let i = 0; i < state.length; i++) state[i] = registers[i];
        [stages[0], stages[6]] = [stages[6], stages[0]];
        done = isLast ? gap : done + step;
        if (this.hasBlownUp(row)) return false;
      }
    }
    return true;
  }

  private hasBlownUp(row: number): boolean {
    const { scales, smoothed } = this.course;
    return scales.some((scale, i) => Math.abs(this.state[i * this.copies] - smoothed[i][row]) > BLOW_UP * scale);
  }

  /** Leaves the next state in the registers, and returns its error as a multiple of what is allowed. */
  private attempt(row: number, begun: number, share: number, step: number): number {
    const { state, registers, stages, copies } = this;
    for (let stage = 1; stage < NODES.length; stage++) {
      const weights = STAGES[stage];
      for (let i = 0; i < state.length; i++) registers[i] = state[i];
      for (let earlier = 0; earlier < stage; earlier++) {
        const weight = step * weights[earlier];
        const rates = stages[earlier];
        for (let i = 0; i < state.length; i++) registers[i] += weight * rates[i];
      }
      this.evaluate(stages[stage], row, begun + NODES[stage] * share);
    }
    meter.work += this.work;
    let worst = 0;
    for (let i = 0; i < this.rates.length; i++) {
      let error = 0;
      for (let stage = 0; stage < NODES.length; stage++) error += ERRORS[stage] * stages[stage][i * copies];
      const size = Math.abs(state[i * copies]) + SMALL_STATE * this.course.scales[i];
      worst = Math.max(worst, Math.abs(step * error) / (this.accuracy.tolerance * size));
    }
    return worst;
  }

  /** The rates at the states in the registers, at a share of the way from a row to the next. */
  private evaluate(into: Float64Array, row: number, share: number): void {
    const { registers: r, copies: n, course } = this;
    if (this.drivers.size > 0) {
      const times = timesOf(course);
      for (const index of this.drivers) {
        const value = between(course.smoothed[index], course.slopes[index], row, times[row + 1] - times[row], share);
        r.fill(value, index * n, (index + 1) * n);
      }
    }
    for (const { op, out, a, b, c, apply } of this.steps) {
      if (op === 'mul') for (let k = 0; k < n; k++) r[out + k] = r[a + k] * r[b + k];
      else if (op === 'add') for (let k = 0; k < n; k++) r[out + k] = r[a + k] + r[b + k];
      else if (op === 'reciprocal') for (let k = 0; k < n; k++) r[out + k] = 1 / r[a + k];
      else if (op === 'unary') for (let k = 0; k < n; k++) r[out + k] = apply(r[a + k]);
      else if (op === 'pow') for (let k = 0; k < n; k++) r[out + k] = r[a + k] ** r[b + k];
      else if (op === 'less') for (let k = 0; k < n; k++) r[out + k] = Number(r[a + k] < r[b + k]);
      else if (op === 'choose') for (let k = 0; k < n; k++) r[out + k] = r[a + k] ? r[b + k] : r[c + k];
      else for (let k = 0; k < n; k++) r[out + k] = Math[op](r[a + k], r[b + k]);
    }
    for (let i = 0; i < this.rates.length; i++) for (let k = 0; k < n; k++) into[i * n + k] = r[this.rates[i] + k];
  }
}

/** Each state in every row, from a start for each span. It is NaN from where the integration had to give up. `constants` are by span. */
export function integrate(system: System, course: Course, starts: number[][], constants?: number[][]): Float64Array[] {
  const flow = new Flow(system, course, 1, REPORTING);
  const own = valuesIn(system);
  const paths = system.map(() => timesOf(course).map(() => NaN));
  course.spans.forEach((span, index) => {
    if (!starts[index].every(Number.isFinite)) return;
    (constants?.[index] ?? own).forEach((value, slot) => flow.setConstant(slot, value));
    flow.state.set(starts[index]);
    flow.follow(span, (row) => paths.forEach((path, state) => (path[row] = flow.state[state])));
  });
  return paths;
}
