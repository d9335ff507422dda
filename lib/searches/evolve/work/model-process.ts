// The process that holds one run's model. It does one unit at a time, on the processor or on one GPU.
import pLimit from 'p-limit';
import { ownGpu } from '../../../devices/gpu.js';
import { openHome, type RunAddress } from '../../../home.js';
import { tensorSpecs } from '../../../model/architecture.js';
import { serve } from '../../../process/service.js';
import { Run } from '../../../store/run.js';
import type { EvolvePlan } from '../plan.js';
import { loadBase, type BaseModel } from './base-model.js';
import { EroSearch } from './search.js';

const inTurn = pLimit(1);
let base: BaseModel | undefined;
let search: EroSearch | undefined;

function withSearch<T>(place: RunAddress, work: (search: EroSearch) => Promise<T>): Promise<T> {
  return inTurn(async () => {
    if (!search) {
      const home = openHome(place);
      const run = await Run.open<EvolvePlan>(home.store, place.run);
      search = await EroSearch.open(home, run, (base ??= await loadBase(home, run, ownGpu())));
    }
    return work(search);
  });
}

const methods = {
  /** Loads the weights of a process that will only evaluate members, while the first process calibrates. */
  preload: (place: RunAddress) =>
    inTurn(async () => {
      const home = openHome(place);
      base ??= await loadBase(home, await Run.open<EvolvePlan>(home.store, place.run), ownGpu());
      const { weights, architecture } = base.engine;
      await weights.forEach(tensorSpecs(architecture), (spec) => weights.tensor(spec));
    }),
  prepare: (place: RunAddress) => withSearch(place, async (search) => void (await search.prepare())),
  evaluate: (place: RunAddress, generation: number, island: number, unit: number) =>
    withSearch(place, (search) => search.evaluate(generation, island, unit)),
  aggregate: (place: RunAddress, generation: number) => withSearch(place, (search) => search.aggregate(generation)),
  finish: (place: RunAddress, generations: number) => withSearch(place, (search) => search.finish(generations)),
};
export type ModelProcess = typeof methods;

serve(methods);
