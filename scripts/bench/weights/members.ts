// Members scored a second on generated replies, against the paper's method in PyTorch.
import { writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { z } from 'zod';
import type { Question } from '../../../lib/tasks/example.js';
import { modelWork } from '../../../lib/searches/evolve/work/model-work.js';
import { planEvolution } from '../../../lib/searches/evolve/plan.js';
import type { EvolveRun } from '../../../lib/searches/evolve/records.js';
import { sample } from '../../../lib/searches/evolve/work/sample.js';
import type { evolveSettings } from '../../../lib/searches/evolve/settings.js';
import { openHome, type Home } from '../../../lib/home.js';
import { Checkpoint } from '../../../lib/model/checkpoint.js';
import { median } from '../../../lib/statistics.js';
import { readList } from '../../../lib/store/list.js';
import { Run } from '../../../lib/store/run.js';
import { baseline, dataFolder, EXAMPLE, isWanted, timed, times } from '../benchmark.js';
import type { Benchmark, BenchOptions, Row } from '../benchmark.js';
import { inFreshHome } from '../searches.js';
import type { Calibration } from '../../../lib/ero/calibration.js';

type Settings = z.input<typeof evolveSettings>;
type Paper = Record<'dense' | 'gains', { seconds: number; dtype: string }>;

interface Case {
  task(options: BenchOptions): string;
  /** How many of our generations, and of the baseline's members, are timed. */
  generations: number;
  members: number;
  /** The same for every variant, whatever its score would choose. */
  maxTokens?: number;
  variants: Record<string, Settings>;
}

/** Stands for a module that computes the built-in score. */
const OWN_SCORE = 'levenshtein.cjs';
const OWN_SOURCE = `const { distance } = require(${JSON.stringify(createRequire(import.meta.url).resolve('fastest-levenshtein'))});
module.exports = (reply, { answer }) => 1 - distance(reply.trim(), answer) / Math.max(reply.trim().length, answer.length);`;

const CASES: Record<string, Case> = {
  example: {
    task: () => EXAMPLE,
    generations: 2,
    members: 6,
    maxTokens: 10,
    variants: {
      'Low-rank': {},
      "Low-rank, with a user's score": { score: OWN_SCORE },
      Guided: { noise: 'guided' },
      'Guided, on log-probability': { noise: 'guided', score: undefined, readout: false },
      Gains: { noise: 'gains' },
      'Low-rank, `--layers all --precision float32`': { layers: 'all', precision: 'float32' },
    },
  },
  arc: {
    task: (options) => join(dataFolder(options), 'arc', 'e6de6e8f.json'),
    generations: 1,
    members: 2,
    variants: { 'Low-rank': {}, Guided: { noise: 'guided' } },
  },
};

/** The step is too small to change a reply, so that the work stays what the baseline's is. The mean still moves. */
const FIXED: Settings = {
  score: 'levenshtein',
  step: 1e-6,
  validateEvery: 1000,
  validation: 4,
  device: 'cpu',
  population: 32,
  batch: 4,
};

export const members: Benchmark = {
  about: "members a second, against the paper's method",
  run: (options) =>
    inFreshHome(async function* (folder) {
      const home = openHome({ home: folder });
      await writeFile(join(folder, OWN_SCORE), OWN_SOURCE);
      for (const [name, { task, generations, members, maxTokens, variants }] of Object.entries(CASES)) {
        if (!isWanted(options, name)) continue;
        const papers: Paper[] = [];
        const seconds = new Map(Object.keys(variants).map((method): [string, number[]] => [method, []]));
        for (let seed = 0; seed < options.seeds; seed++) {
          for (const [method, settings] of Object.entries(variants)) {
            const own = settings.score === OWN_SCORE && { score: join(folder, OWN_SCORE) };
            const plan = await planEvolution(home.store, [task(options)], {
              ...FIXED,
              maxTokens,
              seed,
              ...settings,
              ...own,
            });
            const run = await Run.create(home.store, { stem: name }, { kind: 'evolve', generations: 1000, plan });
            seconds.get(method)!.push(await secondsAMember(home, run, generations));
            papers[seed] ??= await baseline<Paper>(options, 'ero.py', {
              ...(await sameWork(home, run, generations)),
              members,
            });
          }
        }
        const paper = (noise: keyof Paper): number[] => papers.map((one) => one[noise].seconds);
        const row = (method: string, seconds: number[]): Row => ({
          Task: name,
          Method: method,
          'Members a second': 1 / median(seconds),
          'Against the paper': times(median(paper('dense')) / median(seconds)),
        });
        yield row(`The paper's, ${papers[0].dense.dtype}`, paper('dense'));
        yield row(`The paper's with noise on gains, ${papers[0].gains.dtype}`, paper('gains'));
        for (const [method, own] of seconds) yield row(method, own);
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
