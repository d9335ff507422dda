// Whole `evolve` commands: the example, what ten times the work costs, and large models.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { EvolveResult } from '../../../lib/searches/evolve/status.js';
import { dataFolder, EXAMPLE, isWanted, times, type Benchmark, type Row } from '../benchmark.js';
import { usageOf, type Usage } from '../command.js';
import { QWEN_7B, writeRandomCheckpoint } from './random-checkpoint.js';
import { inFreshHome } from '../searches.js';
import { meetings, writeTask } from './tasks.js';

export type Flags = Record<string, string | number>;

/** On the processor, unless the flags name a device. */
export async function evolve(
  flags: Flags,
  task: string = EXAMPLE,
  main?: string,
): Promise<Usage & { result: EvolveResult }> {
  const args = Object.entries({ device: 'cpu', ...flags }).map(([name, value]) => `--${name}=${value}`);
  const usage = await usageOf(['evolve', task, ...args], main);
  return { ...usage, result: JSON.parse(usage.output) };
}

function costs({ seconds, megabytes }: Usage): Row {
  return { 'Time, s': seconds, 'Memory, MB': megabytes };
}

function idle({ engineIdle }: Usage): Row {
  return { 'Engine idle': `${(100 * engineIdle).toFixed(1)}%` };
}

export const defaults: Benchmark = {
  about: "default settings on the README's example and two other tasks, beside --release if that is given",
  run: (options) =>
    inFreshHome(async function* (folder) {
      const banking = (name: string): string => join(dataFolder(options), 'banking', `${name}.jsonl`);
      const tasks: Record<string, () => Promise<[string, Flags]>> = {
        example: async () => [EXAMPLE, {}],
        banking: async () => [banking('train'), { test: banking('test') }],
        meetings: async () => [await writeTask(join(folder, 'meetings.jsonl'), meetings()), {}],
      };
      const versions = new Map([['this', undefined as string | undefined]]);
      if (options.release) versions.set('release', join(options.release, 'dist/cli/main.js'));
      for (const name of Object.keys(tasks).filter((name) => isWanted(options, name))) {
        const [task, flags] = await tasks[name]();
        for (let seed = 0; seed < options.seeds; seed++) {
          for (const [version, main] of versions) {
            const home = join(folder, `${name}-${seed}-${version}`);
            const { result, ...usage } = await evolve({ ...flags, home, seed }, task, main);
            yield {
              ...{ Task: name, Seed: seed, Version: version },
              'Base, held out': result.base.heldOut!,
              'Evolved, held out': result.best.heldOut!,
              ...costs(usage),
              'First progress, s': usage.firstProgress,
              ...idle(usage),
            };
          }
        }
      }
    }),
};

export const evolveScaling: Benchmark = {
  about: 'ten times the population or the generations of evolve',
  isLong: true,
  run: (options) =>
    inFreshHome(async function* (folder) {
      let base: Usage | undefined;
      for (const grown of [undefined, 'population', 'generations'] as const) {
        if (grown && !isWanted(options, grown)) continue;
        const size = { population: 16, generations: 3 };
        if (grown) size[grown] *= 10;
        // Few examples are scored, so that the fixed costs do not hide those of the search.
        const few = { 'held-out': 0.01, validation: 8, 'validate-every': 1000 };
        const usage = await evolve({ home: join(folder, grown ?? 'base'), ...size, ...few });
        base ??= usage;
        yield {
          Population: size.population,
          Generations: size.generations,
          ...costs(usage),
          'Time over the first': times(usage.seconds / base.seconds),
          ...idle(usage),
        };
      }
    }),
};

export const large: Benchmark = {
  about: 'SmolLM2-1.7B, and a random checkpoint shaped like Qwen2.5-7B, which needs 31 GB of disk',
  isLong: true,
  run: (options) =>
    inFreshHome(async function* (home) {
      if (isWanted(options, '1.7b')) {
        const model = 'HuggingFaceTB/SmolLM2-1.7B-Instruct';
        const { result, ...usage } = await evolve({ home, model, generations: 3, 'held-out': 0.04, validation: 12 });
        const fitness = result.generations.map(({ mean }) => mean?.toFixed(2)).join(', ');
        const scores = `fitness ${fitness}; held out ${result.base.heldOut} to ${result.best.heldOut}`;
        yield { Model: '1.7B', Command: 'evolve', ...costs(usage), Result: scores };
      }
      if (isWanted(options, '7b')) {
        const [model, task] = [join(home, 'random-7b'), join(home, 'task.jsonl')];
        await writeRandomCheckpoint(model, QWEN_7B);
        await writeFile(task, (await readFile(EXAMPLE, 'utf8')).split('\n').slice(0, 2).join('\n'));
        // Random weights give the probe nothing to measure, so the noise and the step are given.
        const search = { noise: 'gains', 'sigma-gains': 0.02, step: 1, population: 4, generations: 1, 'max-tokens': 2 };
        const { result, ...usage } = await evolve({ home, model, name: '7b', memory: 22, ...search }, task);
        yield {
          Model: '7B',
          Command: 'evolve',
          ...costs(usage),
          Result: `fitness ${result.generations[0].mean?.toFixed(2)}`,
        };
        const exported = await usageOf([
          'export',
          '7b',
          `--home=${home}`,
          `--out=${join(home, 'out')}`,
          '--dtype=bfloat16',
        ]);
        yield { Model: '7B', Command: 'export', ...costs(exported), Result: 'written, read back and scored' };
      }
    }),
};
