// The decoder on the CPU.
import type { InferenceSession } from 'onnxruntime-node';
import type { Architecture } from './architecture.js';
import { decoderGraph, type Variation } from './decoder-graph.js';
import type { Decoder, ForcedRequest, Generation, GenerationRequest, Prediction } from './decoder.js';
import { KeyValueCache } from './key-value-cache.js';
import type { BatchLimits } from './memory.js';
import type { Population } from './population.js';
import { openSession } from './session.js';
import { PREFIX, populationInputs, stepInputs, type Feed, type Lane } from './step.js';

/** What one prompt puts into a lane. */
interface Job {
  prompt: number[];
  /** The most tokens that it feeds after the prompt. */
  extra: number;
  /** Queues the prompt's last token, with whatever follows it. */
  start(lane: Lane, last: Feed): void;
}

/** Prompts are packed into a lane up to this many tokens. Past that, attention wastes too much on its mask. */
const LANE_TOKENS = 256;
const NO_LOGITS = new Float32Array(0);

export class Engine implements Decoder {
  private readonly sessions = new Map<Variation, InferenceSession>();
  private readonly cache: KeyValueCache;
  /** Tokens that have gone through the model. */
  tokensFed = 0;

  constructor(
    readonly architecture: Architecture,
    private readonly limits: BatchLimits,
  ) {
    this.cache = new KeyValueCache(architecture);
  }

  async generate(population: Population, requests: GenerationRequest[]): Promise<Generation[][]> {
    const replies = population.members.map(() => requests.map((): Generation => ({ tokens: [], cutOff: false })));
    const jobs = requests.map(({ prompt, maxTokens, isFinished, choose }, index): Job => {
      const start = (lane: Lane, feed: Feed): void => {
        const reply = replies[lane.member][index];
        const read = ({ likeliest, logits }: Prediction): void => {
          const token = choose ? choose(logits, reply.tokens, lane.member) : likeliest;
          reply.tokens.push(token);
          if (isFinished(reply.tokens)) return;
          if (reply.tokens.length < maxTokens) start(lane, { ...feed, token, position: feed.position + 1 });
          else reply.cutOff = true;
        };
        lane.waiting.push({ ...feed, reader: { wantsLogits: choose !== undefined, read } });
      };
      return { prompt, extra: maxTokens - 1, start };
    });
    await this.run(population, jobs);
    return replies;
  }

  async force<T>(
    population: Population,
    requests: ForcedRequest[],
    take: (prediction: Prediction, request: number, token: number) => T,
    { wantsLogits = false } = {},
  ): Promise<T[][][]> {
    const taken = population.members.map(() => requests.map((): T[] => []));
    const jobs = requests.map(({ prompt, reply }, index): Job => {
      const start = (lane: Lane, last: Feed): void =>
        reply.forEach((target, at) => {
          const read = (prediction: Prediction): void =>
            void taken[lane.member][index].push(take(prediction, index, at));
          const token = at === 0 ? last.token : reply[at - 1];
          lane.waiting.push({ ...last, token, position: last.position + at, reader: { target, wantsLogits, read } });
        });
      return { prompt, extra: reply.length - 1, start };
    });
    await this.run(population, jobs);
    return taken;
  }

  private async run(population: Population, jobs: Job[]): Promise<void> {
    if (jobs.length === 0) return;
    const prefix = commonPrefix(jobs.map(({ prompt }) => prompt));
    const packs = pack(jobs, prefix.length, this.limits.cacheTokens);
    const stride = packs.reduce((most, { tokens }) => Math.max(most, prefix.length + tokens), 0);
    const planned = population.members.flatMap((_, member) => packs.map(({ jobs }) => ({ member, jobs })));
    const fitting = Math.max(1, Math.min(this.limits.stepTokens, Math.floor(this.limits.cacheTokens / stride)));
    const size = Math.ceil(planned.length / Math.ceil(planned.length / fitting));

    for (let first = 0; first < planned.length; first += size) {
      const wave = planned.slice(first, first + size);
      const members = [...new Set(wave.map(({ member }) => member))];
      this.cache.reset(members.length, wave.length, stride);
      const heads = members.map((member): Lane => ({ member, cached: [], waiting: feedsOf(prefix, 0, PREFIX) }));
      while (heads[0].waiting.length > 0) await this.step(population, heads, () => true);

      // Each lane starts from its member's prefix. Going backwards overwrites no prefix that is still needed.
      for (let lane = wave.length - 1; lane >= 0; lane--) this.cache.copy(members.indexOf(wave[lane].member), lane);
      this.cache.lanes = wave.length;
      const lanes = wave.map(({ member, jobs }) => {
        const lane: Lane = { member, cached: prefix.map(() => PREFIX), waiting: [] };
        jobs.forEach(({ prompt, start }, segment) => {
          const feeds = feedsOf(prompt, prefix.length, segment);
          const last = feeds.pop()!;
          lane.waiting = lane.waiting.concat(feeds);
          start(lane, last);
        });
        return lane;
      });
      await this.drain(population, lanes);
    }
  }

