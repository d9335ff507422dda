// One process of the inference benchmark. It scores the example's answers, plainly or as members.
import assert from 'node:assert';
import { availableParallelism } from 'node:os';
import { InferenceSession } from 'onnxruntime-node';
import { Engine } from '../../../lib/engine/engine.js';
import { limitsOn } from '../../../lib/engine/placement.js';
import { UNPERTURBED } from '../../../lib/engine/population.js';
import type { Offset } from '../../../lib/ero/draws.js';
import { chooseLayers, demandOf, evolvingSpecs } from '../../../lib/ero/evolving.js';
import { WeightSpaceNoise } from '../../../lib/ero/noise.js';
import { evolveSettings } from '../../../lib/searches/evolve/settings.js';
import { readTasks } from '../../../lib/tasks/task-files.js';
import { Checkpoint } from '../../../lib/model/checkpoint.js';
import { readFloats } from '../../../lib/model/safetensors.js';
import { serve } from '../../../lib/process/service.js';
import { sum } from '../../../lib/statistics.js';
import { EXAMPLE } from '../benchmark.js';
import { plainGraph, plainInputs } from './plain-graph.js';

export interface Work {
  prompts: number;
  tokens: number;
}

const [MEMBERS, PROMPTS] = [32, 4];
/** Plain inference takes so many members' prompts at once, which is past where its speed levels off. */
const PLAIN_MEMBERS = 4;

const [type, replicas] = [process.argv[2] as 'float32' | 'int8', Number(process.argv[3])];
const settings = { ...evolveSettings.parse({}), noise: 'low-rank' } as const;
const checkpoint = await Checkpoint.open({ id: settings.model });
const { architecture, tokenizer } = checkpoint;
const weights = new Map<string, Float32Array>();
for (const [name, stored] of await checkpoint.tensors()) weights.set(name, await readFloats(stored));
const engine = await Engine.open(checkpoint, limitsOn(demandOf(checkpoint, { ...settings, layers: 'all' }, 128)));
const { examples } = await readTasks([EXAMPLE], settings);
const requests = examples.slice(0, PROMPTS).map(({ messages, answer }) => ({
  prompt: tokenizer.prompt(messages),
  reply: tokenizer.reply(messages, answer!),
}));
const prompts = MEMBERS * requests.length;

const inputs = plainInputs(architecture, Array(PLAIN_MEMBERS).fill(requests).flat());
const session = await InferenceSession.create(plainGraph(architecture, weights, type), {
  intraOpNumThreads: Math.floor(availableParallelism() / replicas),
});
if (type === 'float32') {
  const exact = (await engine.teacherForce(UNPERTURBED, requests, ({ logProbability }) => logProbability)).flat(2);
  const { data } = (await session.run(inputs)).logProbability;
  assert(sum(exact.map((value, at) => Math.abs(value - Number(data[at])))) < 0.01, 'the baseline is another model');
}

const methods = {
  async plain(): Promise<Work> {
    for (let first = 0; first < MEMBERS; first += PLAIN_MEMBERS) await session.run(inputs);
    return { prompts, tokens: (inputs.tokens.size * MEMBERS) / PLAIN_MEMBERS };
  },
  async members(layers: string = chooseLayers(architecture, settings, 'log-probability')): Promise<Work> {
    const fed = engine.counts.tokens;
    const specs = evolvingSpecs(architecture, { ...settings, layers });
    const noise = new WeightSpaceNoise(engine, settings, Object.fromEntries(specs.map(({ name }) => [name, 1e-3])));
    const offsets = Array.from({ length: MEMBERS }, (_, member): Offset => [[member, 1]]);
    await engine.teacherForce(
      { ...noise.populations(0, offsets)[0], mayRound: type === 'int8' },
      requests,
      () => undefined,
    );
    return { prompts, tokens: engine.counts.tokens - fed };
  },
};
export type InferenceProcess = typeof methods;

serve(methods);
