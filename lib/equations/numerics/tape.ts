// Compiles an expression to a list of steps over blocks of rows, with exact derivatives in reverse mode.
import { isNumber, isOperation, Slots, type Expression } from '../syntax/expression.js';
import { backward, forward, ON_CONSTANT, ON_LINEAR_CONSTANT, ON_NO_CONSTANT, type Step } from './kernels.js';
import type { Rows } from './rows.js';
import { BLOCK, fill, loops, scratch, type Vector } from './simd/loops.js';

/**
 * Counts the work done in this thread. Budgets are differences of it, and so never depend on the clock.
 * Each number that is added to it, here and elsewhere, is a rough time in nanoseconds for the code beside it.
 * Changing one changes where a seeded search stops.
 */
export const meter = { work: 0 };

/** The buffers that every tape has in the same place. */
const [WEIGHTS, TARGET, RESIDUAL] = [0, 1, 2].map((index) => scratch.buffer(index));

export function blocksOf(rows: Rows): Rows[] {
  if (rows.count <= BLOCK) return [rows];
  return Array.from({ length: Math.ceil(rows.count / BLOCK) }, (_, index) => {
    const cut = (values: Float64Array): Float64Array => values.subarray(index * BLOCK, (index + 1) * BLOCK);
    const target = cut(rows.target);
    return { count: target.length, inputs: rows.inputs.map(cut), target, weights: cut(rows.weights) };
  });
}

/** Tapes share their buffers, so what one has computed holds only until another runs. */
export class Tape {
  /** The step that gives each node's value, by the node's position. */
  readonly nodes: Step[] = [];
  /** The constants' values in the expression, by slot. */
  readonly start: number[] = [];
  /** The slots of constants in which the expression is jointly linear. */
  readonly linear: number[] = [];
  private readonly steps: Step[] = [];
  private readonly uses: Step[][] = [];
  private readonly slots = new Slots();
  /** By the input's index. */
  private readonly inputs: Vector[] = [];
  private buffers = 3;
  private block?: Rows;

  constructor(expression: Expression) {
    this.compile(expression);
    meter.work += 400 * this.steps.length;
  }

  /** Chooses linear constants greedily, and marks the steps that lead to them. */
  findLinear(): void {
    for (let slot = 0; slot < this.start.length; slot++) {
      this.linear.push(slot);
      if (this.degree(this.nodes[0]) > 1) this.linear.pop();
    }
    for (const step of this.steps) {
      if (this.linear.includes(step.slot) || step.args.some(({ dependence }) => dependence === ON_LINEAR_CONSTANT))
        step.dependence = ON_LINEAR_CONSTANT;
    }
  }

  /** The values on one block. Steps whose arguments have not changed since the last run are skipped. */
  run(block: Rows, values: number[] = this.start): Float64Array {
    const { count } = block;
    const fresh = scratch.holder !== this || this.block !== block;
    if (fresh) this.load(block);
    let cost = 0;
    for (const step of this.steps) {
      const { args } = step;
      step.changed = fresh;
      if (args.length > 0) {
        for (const arg of args) step.changed ||= arg.changed;
        if (step.changed) cost += forward(step, count);
      } else if (step.op !== 'input') {
        const number = step.slot < 0 ? step.number : values[step.slot];
        step.changed ||= number !== step.number;
        if (!step.changed) continue;
        step.number = number;
        fill(step.value, number, count);
        cost += 0.125;
      }
    }
    meter.work += cost * count + 30 * this.steps.length;
    return this.nodes[0].value.values;
  }

  /** After `run`, the weighted residual. */
  residual(count: number): Vector {
    loops.residual(count, RESIDUAL.at, WEIGHTS.at, TARGET.at, this.nodes[0].value.at);
    return RESIDUAL;
  }

  /** After `run`, fills in the adjoints of the steps with at least this dependence. */
  differentiate(count: number, dependence: number): void {
    this.nodes[0].adjoint = WEIGHTS;
    let cost = 0;
    for (let i = this.steps.length - 1; i >= 0; i--) {
      const step = this.steps[i];
      for (let k = 0; k < step.args.length; k++)
        if (step.args[k].dependence >= dependence) cost += backward(step, k, count);
    }
    meter.work += cost * count + 15 * this.steps.length;
  }

  /** After `differentiate`, one constant's column of the weighted Jacobian. */
  column(slot: number, count: number): Vector {
    const uses = this.uses[slot];
    if (uses.length === 1) return uses[0].adjoint;
    // A constant has no logarithm to keep, which leaves that buffer for the total.
    const total = uses[0].logarithm;
    fill(total, 0, count);
    for (const { adjoint } of uses) loops.addNumbers(count, total.at, total.at, adjoint.at);
    return total;
  }

  private load(block: Rows): void {
    scratch.holder = this;
    this.block = block;
    WEIGHTS.values.set(block.weights);
    TARGET.values.set(block.target);
    this.inputs.forEach(({ values }, index) => values.set(block.inputs[index]));
  }

  /** The degree in the linear constants, where anything above 1 only means that it is not linear. */
  private degree({ op, args, slot }: Step): number {
    if (args.length === 0) return Number(this.linear.includes(slot));
    if (op === 'mul') return this.degree(args[0]) + this.degree(args[1]);
    let degree = 0;
    for (let i = 0; i < args.length; i++) {
      const passes = op === 'add' || (op === 'where' && i > 1);
      degree = Math.max(degree, this.degree(args[i]) * (passes ? 1 : 2));
    }
    return degree;
  }

  private compile(node: Expression): Step {
    const position = this.nodes.push(this.nodes[0]) - 1;
    let step: Step;
    if (isOperation(node)) {
      const args = node.args.map((arg) => this.compile(arg));
      const chains = node.op === 'add' || node.op === 'mul';
      // From the right, so that a change of the leading coefficient leaves the rest of a product as it is.
      step = chains ? args.reduceRight((rest, arg) => this.emit(node.op, [arg, rest], 0)) : this.emit(node.op, args, 0);
    } else step = this.emit(node.op, [], isNumber(node) ? node.value : node.index);
    if (node.op === 'constant') {
      step.slot = this.slots.of(node);
      step.dependence = ON_CONSTANT;
      this.start[step.slot] = node.value;
      (this.uses[step.slot] ??= []).push(step);
    }
    return (this.nodes[position] = step);
  }

  private emit(op: Step['op'], args: Step[], number: number): Step {
    const dependence = args.some((arg) => arg.dependence > ON_NO_CONSTANT) ? ON_CONSTANT : ON_NO_CONSTANT;
    const step = {
      op,
      args,
      number,
      slot: -1,
      dependence,
      changed: true,
      value: op === 'input' ? (this.inputs[number] ??= this.take()) : this.take(),
      adjoint: this.take(),
      logarithm: op === 'pow' || op === 'constant' ? this.take() : RESIDUAL,
    };
    this.steps.push(step);
    return step;
  }

  private take(): Vector {
    return scratch.buffer(this.buffers++);
  }
}

/** The expression's value in each row. */
export function valuesOf(expression: Expression, inputs: Float64Array[], count: number): Float64Array {
  const tape = new Tape(expression);
  const values = new Float64Array(count);
  blocksOf({ count, inputs, target: values, weights: values }).forEach((block) =>
    block.target.set(tape.run(block).subarray(0, block.count)),
  );
  return values;
}
