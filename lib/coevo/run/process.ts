// A process that does a run's units, which may block their thread. It loads ONNX Runtime only when a unit needs it.
import { PermanentError } from '../../errors.js';
import { openHome, type Home, type RunAddress } from '../../home.js';
import { SentenceEmbedder } from '../../model/embeddings.js';
import { serve } from '../../process/service.js';
import { Run } from '../../store/run.js';
import { updateLibrary } from '../generation.js';
import { propose, refine } from '../island.js';
import { openPanel } from '../spending/panel.js';
import { modelsOf } from '../spending/standing.js';
import { stepsOf } from '../settings.js';
import { begin } from '../start.js';
import type { Models, Place, Search } from '../state.js';
import type { Terms } from './limits.js';
import type { CoevoPlan } from './plan.js';
import { termsOf, type RunSummary } from './records.js';

/** The best so far, short enough for a workflow's history. */
export interface Headline {
  standing: string;
  leader: string;
}

export interface SearchProcess {
  /** Loads what the units need, ahead of the first. */
  prepare(at: RunAddress, asksModel: boolean): Promise<void>;
  begin(at: RunAddress): Promise<void>;
  propose(at: RunAddress, place: Place): Promise<void>;
  refine(at: RunAddress, place: Place): Promise<void>;
  updateLibrary(at: RunAddress, generation: number): Promise<void>;
  select(
    at: RunAddress,
    generation: number,
    seconds: number,
  ): Promise<Pick<RunSummary, 'best' | 'stop' | 'mayBegin'> & Partial<Headline>>;
  conclude(at: RunAddress, generations: number): Promise<void>;
}

/** What a kind of run adds to the search. */
export interface Kind<Plan, Opened, Leader> {
  open(home: Home, run: Run<Plan>, terms: Terms): Promise<Opened>;
  /** In the process that evaluates proposals, while the first are being written. */
  warmUp?(search: Opened): Promise<void>;
  select(search: Opened, generation: number, seconds: number): Promise<RunSummary<Leader>>;
  headline(leader: Leader): Headline;
  conclude(home: Home, run: Run<Plan>, generations: number): Promise<unknown>;
}

export function serveSearch<Plan extends CoevoPlan, Opened extends Search<unknown>, Leader>(
  kind: Kind<Plan, Opened, Leader>,
): void {
  const embedder = new SentenceEmbedder();
  const run = (at: RunAddress): Promise<Run<Plan>> => Run.open<Plan>(openHome(at).store, at.run);
  const search = loadedOnce(async (at) => {
    const opened = await run(at);
    const terms = termsOf(opened, await opened.lastEvent());
    const models = modelsOf(opened.plan, terms).map(({ name }) => name);
    const { maxCalls } = terms.limits;
    return { ...(await kind.open(openHome(at), opened, terms)), maxCalls, ...(models.length > 1 && { models }) };
  });
  const models = loadedOnce(async (at): Promise<Models> => ({ chat: await openPanel(await run(at)), embedder }));
  serve<SearchProcess>({
    prepare: async (at, asksModel) =>
      void (await Promise.all([
        search(at).then(async (opened) => asksModel && kind.warmUp?.(opened)),
        asksModel && models(at),
      ])),
    begin: async (at) => void (await begin(await search(at), (await run(at)).plan.ideas, embedder)),
    propose: async (at, place) => propose(await search(at), place, await models(at)),
    refine: async (at, place) => refine(await search(at), place),
    updateLibrary: async (at, generation) => updateLibrary(await search(at), generation, await models(at)),
    async select(at, generation, seconds) {
      const opened = await search(at);
      const steps = stepsOf(opened.settings);
      if (steps.updateLibrary && !steps.summarise) await updateLibrary(opened, generation, { embedder });
      const { best, stop, mayBegin, leader } = await kind.select(opened, generation, seconds);
      return { best, stop, mayBegin, ...(leader && kind.headline(leader)) };
    },
    async conclude(at, generations) {
      const { fruitless } = await (await run(at)).state();
      if (fruitless) throw new PermanentError(fruitless);
      await kind.conclude(openHome(at), await run(at), generations);
    },
  });
}

/** A process serves one run. Calls that come together share one load, and a failed load is tried again. */
function loadedOnce<T>(load: (address: RunAddress) => Promise<T>): (address: RunAddress) => Promise<T> {
  let loading: Promise<T> | undefined;
  return (address) =>
    (loading ??= load(address).catch((error: unknown) => {
      loading = undefined;
      throw error;
    }));
}
