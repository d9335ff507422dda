// The process that holds a run's model. It does one unit at a time, with its share of the cores or with one GPU.
import pLimit from 'p-limit';
import { openHome, type RunAddress } from '../home.js';
import { ownGpu } from '../model/gpu/device.js';
import { serve } from '../service.js';
import { Run } from '../store/run.js';
import type { EvolvePlan } from './plan.js';
import { EroSearch } from './search.js';

const inTurn = pLimit(1);
let loaded: EroSearch | undefined;

function withSearch<T>(place: RunAddress, work: (search: EroSearch) => Promise<T>): Promise<T> {
  return inTurn(async () => {
    const home = openHome(place);
    const run = await Run.open<EvolvePlan>(home.store, place.run);
    if (loaded?.run.header.id !== run.header.id) {
      loaded?.close();
      // Let go before loading, so that two models are never held at once.
      loaded = undefined;
      loaded = await EroSearch.open(home, run, ownGpu());
    }
    return work(loaded);
  });
}

const methods = {
  prepare: (place: RunAddress) => withSearch(place, async (search) => void (await search.prepare())),
  evaluate: (place: RunAddress, generation: number, island: number, unit: number) =>
    withSearch(place, (search) => search.evaluate(generation, island, unit)),
  aggregate: (place: RunAddress, generation: number) => withSearch(place, (search) => search.aggregate(generation)),
  finish: (place: RunAddress, generations: number) => withSearch(place, (search) => search.finish(generations)),
};
export type ModelProcess = typeof methods;

serve(methods);
