// What a run of CoEvo fixes before it starts, whatever its problem.
import { readFile } from 'node:fs/promises';
import type { z } from 'zod';
import {
  listOf,
  pairEndpoints,
  serversOf,
  withKeys,
  endpointsOf,
  type Endpoint,
  type EndpointFlags,
  type OneOrMore,
  type Servers,
} from '../../chat/endpoints.js';
import { pinLocalModel, type LocalModel } from '../../chat/local-model.js';
import type { ChatSettings } from '../../chat/settings.js';
import { nameUnused, refuseUnused } from '../../conditions.js';
import { chooseDevice } from '../../devices/choice.js';
import { deviceSettings, type DeviceSettings } from '../../devices/settings.js';
import { InputError, messageOf } from '../../errors.js';
import { fetchEmbedder } from '../../model/embeddings.js';
import { proxyFor } from '../../network/proxy.js';
import type { Watcher } from '../../progress.js';
import type { Store } from '../../store/store.js';
import { checkCaps, mostCallsPerGeneration, type Caps } from '../caps.js';
import { importLibrary } from '../library/file.js';
import type { CreditedIdea } from '../library/library.js';
import { coevoSettings, resolveSettings, type CoevoSettings } from '../settings.js';
import { unknownCost } from '../spending/account.js';
import { checkLibrary } from '../start.js';
import { withDefaults, type Limits } from './limits.js';
import { askedBy, localModelOf, SETTLED_PATIENCE, searchSettings, type Length } from './settings.js';

export type Llm = { kind: 'server'; settings: Servers } | ({ kind: 'local' } & LocalModel & DeviceSettings);

/** How a search goes, and how far. */
export interface Course {
  search: CoevoSettings;
  /** The library that it starts with. */
  ideas: CreditedIdea[];
  limits: Limits;
}

export interface CoevoPlan extends Course {
  seed: number;
  llm: Llm | null;
  /** Whether users know a lower score as the better one. */
  minimize?: boolean;
  /** Never stored. On a cluster's worker, the variable of its own key for each server takes the place of the run's. */
  workerKeys?: Record<string, string | undefined>;
  /** What the user should know of the choices made here. */
  notes: string[];
}

/** A command's settings, with their defaults. */
export interface RunSettings extends Length, Caps, DeviceSettings, Omit<ChatSettings, keyof Endpoint>, EndpointFlags {
  llm: OneOrMore;
  maxCost?: number;
  targetScore?: number;
  proposer?: 'chat' | 'guided';
  preset?: 'paper';
  library?: string;
}

/** `given` holds the settings without their defaults, since those depend on the model and the preset. */
export async function readCourse(
  settings: RunSettings,
  given: Record<string, unknown>,
  schema: z.ZodObject = searchSettings,
): Promise<Course> {
  const search = searchOf(settings, given);
  const asks = askedBy(settings.llm);
  refuseUnused(schema, given, { ...settings, ...search, asks });
  // The paper's budget is its generations, so the cap is what they can take.
  const isPaperBudget = settings.preset === 'paper' && given.maxCalls === undefined;
  const isOpenEnded = settings.generations === undefined && settings.patience === undefined;
  const limits = {
    ...withDefaults(settings, search.proposer !== 'none'),
    settledPatience: isOpenEnded && search.proposer === 'none' ? SETTLED_PATIENCE : undefined,
    maxCalls: Math.max(settings.maxCalls, isPaperBudget ? settings.generations! * mostCallsPerGeneration(search) : 0),
    maxTotalTokens: settings.maxTotalTokens,
    maxCost: settings.maxCost,
    targetScore: settings.targetScore,
  };
  const refusal = asks === 'server' && unknownCost({ limits, server: serversOf(settings, pairEndpoints(settings)) });
  if (refusal) throw refusal;

  checkCaps(search, limits);
  const [models, samples] = [listOf(settings.llm).length, limits.generations * search.islands * search.samples];
  if (samples < models) {
    throw new InputError(
      `--llm names ${models} models, and the run has only ${samples === 1 ? 'one sample' : `${samples} samples`} to share among them. Raise --generations or --samples, or name fewer.`,
    );
  }
  const ideas = settings.library === undefined ? [] : await readLibrary(settings.library);
  checkLibrary(search, ideas);
  return { search, ideas, limits };
}

/** Checks the model's key or downloads it. The embedder comes too, so that a failed download precedes any paid call. */
export async function pinLlm(
  store: Store,
  settings: RunSettings,
  search: CoevoSettings,
  watcher: Watcher = {},
): Promise<Llm | null> {
  if (!askedBy(settings.llm)) return null;
  const local = localModelOf(settings.llm);
  // On a cluster, the workers have the embedder.
  const isHere = store.location === undefined;
  const llm: Llm = local
    ? await pinLocalLlm(store, local, settings, watcher)
    : { kind: 'server', settings: serversOf(settings, pairEndpoints(settings)) };
  if (llm.kind === 'server') checkServers(store, llm.settings, settings);
  if (isHere && search.librarySize > 0) await fetchEmbedder(watcher.onDownload);
  return llm;
}

/** A key itself is read only by the process that sends it. On a cluster, that is a worker's. */
export function checkServers(store: Store, servers: Servers, { keyVariable }: EndpointFlags): void {
  if (store.location === undefined) {
    for (const { baseUrl } of withKeys(endpointsOf(servers), process.env)) proxyFor(baseUrl);
  } else if (keyVariable !== undefined) {
    throw new InputError('On a cluster each worker has its own keys. Give --key-variable to "skerry worker" instead.');
  }
}

async function pinLocalLlm(store: Store, id: string, settings: RunSettings, watcher: Watcher): Promise<Llm> {
  const choice = await chooseDevice(settings, { store, oneGpu: true });
  const model = await pinLocalModel(id, settings, choice, watcher);
  nameUnused(deviceSettings, settings, model, watcher.onNote);
  return { kind: 'local', ...model };
}

function searchOf(settings: RunSettings, given: Record<string, unknown>): CoevoSettings {
  const { llm, proposer, preset } = settings;
  const isLocal = localModelOf(llm) !== undefined;
  const own = (all: object): Partial<CoevoSettings> =>
    Object.fromEntries(Object.entries(all).filter(([name]) => name in coevoSettings.shape));
  const chosen = !askedBy(llm) ? 'none' : (proposer ?? (isLocal ? 'guided' : 'chat'));
  return resolveSettings({ ...own(given), proposer: chosen }, preset, own(settings));
}

async function readLibrary(file: string): Promise<CreditedIdea[]> {
  const json = await readFile(file, 'utf8').catch((error) => {
    throw new InputError(`Cannot read the library ${file}: ${messageOf(error)}`);
  });
  return importLibrary(json, file);
}
