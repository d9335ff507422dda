// Runs many members on many prompts at once, on one GPU.
import { messageOf, PermanentError } from '../../errors.js';
import { isMatrix, tensorSpecs, type Architecture } from '../architecture.js';
import type { Decoder, ForcedRequest, Generation, GenerationRequest, Prediction } from '../decoder.js';
import type { Population } from '../population.js';
import { wavesOf, type Sequence } from './lanes.js';
import { LoopRunner } from './loop-runner.js';
import { DeviceMatrices, suits, type Matrix } from './matrices.js';
import { causeOf, type Target } from './provider.js';
import type { Runner, StepResult } from './runner.js';
import { StepRunner } from './step-runner.js';
import { populationInputs, waveOf, type Read } from './wave.js';

const GB = 1e9;
/** A loop runs no further ahead of `choose` than this, since it holds each step's logits. */
const LOOK_AHEAD = 64;
const NO_LOGITS = new Float32Array(0);

/** One call's work. */
interface Batch {
  population: Population;
  sequences: Sequence[];
  /** Empty if replies are forced. */
  requests: GenerationRequest[];
  wantsLogits: boolean;
  /** Gives whether the sequence needs more steps. */
  take(read: Read, result: StepResult, row: number, logits: Float32Array): boolean;
}

/** What is on the device. */
interface Held {
  key: unknown[];
  matrices: Matrix[];
  runner: Runner;
  /** Bytes, beside the matrices. */
  room: number;
}

/** Holds one set of matrices on the device at a time, and takes one call at a time. */
export class GpuEngine implements Decoder {
  private readonly matrices: DeviceMatrices;
  private held?: Held;
  /** Whether the steps run in a loop that the host cannot steer. */
  private readonly loops: boolean;
  /** How often matrices have gone to the device, and how many steps and waves it has taken. */
  readonly counts = { uploads: 0, waves: 0, steps: 0 };

  /** `memory` is in GB. WebGPU has no `halfProducts`, since its kernels would add up long rows in float16 too. */
  constructor(
    readonly architecture: Architecture,
    private readonly gpu: Target & { memory?: number },
    private readonly halfProducts = gpu.provider !== 'webgpu',
  ) {
    this.matrices = new DeviceMatrices(architecture);
    this.loops = gpu.provider !== 'webgpu';
  }

  async release(): Promise<void> {
    const { held } = this;
    this.held = undefined;
    await held?.runner.release();
  }

  async generate(population: Population, requests: GenerationRequest[]): Promise<Generation[][]> {
    const replies = population.members.map(() => requests.map((): Generation => ({ tokens: [], cutOff: false })));
    const wantsLogits = requests.some(({ choose }) => choose);
    const horizon = this.loops && wantsLogits ? LOOK_AHEAD : Infinity;
    const open = new Set(replies.flat());

    const take: Batch['take'] = ({ sequence: { member, request } }, { picks }, row, logits) => {
      const { choose, isFinished, maxTokens } = requests[request];
      const reply = replies[member][request];
      const token = choose ? choose(logits, reply.tokens, member) : picks[row];
      const isOnCourse = token === picks[row] || !this.loops;
      picks[row] = token;
      reply.tokens.push(token);
      const isWhole = isFinished(reply.tokens);
      reply.cutOff = !isWhole && reply.tokens.length >= maxTokens;
      if (isWhole || reply.cutOff) open.delete(reply);
      return isOnCourse && open.has(reply);
    };

    // A reply that a loop left unfinished, or guessed wrongly, starts again with its tokens so far as part of its prompt.
    while (open.size > 0) {
      const sequences = replies.flatMap((row, member) =>
        row.flatMap((reply, request): Sequence[] => {
          const { prompt, maxTokens } = requests[request];
          const picks = Math.min(horizon, maxTokens - reply.tokens.length);
          return open.has(reply) ? [{ member, request, prompt: [...prompt, ...reply.tokens], forced: [], picks }] : [];
        }),
      );
      await this.run({ population, sequences, requests, wantsLogits, take });
    }
    return replies;
  }

