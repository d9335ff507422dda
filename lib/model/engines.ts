import type { Gpu } from '../devices/gpu.js';
import type { Architecture } from './architecture.js';
import type { Decoder } from './decoder.js';
import { Engine } from './engine.js';
import { GpuEngine } from './gpu/engine.js';
import type { BatchLimits } from './memory.js';

/** On a GPU if there is one. The limits are the processor's, since a GPU sizes its own batches. */
export function engineFor(architecture: Architecture, limits: BatchLimits, gpu: Gpu | undefined): Decoder {
  return gpu ? new GpuEngine(architecture, gpu) : new Engine(architecture, limits);
}
