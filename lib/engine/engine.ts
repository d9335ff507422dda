// Runs many members on many prompts at once, on any device. It takes one call at a time.
import { availableParallelism } from 'node:os';
import { messageOf, PermanentError } from '../errors.js';
import type { Architecture } from '../model/architecture.js';
import type { Checkpoint } from '../model/checkpoint.js';
import { allFinished } from '../promises.js';
import { sum } from '../statistics.js';
import { bind, ropeTables, type Model } from './binding.js';
import { ForcedSequence, GeneratedSequence, type Sequence } from './decoding/sequence.js';
import { SAMPLED_FROM, samplerOf } from './decoding/sampler.js';
import { Speculation } from './decoding/speculation.js';
import { Overflow } from './decoding/step.js';
import { Stream } from './decoding/stream.js';
import type { HeadOutput } from './graph/decoder-graph.js';
import { lookUp } from './graph/products.js';
import type { Matrix } from './matrices.js';
import type { BatchLimits } from './memory.js';
import { Normals } from './normals.js';
import type { Population } from './population.js';
import type { ForcedRequest, Generation, GenerationRequest, Prediction, ExtraOutputs } from './requests.js';
import { causeOf } from './runtime/api.js';
import type { Backend } from './runtime/backends.js';
import { Device, type Target } from './runtime/device.js';
import type { Graph } from './runtime/graph.js';
import { indices, zeros, type DeviceTensor, type Tensors } from './runtime/tensor.js';
import { Weights } from './weights.js';

/** Below this hidden size, a matrix product ends before a second thread has woken. */
const MIN_HIDDEN_FOR_THREADS = 256;
const OUT_OF_MEMORY = /out of memory|OUT_OF_DEVICE_MEMORY|OUTOFMEMORY|Failed to allocate|ALLOC_FAILED/i;

/** A member and a request, by their numbers. */
type Pair = [number, number];

export class Engine implements Model {
  readonly normals: Normals;
  private readonly streams: Stream[];
  private ropes?: { positions: number; tables: Record<string, DeviceTensor> };

  private constructor(
    readonly architecture: Architecture,
    readonly device: Device,
    readonly weights: Weights,
    readonly limits: BatchLimits,
  ) {
    this.normals = new Normals(device);
    this.streams = Array.from({ length: limits.streams }, () => new Stream(this, limits));
  }

  /** Downloads the weights if need be. They go to the device when they are first used. */
  static async open(
    checkpoint: Checkpoint,
    limits: BatchLimits,
    target?: Target,
    backend?: Partial<Backend>,
  ): Promise<Engine> {
    const [stored, device] = [await checkpoint.tensors(), Device.open(target, backend)];
    return new Engine(checkpoint.architecture, device, new Weights(device, stored, limits), limits);
  }

  /** The tokens that have gone through the layers that members do not share, and the steps that took them. */
  get counts(): Stream['counts'] {
    const total = (name: keyof Stream['counts']): number => sum(this.streams.map(({ counts }) => counts[name]));
    return { tokens: total('tokens'), steps: total('steps') };
  }

  /** Replies as [member][request]. */
  async generate(population: Population, requests: GenerationRequest[]): Promise<Generation[][]> {
    const { sampling } = population;
    const wanted = { logits: requests.some(({ choose }) => choose), top: sampling && SAMPLED_FROM };
    const sequences = await this.run(population, requests, 'likeliest', wanted, (pairs) => {
      // Each stream speculates from its own replies alone, so that the timing of other streams changes nothing.
      const speculations: Speculation[] = [];
      return pairs.map(([member, request]) => {
        const way = sampling
          ? { sampler: samplerOf(sampling.temperature, sampling.seedOf(member, request)) }
          : { speculation: (speculations[request] ??= new Speculation(requests[request].prompt)) };
        return new GeneratedSequence(member, request, requests[request], way);
      });
    });
    return sequences.map((row) => row.map(({ reply }) => reply));
  }

  /** Teacher forcing: feeds the given replies, and maps each token's prediction with `take`. Returns [member][request][token]. */
  async teacherForce<T>(
    population: Population,
    requests: ForcedRequest[],
    take: (prediction: Prediction, request: number, token: number) => T,
    wanted: ExtraOutputs = {},
  ): Promise<T[][][]> {
    const sequences = await this.run(population, requests, 'logProbability', wanted, (pairs) =>
      pairs.map(([member, request]) => new ForcedSequence(member, request, requests[request], take)),
    );
    return sequences.map((row) => row.map(({ taken }) => taken));
  }