  async force<T>(
    population: Population,
    requests: ForcedRequest[],
    make: (prediction: Prediction, request: number, token: number) => T,
    { wantsLogits = false } = {},
  ): Promise<T[][][]> {
    const taken = population.members.map(() => requests.map((): T[] => []));
    const sequences = population.members
      .flatMap((_, member) =>
        requests.map(({ prompt, reply }, request) => ({ member, request, prompt, forced: reply, picks: 0 })),
      )
      .filter(({ forced }) => forced.length > 0);
    const take: Batch['take'] = ({ sequence: { member, request }, at }, { picks, logProbabilities }, row, logits) => {
      taken[member][request].push(
        make({ likeliest: picks[row], logProbability: logProbabilities[row], logits }, request, at),
      );
      return true;
    };
    if (sequences.length > 0) await this.run({ population, sequences, requests: [], wantsLogits, take });
    return taken;
  }

  private async run(batch: Batch): Promise<void> {
    const { architecture } = this;
    const { vocabulary } = architecture;
    const { population, sequences, requests, wantsLogits, take } = batch;
    try {
      const { runner, room } = await this.hold(batch);
      const shared = populationInputs(architecture, population);
      const noise = Object.values(shared).reduce((total, { size }) => total + 4 * size, 0);
      const bytes = Math.max(room / 2, room - noise);
      for (const { lanes, shape } of wavesOf(sequences, {
        architecture,
        bytes,
        holdsLogits: this.loops && wantsLogits,
      })) {
        const wave = waveOf(architecture, lanes, shape, wantsLogits);
        const live = new Set(lanes.flatMap((lane) => lane.sequences));
        let step = 0;
        this.counts.waves++;
        for await (const result of runner.run({ ...wave, inputs: { ...wave.inputs, ...shared } }, requests)) {
          this.counts.steps++;
          wave.steps[step++].reads.forEach((read, row) => {
            if (!read || !live.has(read.sequence)) return;
            const logits = wantsLogits ? result.logits.subarray(row * vocabulary, (row + 1) * vocabulary) : NO_LOGITS;
            if (!take(read, result, row, logits)) live.delete(read.sequence);
          });
          if (live.size === 0 && !this.loops) break;
        }
      }
    } catch (error) {
      if (!/out of memory|OUT_OF_DEVICE_MEMORY|OUTOFMEMORY|Failed to allocate|ALLOC_FAILED/i.test(messageOf(error)))
        throw error;
      throw new PermanentError(
        `GPU ${this.gpu.index} ran out of memory: ${causeOf(error)}\n` +
          'Close what else uses it, lower --gpu-memory, or take a smaller model.',
      );
    }
  }

  /** Matrices are a graph's constants, so a change to any of them opens a new session. Gains and biases are inputs. */
  private async hold({ population: { weights, directions, mayRound = false }, requests }: Batch): Promise<Held> {
    const { architecture, gpu, held } = this;
    const halfProducts = mayRound && this.halfProducts;
    const factored = [...(directions?.factors.keys() ?? [])];
    const draws = this.loops && requests.some(({ draw }) => draw);
    const revisions = tensorSpecs(architecture)
      .filter(isMatrix)
      .map(({ name }) => weights.revisionOf(name));
    const key = [weights, halfProducts, factored.join(), draws, ...revisions];
    if (
      held?.key.every((part, index) => part === key[index]) &&
      held.matrices.every((matrix) => suits(matrix, mayRound))
    )
      return held;

    await this.release();
    const matrices = await this.matrices.of(weights, mayRound);
    const size = [...matrices.values()].reduce((total, { values }) => total + values.byteLength, 0);
    const room = gpu.memory ? gpu.memory * GB - size : Math.max(2 * GB, size / 3);
    if (room <= 0) {
      throw new PermanentError(
        `The model's matrices take ${(size / GB).toFixed(1)} GB on the GPU, and --gpu-memory is ${gpu.memory}. Raise it.`,
      );
    }
    const model = { architecture, matrices, halfProducts, factored, blockElements: Math.min(2 ** 26, room / 64) };
    const runner = await (this.loops ? LoopRunner.open(model, gpu, draws) : StepRunner.open(model, gpu));
    this.counts.uploads++;
    return (this.held = { key, matrices: [...matrices.values()], runner, room });
  }
}