  private async drain(population: Population, lanes: Lane[]): Promise<void> {
    const isBusy = (lane: Lane): boolean => lane.waiting.length > 0;
    while (lanes.length > 0) {
      await this.step(population, lanes, isBusy);
      for (let index = lanes.length - 1; index >= 0; index--) {
        if (isBusy(lanes[index])) continue;
        this.cache.copy(--this.cache.lanes, index);
        lanes[index] = lanes[lanes.length - 1];
        lanes.pop();
      }
    }
  }

  private async step(population: Population, lanes: Lane[], goesOn: (lane: Lane) => boolean): Promise<void> {
    const longest = Math.max(...lanes.map(({ waiting }) => waiting.length));
    const width = Math.ceil(longest / Math.ceil(longest / Math.floor(this.limits.stepTokens / lanes.length)));
    const feeds = lanes.map(({ waiting }) => waiting.splice(0, width));
    const readers = feeds.flat().flatMap(({ reader }) => reader ?? []);
    const wantsLogits = readers.some((reader) => reader.wantsLogits);
    this.tokensFed += feeds.flat().length;

    const session = await this.session(population);
    const inputs = {
      ...populationInputs(this.architecture, population),
      ...stepInputs(this.architecture, population, this.cache, lanes, { feeds, width }),
    };
    const outputs = await session.run(
      Object.fromEntries(session.inputNames.map((name) => [name, inputs[name]])),
      session.outputNames.filter((name) => wantsLogits || name !== 'logits'),
    );

    const { vocabulary, layers } = this.architecture;
    const floats = (name: string): Float32Array => outputs[name].data as Float32Array;
    readers.forEach((reader, row) =>
      reader.read({
        likeliest: Number(outputs.likeliest.data[row]),
        logProbability: floats('logProbability')[row],
        logits: wantsLogits ? floats('logits').subarray(row * vocabulary, (row + 1) * vocabulary) : NO_LOGITS,
      }),
    );
    const entries = Array.from({ length: 2 * layers }, (_, index) => floats(`new:${index}`));
    lanes.forEach((lane, index) => {
      if (!goesOn(lane)) return;
      this.cache.reserve(lane.cached.length + feeds[index].length);
      this.cache.write(index, lane.cached.length, feeds[index].length, width, entries);
      for (const { segment } of feeds[index]) lane.cached.push(segment);
    });
  }

  private async session({ directions }: Population): Promise<InferenceSession> {
    const variation = !directions ? 'none' : directions.factors.size > 0 ? 'all' : 'vectors';
    const session = this.sessions.get(variation) ?? (await openSession(decoderGraph(this.architecture, variation)));
    this.sessions.set(variation, session);
    return session;
  }
}

/** Stops short of every prompt's last token, whose output is read. */
function commonPrefix(prompts: number[][]): number[] {
  const [first] = prompts;
  let length = 0;
  while (prompts.every((prompt) => length < prompt.length - 1 && prompt[length] === first[length])) length++;
  return first.slice(0, length);
}

function pack(jobs: Job[], prefixLength: number, cacheTokens: number): { jobs: Job[]; tokens: number }[] {
  const room = Math.min(Math.max(LANE_TOKENS, prefixLength), cacheTokens - prefixLength);
  const packs: { jobs: Job[]; tokens: number }[] = [];
  for (const job of jobs) {
    const tokens = job.prompt.length - prefixLength + job.extra;
    const open = packs.at(-1);
    if (open && open.tokens + tokens <= room) {
      open.jobs.push(job);
      open.tokens += tokens;
    } else {
      packs.push({ jobs: [job], tokens });
    }
  }
  return packs;
}

function feedsOf(tokens: number[], from: number, segment: number): Feed[] {
  return tokens.slice(from).map((token, index) => ({ token, position: from + index, segment }));
}
