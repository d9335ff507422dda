// What a cluster's worker was told that it may do. Nothing in a store can widen it.
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { endpointSettings, listOf, paired, withKeys } from '../../lib/chat/endpoints.js';
import { OPENAI_URL } from '../../lib/chat/settings.js';
import { nameUnused, only, refuseUnused, type Condition } from '../../lib/conditions.js';
import { chooseDevice, prepareDevice } from '../../lib/devices/choice.js';
import type { Gpu } from '../../lib/devices/gpu.js';
import { deviceSettings, type DeviceName } from '../../lib/devices/settings.js';
import { Checkpoint, type PinnedModel } from '../../lib/model/checkpoint.js';
import type { ModelSource } from '../../lib/model/hub.js';
import type { OnProgress } from '../../lib/network/download.js';
import type { Watcher } from '../../lib/progress.js';
import { grantedVariables } from '../../lib/sandbox/grants.js';
import { grantFlags, grantSettings } from '../../lib/sandbox/settings.js';
import type { Copies, Needs } from '../../lib/searches/kind.js';
import { locateScore, type ScoreLocation } from '../../lib/tasks/scores/location.js';
import type { Queues } from '../../workflows/types.js';
import { deviceOf, queuesFor, scoreIdentity, scoresIdentity } from '../queues.js';

export type Work = keyof Queues;
export interface Queue {
  work: Work;
  /** Whether each of its units takes one of the worker's GPUs. */
  isOnGpu: boolean;
}
type Model = NonNullable<Needs['model']>;

const serving = (needed: Work): Condition<{ work: Work[] }> => ({
  isFor: `${needed} work`,
  holds: ({ work }) => work.includes(needed),
  remedy: `Add ${needed} to --serve`,
});
const RUNNING_CODE: Condition<{ runCode?: boolean }> = {
  isFor: 'code from the store',
  holds: ({ runCode = false }) => runCode,
  remedy: 'Add --run-code',
};

/** A model's unit takes every core, while a chat unit mostly waits. */
export const DEFAULT_SLOTS = { model: 1, chat: 16 };

export const workerSettings = z.strictObject({
  serve: z
    .array(z.enum(['compute', 'model', 'chat']))
    .min(1)
    .optional()
    .describe('the work to take (default: compute and model, and with --base-url chat)'),
  ...only(serving('model'), {
    model: z
      .array(z.string())
      .default([])
      .describe("this machine's copy of a checkpoint; then only these are served (default: whichever the runs name)"),
    score: z
      .array(z.string())
      .default([])
      .describe("this machine's copy of a run's score module or reward function, or its score command"),
    ...deviceSettings.shape,
  }),
  ...only(serving('chat'), {
    baseUrl: endpointSettings.shape.baseUrl
      .unwrap()
      .optional()
      .describe(`a chat server that this worker calls, with its own key (default: ${OPENAI_URL})`),
    keyVariable: endpointSettings.shape.keyVariable,
  }),
  runCode: z
    .boolean()
    .optional()
    .describe('also take runs that run code from the store, as improve runs its evaluator'),
  ...only(RUNNING_CODE, grantSettings.shape),
  slots: z
    .int()
    .min(1)
    .max(1024)
    .optional()
    .describe(
      `the most units at once on each queue; a GPU always takes one (default: one for each core for compute, ${DEFAULT_SLOTS.model} for model, ${DEFAULT_SLOTS.chat} for chat)`,
    ),
});
export type WorkerSettings = z.output<typeof workerSettings>;

export class Offer {
  /** By their hashes. */
  private readonly models = new Map<string, Model>();
  /** The scores that runs use together, by their identity. Every possible set would be too many queues. */
  private readonly scoreSets = new Map<string, ScoreLocation[]>();

  private constructor(
    readonly work: Work[],
    readonly gpus: Gpu[],
    /** A run's model runs only on the device that the run names. */
    private readonly devices: DeviceName[],
    /** The chat servers, each with the variable that holds its key. */
    private readonly keys: NonNullable<Copies['keys']>,
    private readonly scores: ScoreLocation[],
    private readonly runsCode: boolean,
    /** Code gets these only in a run that was started with the same. */
    private readonly grants: string[],
  ) {}

