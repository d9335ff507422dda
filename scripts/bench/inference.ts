// Batched members against the machine's limit: the same model with no noise, on the same prompts and answers.
import assert from 'node:assert';
import { InferenceSession } from 'onnxruntime-node';
import { chooseLayers, evolvingSpecs } from '../../lib/ero/evolving.js';
import { Noise, type Offset } from '../../lib/ero/noise.js';
import { evolveSettings } from '../../lib/ero/settings.js';
import { readTasks } from '../../lib/ero/task-files.js';
import { Checkpoint } from '../../lib/model/checkpoint.js';
import { Engine } from '../../lib/model/engine.js';
import { alone } from '../../lib/model/population.js';
import { Weights } from '../../lib/model/weights.js';
import { median, sum } from '../../lib/statistics.js';
import { EXAMPLE, timed, times, type Benchmark } from './benchmark.js';
import { plainGraph, plainInputs } from './plain-graph.js';

const MEMBERS = 16;
/** Plain inference takes so many members' prompts at once, which is past where its speed levels off. */
const PLAIN_MEMBERS = 4;

export const inference: Benchmark = {
  about: 'batched members, against plain batched inference in ONNX Runtime',
  async *run({ seeds }) {
    const settings = evolveSettings.parse({});
    const checkpoint = await Checkpoint.open({ id: settings.model });
    const { architecture, tokenizer } = checkpoint;
    const weights = await checkpoint.load();
    const engine = new Engine(architecture, { stepTokens: 512, cacheTokens: 8192 });
    const { examples } = await readTasks([EXAMPLE], settings);
    const requests = examples.slice(0, settings.batch).map(({ messages, answer }) => ({
      prompt: tokenizer.prompt(messages),
      reply: tokenizer.reply(messages, answer!),
    }));
    const inputs = plainInputs(architecture, Array(PLAIN_MEMBERS).fill(requests).flat());
    const exact = (await engine.force(alone(weights), requests, ({ logProbability }) => logProbability)).flat(2);

    for (const type of ['float32', 'int8'] as const) {
      const session = await InferenceSession.create(plainGraph(architecture, weights, type));
      const { data } = (await session.run(inputs)).logProbability;
      if (type === 'float32') {
        assert(
          sum(exact.map((value, at) => Math.abs(value - Number(data[at])))) < 0.01,
          'the baseline is another model',
        );
      }
      const plain = async (): Promise<void> => {
        for (let first = 0; first < MEMBERS; first += PLAIN_MEMBERS) await session.run(inputs);
      };
      const ours = (layers: string) => async (): Promise<void> => {
        const specs = evolvingSpecs(architecture, { ...settings, layers });
        const noise = new Noise(settings, specs, Object.fromEntries(specs.map(({ name }) => [name, 1e-3])));
        const offsets = Array.from({ length: MEMBERS }, (_, member): Offset => [[member, 1]]);
        for await (const members of noise.batches(weights, 0, offsets, new Weights())) {
          await engine.force({ ...members, mayRound: type === 'int8' }, requests, () => undefined);
        }
      };
      const methods = Object.entries({
        Plain: plain,
        Skerry: ours(chooseLayers(architecture, settings)),
        'Skerry, `--layers all`': ours('all'),
      });
      const seconds = methods.map((): number[] => []);
      let fed = 0;
      for (let round = 0; round < seeds; round++) {
        for (const [index, [, work]] of methods.entries()) {
          fed = engine.tokensFed;
          seconds[index].push(await timed(work));
        }
      }
      const [plainTokens, ourTokens] = [(inputs.tokens.size * MEMBERS) / PLAIN_MEMBERS, engine.tokensFed - fed];
      for (const [index, [method]] of methods.entries()) {
        const speed = median(seconds[0]) / median(seconds[index]);
        yield {
          Precision: type,
          Method: method,
          'Prompts a second': (MEMBERS * requests.length) / median(seconds[index]),
          'Against plain': times(speed),
          // Only where every token goes through every layer.
          'For each token fed': method.includes('all') ? times((speed * ourTokens) / plainTokens) : '',
        };
      }
      await session.release();
    }
  },
};
