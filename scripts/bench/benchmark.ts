// What the benchmarks share: their options, their tables and the way to their Python baselines.
import { fileURLToPath } from 'node:url';
import { InputError, messageOf } from '../../lib/errors.js';
import { runProgram } from '../../lib/process/child.js';

export const EXAMPLE = fileURLToPath(new URL('../../../examples/sightings.jsonl', import.meta.url));

export interface BenchOptions {
  /** An interpreter with the packages of python/requirements.txt. */
  python: string;
  /** A folder with the public data: arc/, banking/, llm-sr/ and nist/. */
  data?: string;
  /** The folder of NLTK's data, which holds corpora/. */
  nltk?: string;
  /** The model to post-train. */
  model?: string;
  /** Whether a peer that trains is also measured at some steps on the way. */
  path?: boolean;
  /** A built clone of another version, to run beside this one. */
  release?: string;
  /** The GPU to measure. */
  device: 'cuda' | 'webgpu';
  /** How many seeds or repeats, where a benchmark takes a median. */
  seeds: number;
  /** Limits a benchmark to the cases of these names. */
  only?: string[];
  /** The time of each search, as in 60s. */
  time: string;
  /** A chat model, its server, and the calls that each search may make to it. */
  llm?: string;
  baseUrl?: string;
  calls: number;
}

/** A line of a table, by column heading. */
export type Row = Record<string, string | number>;

export interface Benchmark {
  about: string;
  /** Whether it takes so long that it runs only when named. */
  isLong?: boolean;
  /** Runs Skerry and each baseline in turn, never at once. */
  run(options: BenchOptions): AsyncIterable<Row>;
}

export function dataFolder({ data }: BenchOptions): string {
  if (data === undefined) throw new InputError('This benchmark needs --data, the folder of the public data.');
  return data;
}

export function isWanted({ only }: BenchOptions, name: string): boolean {
  return only?.includes(name) ?? true;
}

/** `--only` may name cases of several kinds. Where it names none of a kind, all of that kind run. */
export function chosen<T>({ only = [] }: BenchOptions, all: T[], nameOf: (item: T) => string): T[] {
  const named = all.filter((item) => only.includes(nameOf(item)));
  return named.length > 0 ? named : all;
}

export function pythonFile(name: string): string {
  return fileURLToPath(new URL(`../../../scripts/bench/python/${name}`, import.meta.url));
}

export function pythonFailure(script: string, traceback: string): InputError {
  return new InputError(
    `${script} failed: ${traceback.split('\n').at(-1)}\n` +
      'Give --python an interpreter with the packages of scripts/bench/python/requirements.txt.',
  );
}

/** Runs a script of python/, which reads one JSON value and prints one as its last line. */
export async function baseline<Output>({ python }: BenchOptions, script: string, input: unknown): Promise<Output> {
  const stdout = await runProgram(python, [pythonFile(script)], { input: JSON.stringify(input) }).catch(
    (error: unknown) => {
      throw pythonFailure(script, messageOf(error));
    },
  );
  return JSON.parse(stdout.trim().split('\n').at(-1)!);
}

/** The seconds that some work takes. */
export async function timed(work: () => unknown): Promise<number> {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

/** The time that this process has spent on the processor, which other programs do not lengthen. */
export function processorSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

export function times(ratio: number): string {
  return `${Number(ratio.toPrecision(3))}×`;
}
