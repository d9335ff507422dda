// The decoding loop. A stream has a cache of its own, and fills each step from its sequences: first those that have
// begun, then waiting ones for as long as the step and the cache have room.
import { nameFor } from '../../cache.js';
import { noiseTensors, type Binding, type Model } from '../binding.js';
import type { Arithmetic } from '../graph/products.js';
import { attentionWork, type BatchLimits } from '../memory.js';
import { bytesOf, type DeviceTensor, type Tensors } from '../runtime/tensor.js';
import { PrefixTree } from './prefix-tree.js';
import { PromptSequence, type Sequence } from './sequence.js';
import { runStep, tokenOf, type Piece, type Steps } from './step.js';

export class Stream {
  /** The tokens that have gone through the last stage, and the steps that took them. */
  readonly counts = { tokens: 0, steps: 0 };
  private readonly cache = new Map<string, DeviceTensor>();
  /** One for each stage. A text in the trunk is the same for all members, and in the last stage may be one member's own. */
  private trees: PrefixTree[] = [];
  /** Says which prompts the trees hold between calls. */
  private keptPrompts?: string;

  constructor(
    private readonly model: Model,
    private readonly limits: BatchLimits,
  ) {}

  async run(binding: Binding, sequences: Sequence[], threads: number): Promise<void> {
    const { device } = this.model;
    const members = [...new Set(sequences.map(({ member }) => member))];
    const drawn = await noiseTensors(this.model, binding.population, members);
    try {
      const steps: Steps = {
        ...{ model: this.model, binding, threads, headRows: this.limits.headRows },
        tensors: [drawn, binding.tensors, this.cacheFor(binding)],
        places: new Map(members.map((member, place) => [member, place])),
      };
      const kept = await this.begin(steps, sequences);
      for (const sequence of await this.drain(steps, sequences)) this.forget(sequence, 0);
      this.keptPrompts = kept;
    } finally {
      device.release(...Object.values(drawn));
    }
  }

  /**
   * Where noise spares the prompts, they are read first and kept for the next call, which is usually more members on
   * the same prompts. They have steps of their own, so that no number depends on whether they were kept.
   */
  private async begin(steps: Steps, sequences: Sequence[]): Promise<string | undefined> {
    const { population, variant, stages, trunk } = steps.binding;
    const { architecture, weights } = this.model;
    const { longest } = this.limits;
    const cacheTokens = this.slots(variant.type);
    const firsts = new Map(sequences.map((sequence) => [sequence.request, sequence]));
    const prompts = [...firsts.values()].map((sequence) => new PromptSequence(sequence));
    const tokens = prompts.reduce((total, { most }) => total + most, 0);
    const keeps = population.noise?.kind === 'outputs' && tokens <= Math.min(cacheTokens / 2, cacheTokens - longest);
    const state = [weights.revision, trunk, variant.forms, variant.type, prompts.map(({ tokens }) => tokens)];
    const [before, key] = [this.keptPrompts, keeps ? nameFor(JSON.stringify(state)) : undefined];
    // Until the call has ended well.
    this.keptPrompts = undefined;
    if (key && key === before) return key;
    this.trees = stages.map(() => new PrefixTree(cacheTokens, architecture.vocabulary));
    if (keeps) await this.drain(steps, prompts);
    return key;
  }

