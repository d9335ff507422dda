// `evolve` with default settings, beside what its user would otherwise do in the same wall time.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { InputError } from '../../../lib/errors.js';
import { DEFAULT_MODEL } from '../../../lib/searches/evolve/settings.js';
import { median } from '../../../lib/statistics.js';
import { dataFolder, type Benchmark, type BenchOptions, type Row } from '../benchmark.js';
import { usageOf } from '../command.js';
import { inFreshHome } from '../searches.js';
import { evolve, type Flags } from '../weights/evolutions.js';
import { Peers, type Measured, type Setting } from './peers.js';
import { countdown, initials, record, sentence, tagged } from './scored-tasks.js';
import { writeTaskFolder, type Task } from './task.js';
import { banking, people, questions, tweets, verbs } from './text-tasks.js';

function nltkFolder({ nltk }: BenchOptions): string {
  if (nltk === undefined) throw new InputError("This benchmark needs --nltk, the folder of NLTK's data.");
  return nltk;
}

type Builder = (options: BenchOptions) => Task;

/** No setting, of Skerry or of a peer, is chosen on these. */
const REPORTED: Record<string, Builder> = {
  banking: (options) => banking(dataFolder(options)),
  tweets: (options) => tweets(nltkFolder(options)),
  verbs: (options) => verbs(nltkFolder(options)),
  record,
  sentence,
  countdown,
};

/** These run only when named. */
const TUNING: Record<string, Builder> = {
  questions: (options) => questions(nltkFolder(options)),
  people: (options) => people(nltkFolder(options)),
  initials,
  tagged,
};

function tasksOf(options: BenchOptions): [string, Task][] {
  const all = { ...REPORTED, ...TUNING };
  return (options.only ?? Object.keys(REPORTED)).map((name) => {
    if (Object.hasOwn(all, name)) return [name, all[name](options)];
    throw new InputError(`There is no task ${name}. Give --only some of: ${Object.keys(all).join(', ')}.`);
  });
}

interface Result extends Measured {
  method: string;
  seed?: number;
}

/** Skerry and then the peer that trains, for each seed. The base and the few-shot prompt do not depend on a seed. */
async function* results(options: BenchOptions, peers: Peers, task: Task, folder: string): AsyncIterable<Result> {
  const { model = DEFAULT_MODEL, path: hasPath = false } = options;
  const { checker } = task;
  await writeTaskFolder(folder, task);
  const flags: Flags = {
    model,
    test: join(folder, 'test.jsonl'),
    ...(checker && { score: `${join(folder, 'reward.py')}:reward`, 'max-tokens': checker.maxTokens }),
  };
  for (let seed = 0; seed < options.seeds; seed++) {
    const [home, checkpoint] = [join(folder, `home-${seed}`), join(folder, 'winner')];
    const { result, seconds } = await evolve({ ...flags, home, seed }, join(folder, 'train.jsonl'));
    const setting: Setting = { model, task: folder, maxTokens: result.settings.maxTokens! };
    if (seed === 0) {
      yield { method: 'Base', score: result.base.heldOut! };
      yield { method: 'Few-shot', ...(await peers.measure(setting, { method: 'few-shot' })) };
    }

    await usageOf(['export', result.run, `--home=${home}`, `--out=${checkpoint}`]);
    const winner = await peers.measure(setting, { method: 'exported', checkpoint });
    await rm(checkpoint, { recursive: true });
    if (winner.score.toFixed(3) !== result.best.heldOut?.toFixed(3)) {
      console.error(`Skerry reported ${result.best.heldOut}, and its export scores ${winner.score} in transformers.`);
    }
    yield { method: 'Skerry', seed, ...winner, seconds, steps: result.generations.length };

    const method = checker ? 'GRPO' : 'LoRA';
    const peer = await peers.measure(setting, { method: checker ? 'grpo' : 'lora', seconds, seed, hasPath });
    for (const point of peer.path!) yield { method: `${method} at step ${point.steps}`, seed, ...point };
    yield { method, seed, ...peer };
  }
}

/** Each figure's median over the results, which is the figure itself if there is one result. */
function figures(results: Measured[]): Row {
  const figure = (key: Exclude<keyof Measured, 'path'>): number | string => {
    const values = results.flatMap((result) => result[key] ?? []);
    return values.length > 0 ? median(values) : '';
  };
  return {
    'Test score': figure('score'),
    'Drift, KL': figure('kl'),
    'Replies changed': figure('changed'),
    'Time, s': figure('seconds'),
    Steps: figure('steps'),
  };
}

export const postTraining: Benchmark = {
  about: 'evolve beside LoRA, GRPO and a few-shot prompt, at equal wall time',
  isLong: true,
  run: (options) =>
    inFreshHome(async function* (folder) {
      const tasks = tasksOf(options);
      const peers = await Peers.start(options.python);
      const medians: Row[] = [];
      try {
        for (const [name, task] of tasks) {
          const byMethod = new Map<string, Result[]>();
          for await (const result of results(options, peers, task, join(folder, name))) {
            byMethod.set(result.method, [...(byMethod.get(result.method) ?? []), result]);
            yield { Task: name, Method: result.method, Seed: result.seed ?? '', ...figures([result]) };
          }
          for (const [method, runs] of byMethod) {
            const lowest = Math.min(...runs.map(({ score }) => score));
            medians.push({
              Task: name,
              Method: method,
              'Median of': runs.length,
              ...figures(runs),
              'Lowest score': lowest,
            });
          }
        }
      } finally {
        peers.close();
      }
      yield* medians;
    }),
};
