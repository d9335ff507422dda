// Whole searches on the four LLM-SR problems. Each has a folder with train.csv, test_id.csv and test_ood.csv.
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import type { DiscoverOptions } from '../../../index.js';
import { secondsOf } from '../../../lib/coevo/run/settings.js';
import { mean, median, sum } from '../../../lib/statistics.js';
import { baseline, dataFolder, isWanted, times, type Benchmark, type BenchOptions, type Row } from '../benchmark.js';
import { inFreshHome, trial, type Trial } from '../searches.js';

const ABOUT: Record<string, string> = {
  oscillator1: 'The acceleration of a damped, driven nonlinear oscillator, from its position and velocity.',
  oscillator2: 'The acceleration of a damped, driven nonlinear oscillator, from time, position and velocity.',
  bactgrow: 'The growth rate of E. coli, from population density, substrate concentration, temperature and pH.',
  stressstrain: 'The stress in an aluminium rod, elastic and plastic, from strain and temperature.',
};

interface Outcome {
  seconds: number;
  /** The NMSE in and out of distribution. It is null where the equation is undefined in a row, which counts as the worst. */
  errors: (number | null)[];
}

const [ID, OOD] = [0, 1];
const figure = (value: number | null): string => (value ?? Infinity).toExponential(1);
const medianError = (outcomes: Outcome[], test: number): number =>
  median(outcomes.map(({ errors }) => errors[test] ?? Infinity));

function filesOf(problem: string, options: BenchOptions): { table: string; test: string[] } {
  const folder = join(dataFolder(options), 'llm-sr', problem);
  const [table, ...test] = ['train', 'test_id', 'test_ood'].map((name) => join(folder, `${name}.csv`));
  return { table, test };
}

async function trials(problem: string, options: BenchOptions, given: DiscoverOptions): Promise<(Trial & Outcome)[]> {
  const { table, test } = filesOf(problem, options);
  const done = [];
  for (let seed = 0; seed < options.seeds; seed++) {
    const one = await trial(problem, table, { ...given, test, seed, ...(given.llm && { about: ABOUT[problem] }) });
    done.push({ ...one, errors: one.best.tests.map(({ nmse }) => nmse) });
  }
  return done;
}

const summaryOf = (outcomes: Outcome[]): Row => ({
  'NMSE, ID': figure(medianError(outcomes, ID)),
  'NMSE, OOD': figure(medianError(outcomes, OOD)),
  'OOD of each seed': outcomes.map(({ errors }) => figure(errors[OOD])).join(', '),
  'Longest run, s': Math.round(Math.max(...outcomes.map(({ seconds }) => seconds))),
});

export const operon: Benchmark = {
  about: 'whole searches on the LLM-SR problems, against Operon at equal time',
  isLong: true,
  run: (options) =>
    inFreshHome(async function* (home) {
      for (const problem of Object.keys(ABOUT).filter((name) => isWanted(options, name))) {
        const job = { ...filesOf(problem, options), seconds: Math.ceil(secondsOf(options.time)) };
        const theirs: Outcome[] = [];
        for (let seed = 0; seed < options.seeds; seed++)
          theirs.push(await baseline(options, 'genetic.py', { ...job, seed, threads: availableParallelism() }));
        const ours = await trials(problem, options, { home, maxTime: options.time });
        const row = (search: string, outcomes: Outcome[], cores: string | number, ratio: string): Row => ({
          Problem: problem,
          Search: search,
          ...summaryOf(outcomes),
          'Cores busy': cores,
          "Operon's OOD error over ours": ratio,
        });
        const ratio = medianError(theirs, OOD) / medianError(ours, OOD);
        yield row('Skerry', ours, mean(ours.map(({ cores }) => cores)), times(ratio));
        yield row('Operon', theirs, '', '');
      }
    }),
};

/** All arms have the same generations. A tree of one level makes each sample one proposal. */
const WITH_MODEL = { llm: 'local', samples: 4, tree: [1] };
const ARMS: Record<string, DiscoverOptions> = {
  'Model alone': { ...WITH_MODEL, refinerCalls: 0, librarySize: 0 },
  'Model and library': { ...WITH_MODEL, refinerCalls: 0 },
  'Model, library and refiner': WITH_MODEL,
  'Refiner alone': {},
};

export const ablation: Benchmark = {
  about: 'what a small local model and the library add to the refiner',
  isLong: true,
  run: (options) =>
    inFreshHome(async function* (home) {
      for (const problem of options.only ?? ['stressstrain']) {
        for (const [arm, given] of Object.entries(ARMS)) {
          const done = await trials(problem, options, { ...given, home, generations: 2 });
          const total = (count: 'proposals' | 'valid'): number => sum(done.map(({ totals }) => totals[count]));
          const valid = total('proposals') > 0 ? `${Math.round((100 * total('valid')) / total('proposals'))}%` : '';
          yield { Problem: problem, Search: arm, 'Valid proposals': valid, ...summaryOf(done) };
        }
      }
    }),
};
