// A process that does a run's units, all of which block their thread. Only one that asks a model loads ONNX Runtime.
import type { ChatModel } from '../chat/model.js';
import { updateLibrary } from '../coevo/generation.js';
import { propose, refine } from '../coevo/island.js';
import { begin } from '../coevo/start.js';
import type { Models, Place } from '../coevo/state.js';
import { openHome, type RunAddress } from '../home.js';
import { SentenceEmbedder } from '../model/embeddings.js';
import { serve } from '../service.js';
import { Run } from '../store/run.js';
import type { DiscoverPlan } from './plan.js';
import { termsOf, type DiscoverRun } from './records.js';
import { conclude, openSearch, select } from './search.js';

const runAt = (address: RunAddress): Promise<DiscoverRun> =>
  Run.open<DiscoverPlan>(openHome(address).store, address.run);

/** A process serves one run. Calls that come together share one load, and a failed load is tried again. */
function loadedOnce<T>(load: (address: RunAddress) => Promise<T>): (address: RunAddress) => Promise<T> {
  let loading: Promise<T> | undefined;
  return (address) =>
    (loading ??= load(address).catch((error: unknown) => {
      loading = undefined;
      throw error;
    }));
}

async function openChat(run: DiscoverRun): Promise<ChatModel> {
  const { llm } = run.plan;
  if (llm?.kind === 'local') return (await import('../chat/local.js')).LocalChat.open(llm);
  return new (await import('../chat/server.js')).ServerChat(termsOf(run, await run.state()).server!);
}

const embedder = new SentenceEmbedder();
const search = loadedOnce(async (address) => openSearch(openHome(address).store, await runAt(address)));
const models = loadedOnce(async (address): Promise<Models> => ({
  chat: await openChat(await runAt(address)),
  embedder,
}));

const methods = {
  begin: async (at: RunAddress) => void (await begin(await search(at), (await runAt(at)).plan.ideas, embedder)),
  propose: async (at: RunAddress, place: Place) => propose(await search(at), place, await models(at)),
  refine: async (at: RunAddress, place: Place) => refine(await search(at), place),
  updateLibrary: async (at: RunAddress, generation: number) =>
    updateLibrary(await search(at), generation, await models(at)),
  select: async (at: RunAddress, generation: number, seconds: number) => select(await search(at), generation, seconds),
  conclude: async (at: RunAddress, generations: number) =>
    void (await conclude(openHome(at).store, await runAt(at), generations)),
};
export type SearchProcess = typeof methods;

serve(methods);
