// The decoder on the CPU.
import type { Architecture } from './architecture.js';
import { Context } from './context.js';
import type { Decoder, ForcedRequest, Generation, GenerationRequest, Prediction } from './decoder.js';
import { Drafts } from './drafts.js';
import { KeyValueCache } from './key-value-cache.js';
import { feedAfter, feedsAfter, Lane, PREFIX, type Feed } from './lane.js';
import type { BatchLimits } from './memory.js';
import type { Population } from './population.js';
import { StageBinder } from './stages.js';
import { runStep, type Batch } from './step.js';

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

export class Engine implements Decoder {
  private readonly binder: StageBinder;
  private readonly cache: KeyValueCache;
  /** The tokens that have gone through the model, and the steps that took them. */
  tokensFed = 0;
  steps = 0;

  constructor(
    readonly architecture: Architecture,
    private readonly limits: BatchLimits,
  ) {
    this.binder = new StageBinder(architecture);
    this.cache = new KeyValueCache(architecture);
  }

  async generate(population: Population, requests: GenerationRequest[]): Promise<Generation[][]> {
    const replies = population.members.map(() => requests.map((): Generation => ({ tokens: [], cutOff: false })));
    const jobs = requests.map(({ prompt, maxTokens, isFinished, choose }, index): Job => {
      const drafts = new Drafts(prompt);
      const start = (lane: Lane, last: Feed): void => {
        const reply = replies[lane.member][index];
        const guesses = drafts.guess(reply.tokens, maxTokens - reply.tokens.length - 1);
        [last, ...feedsAfter(last, guesses)].forEach((feed, at) => {
          const read = ({ likeliest, logits }: Prediction): void => {
            const token = choose ? choose(logits, reply.tokens, lane.member) : likeliest;
            reply.tokens.push(token);
            drafts.learn(reply.tokens);
            const isWhole = isFinished(reply.tokens);
            reply.cutOff = !isWhole && reply.tokens.length === maxTokens;
            if (isWhole || reply.cutOff) return lane.drop(feed.segment, 0);
            if (token === guesses[at]) return;
            lane.drop(feed.segment, feed.position + 1);
            start(lane, feedAfter(feed, token));
          };
          lane.waiting.push({ ...feed, reader: { wantsLogits: choose !== undefined, read } });
        });
      };
      return { prompt, extra: maxTokens - 1, start };
    });
    await this.run(population, jobs, false);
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
        [last, ...feedsAfter(last, reply)].slice(0, -1).forEach((feed, at) => {
          const read = (prediction: Prediction): void =>
            void taken[lane.member][index].push(take(prediction, index, at));
          lane.waiting.push({ ...feed, reader: { target: reply[at], wantsLogits, read } });
        });
      return { prompt, extra: reply.length - 1, start };
    });
    await this.run(population, jobs, true);
    return taken;
  }

  private async run(population: Population, jobs: Job[], scoresTargets: boolean): Promise<void> {
    if (jobs.length === 0) return;
    const { architecture, cache, limits } = this;
    const stages = await this.binder.bind(population, scoresTargets);
    // What members share may take a quarter of the cache's size.
    const left = stages.trunk > 0 ? (limits.cacheTokens * architecture.layers) / (4 * (stages.trunk + 1)) : 0;
    const batch: Batch = { architecture, cache, population, stages };
    const nothing = { position: -1, segment: PREFIX, context: new Context({ left }) };
    const prefix = feedsAfter(nothing, commonPrefix(jobs.map(({ prompt }) => prompt)));
    const packs = pack(jobs, prefix.length, limits.cacheTokens);
    const stride = packs.reduce((most, { tokens }) => Math.max(most, prefix.length + tokens), 0);
    const planned = population.members.flatMap((_, member) => packs.map(({ jobs }) => ({ member, jobs })));
    const fitting = Math.max(1, Math.min(limits.stepTokens, Math.floor(limits.cacheTokens / stride)));
    const size = Math.ceil(planned.length / Math.ceil(planned.length / fitting));

    for (let first = 0; first < planned.length; first += size) {
      const wave = planned.slice(first, first + size);
      const members = [...new Set(wave.map(({ member }) => member))];
      cache.reset(members.length, wave.length, stride);
      const heads = members.map((member) => Object.assign(new Lane(member), { waiting: [...prefix] }));
      while (heads[0].waiting.length > 0) await this.step(batch, heads);

      // Each lane starts from its member's prefix. Going backwards overwrites no prefix that is still needed.
      for (let lane = wave.length - 1; lane >= 0; lane--) cache.copy(members.indexOf(wave[lane].member), lane);
      cache.lanes = wave.length;
      const lanes = wave.map(({ member, jobs }) => {
        const lane = new Lane(member, [...prefix]);
        jobs.forEach(({ prompt, start }, segment) => {
          const feeds = feedsAfter({ ...(prefix.at(-1) ?? nothing), segment }, prompt.slice(prefix.length));
          const last = feeds.pop()!;
          lane.waiting = lane.waiting.concat(feeds);
          start(lane, last);
        });
        return lane;
      });
      await this.drain(batch, lanes);
    }
  }

  private async drain(batch: Batch, lanes: Lane[]): Promise<void> {
    while (lanes.length > 0) {
      await this.step(batch, lanes);
      for (let index = lanes.length - 1; index >= 0; index--) {
        if (lanes[index].waiting.length > 0) continue;
        this.cache.copy(--this.cache.lanes, index);
        lanes[index] = lanes[lanes.length - 1];
        lanes.pop();
      }
    }
  }

  private async step(batch: Batch, lanes: Lane[]): Promise<void> {
    const longest = Math.max(...lanes.map(({ waiting }) => waiting.length));
    const width = Math.ceil(longest / Math.ceil(longest / Math.floor(this.limits.stepTokens / lanes.length)));
    const rows = lanes.flatMap((owner, lane) =>
      owner.take(width).map((slot) => ({ feed: owner.slots[slot]!, owner, lane, slot })),
    );
    this.tokensFed += rows.length;
    this.steps++;
    this.cache.reserve(Math.max(...lanes.map(({ slots }) => slots.length)));
    const predictions = await runStep(batch, rows);
    rows
      .filter(({ feed }) => feed.reader)
      .forEach(({ feed, owner, slot }, index) => {
        // An earlier reader may have dropped this token, as a wrong guess.
        if (owner.slots[slot] === feed) feed.reader!.read(predictions[index]);
      });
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
