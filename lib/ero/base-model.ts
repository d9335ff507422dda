import type { Gpu } from '../devices/gpu.js';
import { PermanentError } from '../errors.js';
import { Checkpoint } from '../model/checkpoint.js';
import type { Decoder } from '../model/decoder.js';
import { engineFor } from '../model/engines.js';
import type { BatchLimits } from '../model/memory.js';
import type { Weights } from '../model/weights.js';
import { evolvingSpecs } from './evolving.js';
import type { EvolveRun } from './records.js';

/** A run's checkpoint, loaded, with an engine for it. */
export interface BaseModel {
  checkpoint: Checkpoint;
  engine: Decoder;
  weights: Weights;
  /** Whether the engine has a reduced precision that the run allows. */
  canRound: boolean;
}

export async function loadBase(run: EvolveRun, gpu?: Gpu, limits: BatchLimits = run.plan.limits): Promise<BaseModel> {
  const { model, settings } = run.plan;
  const checkpoint = await Checkpoint.open(model);
  if ((await checkpoint.hash()) !== model.hash) {
    throw new PermanentError(`${model.id} has changed since the run ${run.name} began. Put the original files back.`);
  }
  return {
    checkpoint,
    engine: engineFor(checkpoint.architecture, limits, gpu),
    weights: await checkpoint.loadWithin(limits, evolvingSpecs(checkpoint.architecture, settings)),
    canRound: gpu ? settings.precision !== 'float32' : limits.int8 === true,
  };
}