  /** Some tokens' rows of the output matrix. */
  async headRows(tokens: number[]): Promise<Matrix> {
    const { tied, vocabulary, hidden } = this.architecture;
    const name = `${tied ? 'embed_tokens' : 'lm_head'}.weight`;
    const head = await this.weights.tensor({ name, shape: [vocabulary, hidden] });
    const rows = zeros('float32', [tokens.length, hidden]);
    const build = (g: Graph): void =>
      void g.output('rows', lookUp(g, g.input('head', head.type), head.type, g.input('tokens', 'int32')));
    await this.device.run({ key: `rows of ${head.type}`, build }, { head, tokens: indices(tokens), rows });
    return rows;
  }

  close(): void {
    this.device.close();
  }

  /** `limits.longest` is an estimate, so the tables grow if a sequence needs it. */
  private async ropesFor(sequences: Sequence[]): Promise<Tensors> {
    const positions = sequences.reduce((most, { maxLength }) => Math.max(most, maxLength), this.limits.longest);
    if (!this.ropes || this.ropes.positions < positions) {
      const tables = await ropeTables(this, positions);
      this.device.release(...Object.values(this.ropes?.tables ?? {}));
      this.ropes = { positions, tables };
    }
    return this.ropes.tables;
  }

  private async run<Kind extends Sequence>(
    population: Population,
    requests: { prompt: number[] }[],
    output: HeadOutput,
    wanted: ExtraOutputs,
    make: (pairs: Pair[]) => Kind[],
  ): Promise<Kind[][]> {
    const { architecture, device, limits } = this;
    const parts = partition(population, requests, this.streams.length).map(make);
    const cores = device.backend.memory || architecture.hidden < MIN_HIDDEN_FOR_THREADS ? 1 : availableParallelism();
    // The streams share a graph's other threads.
    const threads = Math.max(1, cores - parts.length + 1);
    try {
      const binding = await bind(this, population, output, wanted);
      Object.assign(binding.tensors, await this.ropesFor(parts.flat()));
      await allFinished(parts.map((sequences, index) => this.streams[index].run(binding, sequences, threads)));
    } catch (error) {
      const hasRoom = limits.holdsMember || population.noise?.kind !== 'dense';
      if (error instanceof Overflow && hasRoom)
        return this.run({ ...population, mayRound: false }, requests, output, wanted, make);
      if (!device.backend.memory || !OUT_OF_MEMORY.test(messageOf(error))) throw error;
      throw new PermanentError(
        `GPU ${device.target.index} ran out of memory: ${causeOf(error)}\n` +
          'Close what else uses it, lower --gpu-memory, or take a smaller model.',
      );
    }
    const table = Array.from({ length: population.size }, (): Kind[] => []);
    for (const sequence of parts.flat()) table[sequence.member][sequence.request] = sequence;
    return table;
  }
}

/** Shares the work among streams, and keeps together what shares most: a member's prompts, or a prompt's members. */
function partition({ size, noise }: Population, requests: { prompt: number[] }[], streams: number): Pair[][] {
  const members = [...Array(size).keys()];
  // A step pads attention to its longest text.
  const byLength = [...requests.keys()].sort((a, b) => requests[a].prompt.length - requests[b].prompt.length);
  const groups =
    noise?.kind === 'weights'
      ? members.map((member) => byLength.map((request): Pair => [member, request]))
      : byLength.map((request) => members.map((member): Pair => [member, request]));
  const lots = groups.length < streams ? groups.flat().map((pair) => [pair]) : groups;
  // Neighbouring members may be mirror images, which share their factors. Prompts are parts in turn, to even out their lengths.
  const streamOf = (lot: number): number =>
    noise?.kind === 'weights' ? Math.floor((lot * streams) / lots.length) : lot % streams;
  const parts = Array.from({ length: streams }, (_, stream) =>
    lots.filter((_, lot) => streamOf(lot) === stream).flat(),
  );
  return parts.filter((pairs) => pairs.length > 0);
}
