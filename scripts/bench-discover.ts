// Benchmarks of `discover`, through the public library. Each prints a Markdown table; single runs go to standard error.
// Usage: node dist/scripts/bench-discover.js <llm-sr FOLDER | laws | ablation FOLDER> [options]; see --help.
// FOLDER holds a folder for each LLM-SR problem, with train.csv, test_id.csv and test_ood.csv.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { discover, predict, type DiscoverOptions, type DiscoverResult, type ReportedEquation } from '../index.js';
import { Random } from '../lib/random.js';
import { toCsv } from '../lib/tables/csv.js';
import { LAWS, type Law } from './laws.js';

interface Options {
  seeds: number;
  only?: string[];
  time?: string;
  generations?: number;
  llm?: string;
}

type Trial = DiscoverResult & { best: ReportedEquation; seconds: number };

const ABOUT: Record<string, string> = {
  oscillator1: 'The acceleration of a damped, driven nonlinear oscillator, from its position and velocity.',
  oscillator2: 'The acceleration of a damped, driven nonlinear oscillator, from time, position and velocity.',
  bactgrow: 'The growth rate of E. coli, from population density, substrate concentration, temperature and pH.',
  stressstrain: 'The stress in an aluminium rod, elastic and plastic, from strain and temperature.',
};

const LAW_ROWS = 200;
const LAW_NOISE = 0.05;
/** A law is recovered if its root mean square relative error, against the noiseless law, is below these. */
const MOST_ERROR = { inside: 0.02, outside: 0.05 };

const home = await mkdtemp(join(tmpdir(), 'skerry-bench-'));
const figure = (value: number): string => (Number.isFinite(value) ? value.toExponential(1) : 'undefined');
const printRow = (...cells: (string | number)[]): void => console.log(`| ${cells.join(' | ')} |`);

function printHeader(...cells: string[]): void {
  printRow(...cells);
  printRow(...cells.map(() => '---'));
}

function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** An equation that is undefined on a test file has the worst error there. */
const testError = (trial: Trial, index: number): number => trial.best.tests[index].nmse ?? Infinity;

async function trial(label: string, table: string, options: DiscoverOptions): Promise<Trial> {
  const start = performance.now();
  const result = await discover(table, { ...options, home });
  if (!result.best) throw new Error(`${label} ${result.status}: ${result.reason}`);
  const done = { ...result, best: result.best, seconds: Math.round((performance.now() - start) / 1000) };
  const errors = done.best.tests.map((_, index) => figure(testError(done, index)));
  const facts = [`${done.seconds} s`, `${done.generations.length} generations`, ...errors];
  console.error(`${label}, seed ${options.seed}: ${facts.join(', ')}: ${done.best.expression}`);
  return done;
}

async function problemTrials(
  folder: string,
  problem: string,
  seeds: number,
  options: DiscoverOptions,
): Promise<Trial[]> {
  const [table, ...test] = ['train', 'test_id', 'test_ood'].map((name) => join(folder, problem, `${name}.csv`));
  const trials: Trial[] = [];
  for (let seed = 0; seed < seeds; seed++) {
    trials.push(await trial(problem, table, { ...options, test, seed, about: ABOUT[problem] }));
  }
  return trials;
}

function medianErrors(trials: Trial[]): string[] {
  return [0, 1].map((index) => figure(median(trials.map((one) => testError(one, index)))));
}

async function llmSr(folder: string, { seeds, only, time, generations }: Options): Promise<void> {
  printHeader('Problem', 'NMSE, ID', 'NMSE, OOD', 'OOD of each seed', 'Longest run');
  for (const problem of only ?? Object.keys(ABOUT)) {
    const trials = await problemTrials(folder, problem, seeds, { maxTime: time, generations });
    const each = trials.map((one) => figure(testError(one, 1))).join(', ');
    printRow(problem, ...medianErrors(trials), each, `${Math.max(...trials.map(({ seconds }) => seconds))} s`);
  }
}