  static async of(settings: WorkerSettings, watcher: Watcher = {}): Promise<Offer> {
    const { model, score, baseUrl, runCode = false } = settings;
    const work: Work[] = [
      ...new Set<Work>(settings.serve ?? ['compute', 'model', ...(baseUrl ? ['chat' as const] : [])]),
    ];
    refuseUnused(workerSettings, settings, { ...settings, work });
    const grants = grantFlags({ ...settings, allowRead: settings.allowRead.map((path) => resolve(path)) });
    grantedVariables(settings.allowEnv);
    const keys = work.includes('chat') ? keysOf(settings) : {};

    const scores = await Promise.all(score.map(locateScore));

    const choice = work.includes('model') ? await prepareDevice(await chooseDevice(settings), watcher) : undefined;
    nameUnused(workerSettings, settings, { ...settings, work, device: choice?.device }, watcher.onNote);
    const devices = [choice?.device ?? 'cpu'];
    // A cluster's runs use the processor by default, so a worker that found a card by itself serves those too.
    if (choice?.by === 'machine' && choice.device !== 'cpu') {
      devices.push('cpu');
      watcher.onNote?.(`Runs on cpu are served too. With --device ${choice.device}, they are left to other workers.`);
    }
    const offer = new Offer(work, choice?.gpus ?? [], devices, keys, scores, runCode, grants);
    for (const set of [[], scores, ...scores.map((one) => [one])]) offer.addScores(set);
    for (const id of model) await offer.addModel({ id }, watcher.onDownload);
    return offer;
  }

  hasModel(hash: string): boolean {
    return this.models.has(hash);
  }

  /** Downloads the weights, so that no unit waits for them. */
  async addModel(source: ModelSource | PinnedModel, onDownload?: OnProgress): Promise<void> {
    const checkpoint = await ('hash' in source
      ? Checkpoint.pinned(source, onDownload)
      : Checkpoint.open(source, onDownload));
    await checkpoint.tensors();
    const model = await checkpoint.pin();
    this.models.set(model.hash, model);
  }

  /** Offers some of this worker's scores together. False if it lacks one, or offers them already. */
  addScores(scores: ScoreLocation[]): boolean {
    const [identity, copies] = [scoresIdentity(scores), this.copiesOf(scores)];
    if (!copies || this.scoreSets.has(identity)) return false;
    this.scoreSets.set(identity, copies);
    return true;
  }

  /** The queues to poll, by name. */
  queues(scope: string): Map<string, Queue> {
    const endpoints = Object.keys(this.keys);
    const sets = [...this.scoreSets.values()];
    const offered: Record<Work, Needs[]> = {
      compute: [{}],
      model: [...this.models.values()].flatMap((model) =>
        sets.flatMap((scores) => this.devices.map((device) => ({ model, device: { device }, scores }))),
      ),
      // As with scores, every possible set would be too many queues.
      chat: [{ endpoints }, ...endpoints.map((one) => ({ endpoints: [one] }))],
    };
    const { runsCode, grants } = this;
    const queues = new Map<string, Queue>();
    for (const work of this.work) {
      for (const needs of offered[work]) {
        for (const code of [{}, { runsCode }, { runsCode, grants }])
          queues.set(queuesFor({ ...needs, ...code }, scope)[work], { work, isOnGpu: deviceOf(needs) !== 'cpu' });
      }
    }
    return queues;
  }

  /** This worker's own copies of what a run needs for some work, or undefined if it may not do that work. */
  copiesFor(needs: Needs, work: Work): Copies | undefined {
    if (needs.runsCode && !this.runsCode) return undefined;
    if (needs.grants?.length && !isDeepStrictEqual(needs.grants, this.grants)) return undefined;
    if (work === 'compute') return {};
    const { endpoints = [] } = needs;
    const isOwn = endpoints.length > 0 && endpoints.every((endpoint) => Object.hasOwn(this.keys, endpoint));
    if (work === 'chat' ? !isOwn : endpoints.length > 0) return undefined;
    if (needs.device && !this.devices.includes(deviceOf(needs))) return undefined;
    const model = needs.model && this.models.get(needs.model.hash);
    const scores = this.copiesOf(needs.scores ?? []);
    return (needs.model && !model) || !scores ? undefined : { model, scores, ...(isOwn && { keys: this.keys }) };
  }

  private copiesOf(scores: ScoreLocation[]): ScoreLocation[] | undefined {
    const copies = scores.flatMap(
      (score) => this.scores.find((own) => scoreIdentity(own) === scoreIdentity(score)) ?? [],
    );
    return copies.length === scores.length ? copies : undefined;
  }
}

function keysOf({ baseUrl = OPENAI_URL, keyVariable }: WorkerSettings): NonNullable<Copies['keys']> {
  const addresses = listOf(baseUrl);
  const variables = paired('keyVariable', keyVariable, addresses.length, false, '--base-url');
  const servers = addresses.map((address, index) => ({ baseUrl: address, keyVariable: variables?.[index] }));
  return Object.fromEntries(withKeys(servers, process.env).map((server) => [server.baseUrl, server.keyVariable]));
}
