// What a call to one model buys: `improve`, the same with no ideas, and OpenEvolve, at equal calls and concurrency.
import { cp, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse, stringify } from 'yaml';
import { improve, type ImproveOptions } from '../../../index.js';
import { rowsOf } from '../../../lib/coevo/results.js';
import type { CoevoPlan } from '../../../lib/coevo/run/plan.js';
import { InputError } from '../../../lib/errors.js';
import { openHome } from '../../../lib/home.js';
import { runProgram } from '../../../lib/process/child.js';
import { Run } from '../../../lib/store/run.js';
import { chosen, pythonFile, type Benchmark, type BenchOptions, type Row } from '../benchmark.js';
import { inFreshHome } from '../searches.js';

const example = (name: string): string => fileURLToPath(new URL(`../../../../examples/${name}`, import.meta.url));
const TASKS = { 'bin-packing': example('bin-packing'), circles: example('circles'), eviction: pythonFile('eviction') };
/** Calls at once, and evaluations at once. */
const PARALLEL = 2;
/** Skerry's default: four on each of two islands. */
const PER_GENERATION = 8;
/** In seconds, for every task, so that the benchmark's time goes to calls. */
const EVALUATION_LIMIT = 10;

interface TaskFile {
  description: string;
  minimize?: boolean;
}

/** The score that each call gave, in the order of asking. Higher is better, and a call with no valid program has none. */
type Search = (folder: string, task: TaskFile, options: Required<BenchOptions>) => Promise<number[]>;

const skerry =
  (settings: Partial<ImproveOptions>): Search =>
  async (folder, _, { llm, baseUrl, calls }) => {
    const home = join(folder, 'home');
    const given = { home, llm, baseUrl, concurrency: PARALLEL, parallel: PARALLEL, seed: 0, ...settings };
    const result = await improve(join(folder, 'task'), { ...given, generations: Math.ceil(calls / PER_GENERATION) });
    const { plan, records } = await Run.open<CoevoPlan>(openHome({ home }).store, result.run);
    const scores: number[] = [];
    for await (const row of rowsOf({ settings: plan.search, records }, result.generations.length))
      scores.push(
        ...Array.from({ length: row.calls }, (_, call) =>
          call === row.calls - 1 ? (row.score ?? -Infinity) : -Infinity,
        ),
      );
    return scores.slice(0, calls);
  };

const openEvolve: Search = async (folder, { description, minimize }, { python, llm, baseUrl, calls }) => {
  const rules = `An evaluation has ${EVALUATION_LIMIT} s.${minimize ? " combined_score is the evaluator's figure, negated." : ''}`;
  const config = {
    checkpoint_interval: calls,
    max_code_length: 100_000,
    llm: { primary_model: llm, api_base: baseUrl, api_key: '${SKERRY_API_KEY}', timeout: 1800, max_tokens: 32_768 },
    prompt: { system_message: `${description}\n${rules}` },
    evaluator: { parallel_evaluations: PARALLEL, cascade_evaluation: false },
  };
  await writeFile(join(folder, 'config.yaml'), stringify(config));
  const files = [
    'task/program.py',
    pythonFile('openevolve_evaluator.py'),
    '--config',
    'config.yaml',
    '--output',
    'out',
  ];
  await runProgram(python, ['-m', 'openevolve.cli', ...files, '--iterations', `${calls}`], {
    cwd: folder,
    env: { SKERRY_API_KEY: 'none', OMP_NUM_THREADS: '1', OPENBLAS_NUM_THREADS: '1', ...process.env },
  });
  const scores = Array<number>(calls).fill(-Infinity);
  const programs = join(folder, `out/checkpoints/checkpoint_${calls}/programs`);
  for (const name of await readdir(programs)) {
    const { iteration_found: call, metrics } = JSON.parse(await readFile(join(programs, name), 'utf8'));
    if (call > 0) scores[call - 1] = metrics.combined_score;
  }
  return scores;
};

const SEARCHES: Record<string, Search> = {
  skerry: skerry({}),
  'no-ideas': skerry({ tree: [], librarySize: 0 }),
  openevolve: openEvolve,
};

export const calls: Benchmark = {
  about: `the best score after so many calls to --llm; --only takes ${Object.keys({ ...TASKS, ...SEARCHES }).join(', ')}`,
  isLong: true,
  run: (options) =>
    inFreshHome(async function* (home) {
      if (!options.llm || !options.baseUrl) throw new InputError('This benchmark needs --llm and --base-url.');
      const python = options.python.includes('/') ? resolve(options.python) : options.python;
      // Both tools' evaluators get the same interpreter and packages.
      process.env.PATH = dirname(python) + delimiter + process.env.PATH;
      for (const [name, source] of chosen(options, Object.entries(TASKS), ([key]) => key)) {
        const task = { ...parse(await readFile(join(source, 'skerry.yaml'), 'utf8')), evalTimeout: EVALUATION_LIMIT };
        for (const [tool, search] of chosen(options, Object.entries(SEARCHES), ([key]) => key)) {
          const folder = join(home, name, tool);
          await mkdir(folder, { recursive: true });
          await cp(source, join(folder, 'task'), { recursive: true });
          await writeFile(join(folder, 'task/skerry.yaml'), stringify(task));
          const scores = await search(folder, task, { ...options, python } as Required<BenchOptions>);
          yield { Task: name, Search: tool, ...progressOf(scores, task.minimize ? -1 : 1) };
        }
      }
    }),
};

/** Each new best, with the call that gave it. */
function progressOf(scores: number[], sign: number): Row {
  const records = scores.flatMap((score, call) =>
    score > Math.max(...scores.slice(0, call)) ? [`${call + 1}: ${Number((sign * score).toPrecision(7))}`] : [],
  );
  return { Calls: scores.length, 'Call and new best': records.join(', ') };
}
