// npm run bench -- [NAME...]: runs benchmarks one after another, and prints a Markdown table for each.
import { availableParallelism, cpus } from 'node:os';
import { Command } from 'commander';
import { InputError, messageOf } from '../../lib/errors.js';
import type { Benchmark, BenchOptions } from './benchmark.js';
import { discoverScaling } from './equations/discover-scaling.js';
import { defaults, evolveScaling, large } from './weights/evolutions.js';
import { dynamicsScaling, odebench } from './equations/dynamics.js';
import { feynman } from './equations/feynman.js';
import { fit } from './equations/fit.js';
import { gpu } from './weights/gpu.js';
import { inference } from './weights/inference.js';
import { laws } from './equations/laws.js';
import { ablation, operon } from './equations/llm-sr.js';
import { members } from './weights/members.js';
import { coverage } from './equations/coverage.js';
import { groups } from './equations/groups.js';
import { optima } from './equations/optima.js';
import { nist } from './equations/nist.js';
import { picks } from './equations/picks.js';
import { postTraining } from './post-training/comparison.js';
import { calls } from './programs/calls.js';
import { openevolve } from './programs/openevolve.js';

const BENCHMARKS: Record<string, Benchmark> = {
  members,
  inference,
  defaults,
  'evolve-scaling': evolveScaling,
  large,
  'post-training': postTraining,
  gpu,
  fit,
  nist,
  optima,
  coverage,
  groups,
  'discover-scaling': discoverScaling,
  operon,
  laws,
  feynman,
  picks,
  odebench,
  'dynamics-scaling': dynamicsScaling,
  ablation,
  openevolve,
  calls,
};

const listing = Object.entries(BENCHMARKS).map(
  ([name, { about, isLong }]) => `  ${name.padEnd(18)}${about}${isLong ? ' (only when named)' : ''}`,
);
const program = new Command('npm run bench --')
  .argument('[names...]')
  .option('--python <path>', 'an interpreter with the packages of scripts/bench/python/requirements.txt', 'python3')
  .option(
    '--data <folder>',
    'the public data, in the folders arc, banking, llm-sr and nist, feynman.json and odebench.json',
  )
  .option('--nltk <folder>', "NLTK's data, with the corpora conll2000, ieer, qc and twitter_samples")
  .option('--model <id>', 'the model of post-training (default: that of evolve)')
  .option('--path', 'also measure LoRA and GRPO at some steps on the way, to compare drift at the same gain')
  .option('--release <folder>', 'a built clone of another version, to run beside this one')
  .option('--device <name>', 'the GPU to measure: cuda, or webgpu with a toy model', 'cuda')
  .option('--seeds <count>', 'seeds or repeats for a median', Number, 3)
  .option('--only <cases...>', 'the cases to run, of a benchmark that has several')
  .option('--time <limit>', 'the time of each search, where searches get equal time', '60s')
  .option('--llm <model>', 'the chat model of calls, whose key is in SKERRY_API_KEY')
  .option('--base-url <url>', "that model's server")
  .option('--calls <count>', 'the calls that each search makes to it', Number, 24)
  .addHelpText('after', `\nBenchmarks:\n${listing.join('\n')}`)
  .parse();

const names =
  program.args.length > 0 ? program.args : Object.keys(BENCHMARKS).filter((name) => !BENCHMARKS[name].isLong);
const unknown = names.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) program.error(`There is no benchmark ${unknown}. There are:\n${listing.join('\n')}`, { exitCode: 2 });

console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}`);
for (const name of names) {
  console.log(`\n## ${name}: ${BENCHMARKS[name].about}`);
  await print(BENCHMARKS[name]).catch((error) => {
    console.error(error instanceof InputError ? messageOf(error) : error);
    process.exitCode = 1;
  });
}

async function print(benchmark: Benchmark): Promise<void> {
  const line = (cells: unknown[]): string => `| ${cells.join(' | ')} |`;
  let heading = '';
  for await (const row of benchmark.run(program.opts<BenchOptions>())) {
    const columns = Object.keys(row);
    if (line(columns) !== heading) console.log(`\n${line(columns)}\n${line(columns.map(() => '---'))}`);
    heading = line(columns);
    console.log(line(Object.values(row).map(shown)));
  }
}

function shown(cell: string | number): string {
  if (typeof cell === 'string' || Number.isInteger(cell)) return String(cell);
  return Math.abs(cell) < 1e-3 ? cell.toExponential(1) : String(Number(cell.toPrecision(3)));
}
