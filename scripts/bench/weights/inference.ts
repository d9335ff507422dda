// Batched members against the machine's limit: the same model with no noise, on the same prompts and answers.
import { availableParallelism } from 'node:os';
import { Service } from '../../../lib/process/service.js';
import { median } from '../../../lib/statistics.js';
import { timed, times, type Benchmark } from '../benchmark.js';
import type { InferenceProcess, Work } from './inference-process.js';

interface Method {
  name: string;
  /** How many processes share the cores. */
  processes: number;
  work(process: Service<InferenceProcess>): Promise<Work>;
}

const CORES = availableParallelism();
const METHODS: Method[] = [
  { name: 'Plain, in one process', processes: 1, work: (process) => process.call('plain') },
  { name: 'Plain, in a process for each core', processes: CORES, work: (process) => process.call('plain') },
  { name: 'Skerry', processes: 1, work: (process) => process.call('members') },
  { name: 'Skerry, `--layers all`', processes: 1, work: (process) => process.call('members', 'all') },
];

export const inference: Benchmark = {
  about: 'batched members under low-rank noise, against plain batched inference in ONNX Runtime',
  async *run({ seeds }) {
    for (const type of ['float32', 'int8']) {
      const rates = await speeds(type, seeds);
      const limit = rates[0].prompts > rates[1].prompts ? rates[0] : rates[1];
      for (const [index, { name }] of METHODS.entries()) {
        const { prompts, tokens } = rates[index];
        yield {
          Precision: type,
          Method: name,
          'Prompts a second': prompts,
          "Against plain's best": times(prompts / limit.prompts),
          // Only where every token goes through every layer.
          'For each token fed': name.includes('--layers') ? times(tokens / limit.tokens) : '',
        };
      }
    }
  },
};

/** Each method's work a second. They take turns, so that a slow minute of the machine falls on all. The first round is not timed. */
async function speeds(type: string, rounds: number): Promise<Work[]> {
  const started = (count: number): Service<InferenceProcess>[] =>
    Array.from(
      { length: count },
      () => new Service('scripts/bench/weights/inference-process.js', { args: [type, String(count)] }),
    );
  const pools = new Map(METHODS.map(({ processes }) => [processes, started(processes)]));
  const trials = METHODS.map((method) => ({ ...method, seconds: [] as number[], done: [] as Work[] }));
  try {
    for (let round = 0; round <= rounds; round++) {
      for (const trial of trials) {
        const pool = pools.get(trial.processes)!;
        trial.seconds.push(await timed(async () => (trial.done = await Promise.all(pool.map(trial.work)))));
      }
    }
  } finally {
    await Promise.all([...pools.values()].flat().map((process) => process.close()));
  }
  return trials.map(({ processes, seconds, done: [{ prompts, tokens }] }) => {
    const rate = processes / median(seconds.slice(1));
    return { prompts: prompts * rate, tokens: tokens * rate };
  });
}
