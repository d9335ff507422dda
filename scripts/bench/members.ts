// Members scored a second on generated replies, against the paper's method in PyTorch.
import { join } from 'node:path';
import type { z } from 'zod';
import type { Question } from '../../lib/ero/example.js';
import { modelWork } from '../../lib/ero/model-work.js';
import { planEvolution } from '../../lib/ero/plan.js';
import type { Calibration, EvolveRun } from '../../lib/ero/records.js';
import { sample } from '../../lib/ero/sample.js';
import type { evolveSettings } from '../../lib/ero/settings.js';
import { openHome, type Home } from '../../lib/home.js';
import { Checkpoint } from '../../lib/model/checkpoint.js';
import { readList } from '../../lib/store/list.js';
import { Run } from '../../lib/store/run.js';
import { baseline, dataFolder, EXAMPLE, isWanted, timed, times } from './benchmark.js';
import type { Benchmark, BenchOptions, Row } from './benchmark.js';
import { inFreshHome } from './searches.js';

type Settings = z.input<typeof evolveSettings>;
type Paper = Record<'dense' | 'gains', { seconds: number; dtype: string }>;

interface Case {
  task(options: BenchOptions): string;
  /** How many of our generations, and of the baseline's members, are timed. */
  generations: number;
  members: number;
  variants: Record<string, Settings>;
}

const CASES: Record<string, Case> = {
  example: {
    task: () => EXAMPLE,
    generations: 3,
    members: 6,
    variants: {
      Skerry: {},
      'Skerry, `--layers all --precision float32`': { layers: 'all', precision: 'float32' },
      'Skerry, `--noise gains`': { noise: 'gains' },
    },
  },
  arc: {
    task: (options) => join(dataFolder(options), 'arc', 'e6de6e8f.json'),
    generations: 1,
    members: 2,
    variants: { Skerry: {} },
  },
};

/** The step is too small to change a reply, so that the work stays what the baseline's is. The mean still moves. */
const FIXED: Settings = { score: 'levenshtein', step: 1e-6, validateEvery: 1000, validation: 4 };

export const members: Benchmark = {
  about: "members a second, against the paper's method",
  run: (options) =>
    inFreshHome(async function* (folder) {
      const home = openHome({ home: folder });
      for (const [name, { task, generations, members, variants }] of Object.entries(CASES)) {
        if (!isWanted(options, name)) continue;
        let paper: Paper | undefined;
        const row = (method: string, seconds: number): Row => ({
          Task: name,
          Method: method,
          'Members a second': 1 / seconds,
          'Against the paper': times(paper!.dense.seconds / seconds),
        });
        for (const [method, settings] of Object.entries(variants)) {
          const plan = await planEvolution(home.store, [task(options)], { ...FIXED, ...settings });
          const run = await Run.create(home.store, { stem: name }, { kind: 'evolve', generations: 1000, plan });
          const seconds = await secondsAMember(home, run, generations);
          if (!paper) {
            paper = baseline<Paper>(options, 'ero.py', { ...(await sameWork(home, run, generations)), members });
            yield row(`The paper's, ${paper.dense.dtype}`, paper.dense.seconds);
            yield row(`The paper's with noise on gains, ${paper.gains.dtype}`, paper.gains.seconds);
          }
          yield row(method, seconds);
        }
      }
    }),
};

/** The timed generations' prompts, and noise of the run's size, so that replies are as long as ours. */
async function sameWork({ store }: Home, run: EvolveRun, generations: number): Promise<object> {
  const { examples, model } = run.plan;
  const { tokenizer } = await Checkpoint.open(model);
  const batches: Question[][] = [];
  for (let generation = 1; generation <= generations; generation++) {
    batches.push(await readList<Question>(store, examples.train, (await sample(run, generation)).batch));
  }
  return {
    model: model.id,
    deviations: (await run.records.read<Calibration>('calibration')).deviations,
    batches: batches.map((questions) => questions.map(({ messages }) => tokenizer.prompt(messages))),
    maxTokens: Math.max(...batches.flat().map(({ maxTokens }) => maxTokens)),
  };
}

/** Whole generations in a run's own processes, with their scores, records and updates. The first is not timed. */
async function secondsAMember(home: Home, run: EvolveRun, generations: number): Promise<number> {
  const work = modelWork(home, run, []);
  const evolve = async (generation: number): Promise<void> => {
    const { units } = await sample(run, generation);
    await Promise.all(units.flatMap((own, island) => own.map((_, unit) => work.evaluate(generation, island, unit))));
    await work.aggregate(generation);
  };
  try {
    await work.prepare();
    await evolve(0);
    const seconds = await timed(async () => {
      for (let generation = 1; generation <= generations; generation++) await evolve(generation);
    });
    return seconds / generations / run.plan.settings.population;
  } finally {
    await work.close();
  }
}