  /** Gives the finished sequences that still have slots. They give them up only when room is needed, so that others can share them. */
  private async drain(steps: Steps, sequences: Sequence[]): Promise<Sequence[]> {
    const finished: Sequence[] = [];
    let active: Sequence[] = [];
    let next = 0;
    while (next < sequences.length || active.length > 0) {
      const step = new StepPlan(this.trees, this.limits, steps);
      for (const sequence of active) step.add(sequence);
      let promised = active.reduce((total, sequence) => total + sequence.most - sequence.tokens.length, 0);
      while (next < sequences.length && !step.isFull) {
        const sequence = sequences[next];
        if (this.needs(sequence, steps) + promised <= this.trees.at(-1)!.free) {
          this.extend(sequence, steps);
          promised += sequence.most - sequence.tokens.length;
          active.push(sequence);
          step.add(sequence);
          next++;
        } else if (finished.length > 0) this.forget(finished.shift()!, 0);
        else if (active.length > 0) break;
        else throw new Error(`A sequence of ${sequence.most} tokens does not fit the cache.`);
      }
      if (step.rows > 0) await this.take(steps, step);
      finished.push(...active.filter(({ fed, tokens }) => fed === tokens.length));
      active = active.filter(({ fed, tokens }) => fed < tokens.length);
    }
    return finished;
  }

  private async take(steps: Steps, step: StepPlan): Promise<void> {
    this.counts.tokens += step.rows;
    this.counts.steps++;
    const changed = new Set<Sequence>();
    for (const [row, prediction] of await runStep(steps, step.pieces())) {
      const { sequence, position } = row;
      if (changed.has(sequence) || sequence.take(prediction, tokenOf(row))) continue;
      changed.add(sequence);
      this.forget(sequence, position + 1);
      this.extend(sequence, steps);
    }
  }

  /** The slots that a sequence may yet take in the last stage. It never takes more in the trunk. */
  private needs(sequence: Sequence, steps: Steps): number {
    const shareable = sequence.tokens.slice(0, sequence.shareable);
    return sequence.most - this.trees.at(-1)!.matched(shareable, ownerOf(sequence, steps));
  }

  private extend(sequence: Sequence, steps: Steps): void {
    const { paths, tokens, shareable } = sequence;
    const last = this.trees.length - 1;
    if (last > 0) this.trees[0].extend(paths[0], tokens, 0, Infinity);
    this.trees[last].extend(paths[last], tokens, ownerOf(sequence, steps), shareable);
  }

  private forget(sequence: Sequence, from: number): void {
    this.trees.forEach((tree, stage) => tree.truncate(sequence.paths[stage], from));
    sequence.fed = from;
  }

  private slots(type: Arithmetic): number {
    return (type === 'float16' ? 2 : 1) * this.limits.cacheTokens;
  }

  /** Each table is an output too, which writes it in place. */
  private cacheFor({ variant: { type }, trunk }: Binding): Tensors {
    const { device, architecture } = this.model;
    const { layers, keyValueHeads, headSize, hidden } = architecture;
    const { cache } = this;
    if (cache.get('0.keys')?.type !== type) {
      device.release(...cache.values());
      cache.clear();
    }
    const tensors: Tensors = {};
    const add = (name: string, width: number): void => {
      if (!cache.has(name)) cache.set(name, device.allocate(type, [this.slots(type), width]));
      tensors[name] = tensors[`${name}:out`] = cache.get(name)!;
    };
    for (let layer = 0; layer < layers; layer++) {
      for (const part of ['keys', 'values']) add(`${layer}.${part}`, keyValueHeads * headSize);
    }
    if (trunk > 0) add('residuals', hidden);
    return tensors;
  }
}

/** Whose prompts a sequence may share in the last stage. */
function ownerOf({ member }: Sequence, { binding }: Steps): number {
  return binding.population.noise?.kind === 'weights' ? member : 0;
}

/** The tokens of one step. A slot counts as filled from here on, since a step writes the cache before it reads it. */
class StepPlan {
  rows = 0;
  isFull = false;
  private readonly planned: Piece[][];
  private longest = 0;

  constructor(
    private readonly trees: PrefixTree[],
    private readonly limits: BatchLimits,
    private readonly steps: Steps,
  ) {
    this.planned = trees.map(() => []);
  }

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
    const work = attentionWork(this.steps.model.architecture, rows, planned[last].length + 1, longest);
    this.isFull =
      this.rows > 0 && bytesOf({ type: this.steps.binding.variant.type, shape: [work] }) > limits.attentionBytes;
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
