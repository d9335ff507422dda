// The process that compares a GPU with the processor, on the example's model. It ends before the GPU is measured.
import { ownGpu } from '../../../lib/devices/gpu.js';
import { Engine } from '../../../lib/engine/engine.js';
import { limitsOn } from '../../../lib/engine/placement.js';
import { UNPERTURBED, type Population } from '../../../lib/engine/population.js';
import type { Offset } from '../../../lib/ero/draws.js';
import { demandOf, evolvingSpecs } from '../../../lib/ero/evolving.js';
import { GuidedNoise } from '../../../lib/ero/guided/noise.js';
import { WeightSpaceNoise, type Noise } from '../../../lib/ero/noise.js';
import { DEFAULT_MODEL } from '../../../lib/searches/evolve/settings.js';
import { Checkpoint } from '../../../lib/model/checkpoint.js';
import { serve } from '../../../lib/process/service.js';
import { mean } from '../../../lib/statistics.js';
import { meetings } from './tasks.js';

const LAYERS = '11-20';
/** Each moves a token's log-probability by some tenths. */
const DEVIATIONS = { 'low-rank': 0.01, dense: 0.01, guided: 0.1 };
export type Kind = keyof typeof DEVIATIONS;

const checkpoint = await Checkpoint.open({ id: DEFAULT_MODEL });
const { architecture, tokenizer } = checkpoint;
const demand = demandOf(checkpoint, { noise: 'dense', layers: LAYERS }, 128);
const [cpu, gpu] = await Promise.all(
  [undefined, ownGpu()].map((gpu) => Engine.open(checkpoint, limitsOn(demand, gpu), gpu)),
);
const requests = meetings()
  .slice(0, 2)
  .map(({ prompt, answer }) => {
    const messages = [{ role: 'user', content: prompt }];
    return { prompt: tokenizer.prompt(messages), reply: tokenizer.reply(messages, answer) };
  });

function noiseOn(engine: Engine, noise: Kind): Noise {
  const specs = evolvingSpecs(architecture, { noise, layers: LAYERS });
  const deviations = Object.fromEntries(specs.map(({ name }) => [name, DEVIATIONS[noise]]));
  if (noise === 'guided') return new GuidedNoise(engine, { seed: 0, segments: 4 }, deviations);
  return new WeightSpaceNoise(engine, { seed: 0, noise, rank: 1 }, deviations);
}

async function logProbabilities(engine: Engine, populations: Population[], mayRound = false): Promise<number[]> {
  const all: number[] = [];
  for (const population of populations) {
    all.push(
      ...(await engine.teacherForce({ ...population, mayRound }, requests, (one) => one.logProbability)).flat(2),
    );
  }
  return all;
}

const distance = (a: number[], b: number[]): number => mean(a.map((value, at) => Math.abs(value - b[at % b.length])));

const methods = {
  /** Mean differences in a token's log-probability: from the processor's, and for scale, of members from the mean. */
  async compare(kind: Kind): Promise<Record<'exact' | 'reduced' | 'updated' | 'members', number>> {
    const offsets: Offset[] = [[[0, 1]], [[1, -1]]];
    const members = (engine: Engine, mayRound?: boolean): Promise<number[]> =>
      logProbabilities(engine, noiseOn(engine, kind).populations(0, offsets), mayRound);
    const updated = async (engine: Engine): Promise<number[]> => {
      if (kind !== 'guided') await noiseOn(engine, kind).fold(0, offsets.flat());
      return logProbabilities(engine, [UNPERTURBED]);
    };
    const truth = await members(cpu);
    return {
      members: distance(truth, await logProbabilities(cpu, [UNPERTURBED])),
      exact: distance(await members(gpu), truth),
      reduced: distance(await members(gpu, true), truth),
      updated: distance(await updated(gpu), await updated(cpu)),
    };
  },
  async repliesAlike(): Promise<boolean> {
    const asked = requests.map(({ prompt }) => ({ prompt, maxTokens: 8, isFinished: () => false }));
    return (
      JSON.stringify(await gpu.generate(UNPERTURBED, asked)) === JSON.stringify(await cpu.generate(UNPERTURBED, asked))
    );
  },
};
export type GpuCheck = typeof methods;

serve(methods);
