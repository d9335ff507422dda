import { onTestFinished } from 'vitest';
import { chooseDevice, prepareDevice } from '../../lib/devices/choice.js';
import { Engine } from '../../lib/engine/engine.js';
import { batchLimits } from '../../lib/engine/memory.js';
import { evolvingSpecs } from '../../lib/ero/evolving.js';
import { WeightSpaceNoise } from '../../lib/ero/noise.js';
import { tensorSpecs } from '../../lib/model/architecture.js';
import { Checkpoint } from '../../lib/model/checkpoint.js';

const named = process.env.SKERRY_TEST_GPU;
export const gpu = named && (await prepareDevice(await chooseDevice({ device: named }))).gpus[0];

/** The processor, and the GPU that SKERRY_TEST_GPU names. */
export const DEVICES = [['cpu', {}], ...(gpu ? [[named, { gpu }]] : [])];
/** CUDA's half-precision graph, on whichever GPU is there. */
export const HALF = { gpu, backend: { reduced: 'float16' } };

/** An engine that lasts as long as the test. Every tensor may evolve, unless `evolving` says otherwise. */
export async function engineOf(id, { gpu, backend, ...changes } = {}) {
  const checkpoint = await Checkpoint.open({ id });
  const { architecture, tokenizer } = checkpoint;
  const need = { architecture, longest: 320, evolving: tensorSpecs(architecture) };
  const limits = batchLimits(need, { provider: gpu?.provider ?? 'cpu', bytes: 4e9 });
  const engine = await Engine.open(checkpoint, { ...limits, cacheTokens: 4096, ...changes }, gpu, backend);
  onTestFinished(() => engine.close());
  return { checkpoint, architecture, tokenizer, engine };
}

export function noiseOf(engine, noise, { layers = 'all', rank = 1, seed = 5, deviation = 0.05, generator } = {}) {
  const specs = evolvingSpecs(engine.architecture, { noise, layers });
  const deviations = Object.fromEntries(specs.map(({ name }) => [name, deviation]));
  return new WeightSpaceNoise(engine, { seed, noise, rank }, deviations, generator);
}

export const directions = (count) => Array.from({ length: count }, (_, direction) => [[direction, 1]]);

/** The logits at each token of the replies, as [member][request][token]. */
export const logitsOf = (engine, population, requests) =>
  engine.teacherForce(population, requests, ({ logits }) => [...logits], { logits: true });
