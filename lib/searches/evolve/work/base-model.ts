// What a run asks of its device, and its checkpoint on that device.
import type { Gpu } from '../../../devices/gpu.js';
import { Engine } from '../../../engine/engine.js';
import { limitsOn } from '../../../engine/placement.js';
import { demandOf } from '../../../ero/evolving.js';
import type { Home } from '../../../home.js';
import { pinnedBase } from '../../../model/adapter/stored.js';
import type { Checkpoint } from '../../../model/checkpoint.js';
import { readList } from '../../../store/list.js';
import type { Question } from '../../../tasks/example.js';
import { sequenceLengths } from '../../../tasks/questions.js';
import type { EvolveRun } from '../records.js';

export interface BaseModel {
  checkpoint: Checkpoint;
  engine: Engine;
}

export async function loadBase(home: Home, { plan, records }: EvolveRun, gpu?: Gpu): Promise<BaseModel> {
  const checkpoint = await pinnedBase(home, plan);
  const lists = (): Promise<Question[][]> =>
    Promise.all(Object.values(plan.examples).map((list) => readList<Question>(records.store, list)));
  const longest = plan.longest ?? sequenceLengths(checkpoint, (await lists()).flat()).longest;
  const demand = { ...demandOf(checkpoint, plan.settings, longest), gpuBytes: plan.gpuBytes };
  return { checkpoint, engine: await Engine.open(checkpoint, limitsOn(demand, gpu), gpu) };
}
