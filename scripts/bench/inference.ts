// Batched members against the machine's limit: the same model with no noise, on the same prompts and answers.
import { availableParallelism } from 'node:os';
import { Service } from '../../lib/service.js';
import { median } from '../../lib/statistics.js';
import { timed, times, type Benchmark } from './benchmark.js';
import type { InferenceProcess, Work } from './inference-process.js';

const METHODS: Record<string, (process: Service<InferenceProcess>) => Promise<Work>> = {
  Plain: (process) => process.call('plain'),
  Skerry: (process) => process.call('members'),
  'Skerry, `--layers all`': (process) => process.call('members', 'all'),
};

/** As a default run has, with its two islands. */
const REPLICAS = Math.min(2, availableParallelism());

export const inference: Benchmark = {
  about: 'batched members, against plain batched inference in ONNX Runtime',
  async *run({ seeds }) {
    for (const type of ['float32', 'int8']) {
      const [single, shared] = [await speeds(type, 1, seeds), await speeds(type, REPLICAS, seeds)];
      const limit = single[0].prompts > shared[0].prompts ? single[0] : shared[0];
      for (const [index, method] of Object.keys(METHODS).entries()) {
        const { prompts, tokens } = index === 0 ? limit : shared[index];
        yield {
          Precision: type,
          Method: method,
          'Prompts a second, in one process': single[index].prompts,
          [`In ${REPLICAS}`]: shared[index].prompts,
          "Against plain's best": times(prompts / limit.prompts),
          // Only where every token goes through every layer.
          'For each token fed': method.includes('all') ? times(tokens / limit.tokens) : '',
        };
      }
    }
  },
};

/** Each method's work a second, when that many processes share the cores. The first round is not timed. */
async function speeds(type: string, replicas: number, rounds: number): Promise<Work[]> {
  const processes = Array.from(
    { length: replicas },
    () => new Service<InferenceProcess>('scripts/bench/inference-process.js', { args: [type, String(replicas)] }),
  );
  const trials = Object.values(METHODS).map((work) => ({ work, seconds: [] as number[], done: [] as Work[] }));
  try {
    for (let round = 0; round <= rounds; round++) {
      for (const trial of trials) {
        trial.seconds.push(await timed(async () => (trial.done = await Promise.all(processes.map(trial.work)))));
      }
    }
  } finally {
    await Promise.all(processes.map((process) => process.close()));
  }
  return trials.map(({ seconds, done: [{ prompts, tokens }] }) => {
    const rate = replicas / median(seconds.slice(1));
    return { prompts: prompts * rate, tokens: tokens * rate };
  });
}
