// The decoding loop, with continuous batching. A stream has its own KV cache, and fills each step with the sequences that
// have begun, and then with waiting ones for as long as the step and the cache have room.
import { shortHash } from '../../hash.js';
import { sum } from '../../statistics.js';
import { noiseTensors, type Binding, type Model } from '../binding.js';
import type { Arithmetic } from '../graph/products.js';
import type { BatchLimits } from '../memory.js';
import type { DeviceTensor, Tensors } from '../runtime/tensor.js';
import { PrefixTree } from './prefix-tree.js';
import { PromptSequence, type Sequence } from './sequence.js';
import { StepPlan } from './step-plan.js';
import { runStep, tokenOf, type StepContext } from './step.js';

export class Stream {
  /** The tokens that have gone through the last stage, and the steps that took them. */
  readonly counts = { tokens: 0, steps: 0 };
  private readonly cache = new Map<string, DeviceTensor>();
  /** One for each stage. A text in the trunk is the same for all members, and in the last stage may be one member's own. */
  private trees: PrefixTree[] = [];
  /** A hash of the prompts that the trees keep between calls, and of the weights that read them. */
  private keptPrompts?: string;

  constructor(
    private readonly model: Model,
    private readonly limits: BatchLimits,
  ) {}

  async run(binding: Binding, sequences: Sequence[], threads: number): Promise<void> {
    const { device } = this.model;
    const members = [...new Set(sequences.map(({ member }) => member))];
    const noise = await noiseTensors(this.model, binding.population, members);
    try {
      const context: StepContext = {
        model: this.model,
        binding,
        threads,
        headRows: this.limits.headRows,
        tensors: [noise, binding.tensors, this.cacheFor(binding)],
        places: new Map(members.map((member, place) => [member, place])),
      };
      const kept = await this.prefill(context, sequences);
      const finished = await this.decode(context, sequences);
      // Only trees that keep their prompts are used again.
      if (kept) for (const sequence of finished) this.truncate(sequence, 0);
      this.keptPrompts = kept;
    } finally {
      device.release(...Object.values(noise));
    }
  }

  /**
   * Resets the cache. If the noise does not touch the prompts, they are prefilled and kept for the next call, which is
   * usually more members on the same prompts, and their hash is returned. The prefill has steps of its own, so that
   * no result depends on whether the prompts were already cached.
   */
  private async prefill(context: StepContext, sequences: Sequence[]): Promise<string | undefined> {
    const { population, variant, stages, trunk } = context.binding;
    const { architecture, weights } = this.model;
    const { longest } = this.limits;
    const cacheTokens = this.slots(variant.type);
    const firsts = new Map(sequences.map((sequence) => [sequence.request, sequence]));
    const prompts = [...firsts.values()].map((sequence) => new PromptSequence(sequence));
    const tokens = sum(prompts.map(({ maxLength }) => maxLength));
    const keeps = population.noise?.kind === 'outputs' && tokens <= Math.min(cacheTokens / 2, cacheTokens - longest);
    const state = [weights.revision, trunk, variant.forms, variant.type, prompts.map(({ tokens }) => tokens)];
    const [before, key] = [this.keptPrompts, keeps ? shortHash(JSON.stringify(state)) : undefined];
    // Set again only if the call succeeds, since a failure leaves the trees half filled.
    this.keptPrompts = undefined;
    if (key && key === before) return key;
    this.trees = stages.map(() => new PrefixTree(cacheTokens, architecture.vocabulary));
    if (keeps) await this.decode(context, prompts);
    return key;
  }

  /** Runs sequences to their end, and returns those that still hold slots. They are evicted late, so that others can share their prefixes. */
  private async decode(context: StepContext, sequences: Sequence[]): Promise<Sequence[]> {
    const finished: Sequence[] = [];
    let active: Sequence[] = [];
    let next = 0;
    while (next < sequences.length || active.length > 0) {
      const step = new StepPlan(this.trees, this.limits, context);
      for (const sequence of active) step.add(sequence);
      let reserved = active.reduce((total, sequence) => total + sequence.maxLength - sequence.tokens.length, 0);
      while (next < sequences.length && !step.isFull) {
        const sequence = sequences[next];
        if (this.slotsNeeded(sequence, context) + reserved <= this.trees.at(-1)!.free) {
          this.extend(sequence, context);
          reserved += sequence.maxLength - sequence.tokens.length;
          active.push(sequence);
          step.add(sequence);
          next++;
        } else if (finished.length > 0) this.truncate(finished.shift()!, 0);
        else if (active.length > 0) break;
        else throw new Error(`A sequence of ${sequence.maxLength} tokens does not fit the cache.`);
      }
      if (step.rows > 0) await this.forward(context, step);
      finished.push(...active.filter(({ fed, tokens }) => fed === tokens.length));
      active = active.filter(({ fed, tokens }) => fed < tokens.length);
    }
    return finished;
  }

  private async forward(context: StepContext, step: StepPlan): Promise<void> {
    this.counts.tokens += step.rows;
    this.counts.steps++;
    const changed = new Set<Sequence>();
    for (const [row, prediction] of await runStep(context, step.pieces())) {
      const { sequence, position } = row;
      if (changed.has(sequence) || sequence.take(prediction, tokenOf(row))) continue;
      changed.add(sequence);
      this.truncate(sequence, position + 1);
      this.extend(sequence, context);
    }
  }

  /** The slots that a sequence may yet take in the last stage. It never takes more in the trunk. */
  private slotsNeeded(sequence: Sequence, context: StepContext): number {
    const shareable = sequence.tokens.slice(0, sequence.shareable);
    return sequence.maxLength - this.trees.at(-1)!.matched(shareable, ownerOf(sequence, context));
  }

  private extend(sequence: Sequence, context: StepContext): void {
    const { paths, tokens, shareable } = sequence;
    const last = this.trees.length - 1;
    if (last > 0) this.trees[0].extend(paths[0], tokens, 0, Infinity);
    this.trees[last].extend(paths[last], tokens, ownerOf(sequence, context), shareable);
  }

  private truncate(sequence: Sequence, from: number): void {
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
function ownerOf({ member }: Sequence, { binding }: StepContext): number {
  return binding.population.noise?.kind === 'weights' ? member : 0;
}
