// Chooses the tokens of one forward pass, within the limits on rows and on attention's memory.
import { attentionWork, type BatchLimits } from '../memory.js';
import { bytesOf } from '../runtime/tensor.js';
import { PrefixTree } from './prefix-tree.js';
import type { Sequence } from './sequence.js';
import type { Piece, StepContext } from './step.js';

/** A slot counts as filled as soon as it is planned, since a step writes the cache before it reads it. */
export class StepPlan {
  rows = 0;
  isFull = false;
  private readonly planned: Piece[][];
  private longest = 0;

  constructor(
    private readonly trees: PrefixTree[],
    private readonly limits: BatchLimits,
    private readonly context: StepContext,
  ) {
    this.planned = trees.map(() => []);
  }

  /** Adds as many of a sequence's unfed tokens as fit, and skips those that the cache already holds. */
  add(sequence: Sequence): void {
    const { trees, planned, limits } = this;
    const last = trees.length - 1;
    const unfilled = (stage: number, from: number, to: number): number => {
      while (from < to && trees[stage].isFilled[sequence.paths[stage][from]]) from++;
      return from;
    };
    sequence.fed = unfilled(last, sequence.fed, sequence.tokens.length);
    if (this.isFull || sequence.fed === sequence.tokens.length) return;
    const to = Math.min(sequence.tokens.length, sequence.fed + limits.stepTokens - this.rows);
    const [rows, longest] = [this.rows + to - sequence.fed, Math.max(this.longest, to)];
    const work = attentionWork(this.context.model.architecture, rows, planned[last].length + 1, longest);
    this.isFull =
      this.rows > 0 && bytesOf({ type: this.context.binding.variant.type, shape: [work] }) > limits.attentionBytes;
    if (this.isFull) return;
    trees.forEach((tree, stage) => {
      const from = unfilled(stage, sequence.fed, to);
      for (let position = from; position < to; position++) tree.isFilled[sequence.paths[stage][position]] = 1;
      if (from < to) planned[stage].push({ sequence, from, to });
    });
    sequence.fed = to;
    Object.assign(this, { rows, longest, isFull: rows === limits.stepTokens });
  }

  /** In the trunk, replies to one prompt are put side by side, so that they gather it together. */
  pieces(): Piece[][] {
    return this.planned.map((pieces, stage) =>
      stage < this.planned.length - 1 ? pieces.toSorted((a, b) => a.sequence.request - b.sequence.request) : pieces,
    );
  }
}