/** Writes rows of a law, with each input uniform in its range, and gives their targets. */
async function writeRows(
  law: Law,
  part: keyof Law['ranges'],
  noise: number,
  seed: number,
): Promise<{ file: string; targets: number[] }> {
  const random = new Random('law', law.name, part, noise, seed);
  const inputs = Array.from({ length: LAW_ROWS }, () =>
    law.ranges[part].map(([low, high]) => low + (high - low) * random.next()),
  );
  const targets = inputs.map((row) => law.value(...row) * (1 + noise * random.normal()));
  const file = join(home, `${part}-${noise}.csv`);
  await writeFile(file, toCsv([law.columns, ...inputs.map((row, index) => [...row, targets[index]])]));
  return { file, targets };
}

async function errorAgainst(law: Law, part: keyof Law['ranges'], run: string): Promise<number> {
  const { file, targets } = await writeRows(law, part, 0, 0);
  const { predictions } = await predict(run, file, { home });
  const squares = predictions.map((value, row) => ((value ?? Infinity) / targets[row] - 1) ** 2);
  return Math.sqrt(squares.reduce((sum, square) => sum + square) / squares.length);
}

async function laws({ seeds, only, time, generations }: Options): Promise<void> {
  printHeader('Law', 'Recovered', 'Error inside', 'Error outside', "The median seed's equation");
  for (const law of LAWS.filter(({ name }) => only?.includes(name) ?? true)) {
    const found: { inside: number; outside: number; expression: string }[] = [];
    for (let seed = 0; seed < seeds; seed++) {
      const { file } = await writeRows(law, 'inside', LAW_NOISE, seed);
      const { run, best } = await trial(law.name, file, { seed, maxTime: time, generations });
      const [inside, outside] = [await errorAgainst(law, 'inside', run), await errorAgainst(law, 'outside', run)];
      found.push({ inside, outside, expression: best.expression });
    }
    const recovered = found.filter(({ inside, outside }) => inside < MOST_ERROR.inside && outside < MOST_ERROR.outside);
    const errors = (['inside', 'outside'] as const).map(
      (part) => `${(100 * median(found.map((one) => one[part]))).toPrecision(2)}%`,
    );
    const middle = found.toSorted((a, b) => a.outside - b.outside)[seeds >> 1];
    printRow(law.name, `${recovered.length} of ${seeds}`, ...errors, `\`${middle.expression}\``);
  }
}

/** All arms have the same generations. A tree of one level makes each sample one proposal. */
async function ablation(folder: string, { seeds, only, generations, llm }: Options): Promise<void> {
  const model = { llm, generations, samples: 4, tree: [1] };
  const arms: Record<string, DiscoverOptions> = {
    'Model and library': { ...model, refinerCalls: 0 },
    'Model alone': { ...model, refinerCalls: 0, librarySize: 0 },
    'Model, library and refiner': model,
    'Refiner alone': { generations },
  };
  printHeader('Problem', 'Search', 'Proposals', 'Valid', 'NMSE, ID', 'NMSE, OOD', 'ID of each seed', 'Time');
  for (const problem of only ?? ['stressstrain']) {
    for (const [arm, options] of Object.entries(arms)) {
      const trials = await problemTrials(folder, problem, seeds, options);
      const total = (count: 'proposals' | 'valid'): number =>
        trials.reduce((sum, { totals }) => sum + totals[count], 0);
      const valid = total('proposals') > 0 ? `${Math.round((100 * total('valid')) / total('proposals'))}%` : '';
      const each = trials.map((one) => figure(testError(one, 0))).join(', ');
      const time = `${median(trials.map(({ seconds }) => seconds))} s`;
      printRow(problem, arm, total('proposals') / seeds, valid, ...medianErrors(trials), each, time);
    }
  }
}

const program = new Command('bench-discover');
const benchmark = (usage: string, generations?: number): Command =>
  program
    .command(usage)
    .option('--seeds <count>', 'runs of each case', Number, 3)
    .option('--only <names>', 'problems or laws, with commas between them', (text) => text.split(','))
    .option('--generations <count>', 'of each run', Number, generations);
benchmark('llm-sr <folder>').option('--time <limit>', 'of each run', '280s').action(llmSr);
benchmark('laws').option('--time <limit>', "of each run (default: discover's own)").action(laws);
benchmark('ablation <folder>', 3).option('--llm <model>', 'the model', 'local').action(ablation);
await program.parseAsync().finally(() => rm(home, { recursive: true, force: true, maxRetries: 10 }));
