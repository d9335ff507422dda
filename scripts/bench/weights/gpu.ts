// Checks a GPU against the processor, and then times whole `evolve` commands on it, by when their records were written.
//
// It has not run on a real card. Its members a second leave out validation.
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { chooseDevice, prepareDevice } from '../../../lib/devices/choice.js';
import { gpuArguments, type Gpu } from '../../../lib/devices/gpu.js';
import { Checkpoint } from '../../../lib/model/checkpoint.js';
import { Child } from '../../../lib/process/child.js';
import { Service } from '../../../lib/process/service.js';
import { mean } from '../../../lib/statistics.js';
import { numbered } from '../../../lib/store/records.js';
import { isWanted, type Benchmark, type Row } from '../benchmark.js';
import { inFreshHome } from '../searches.js';
import { evolve, type Flags } from './evolutions.js';
import type { GpuCheck } from './gpu-check.js';
import { QWEN_7B, writeRandomCheckpoint } from './random-checkpoint.js';
import { filler, writeTask } from './tasks.js';

/** A member answers 4 prompts of `tokens` with as many. The toy only shows that the benchmark runs. */
const SHAPES = {
  cuda: { config: QWEN_7B, tokens: 128, members: 1000, dense: 16 },
  webgpu: {
    config: { ...QWEN_7B, num_hidden_layers: 3, hidden_size: 56, intermediate_size: 64, vocab_size: 49152 },
    ...{ tokens: 33, members: 2, dense: 2 },
  },
};
const [VALIDATION, HELD_OUT, GENERATIONS, VALIDATE_EVERY] = [16, 32, 12, 2];
/** For the mean error of a log-probability: in float32, and in half precision over what tells members apart. */
const TOLERANCES = { exact: 1e-3, reduced: 0.2 };

export const gpu: Benchmark = {
  about: 'a GPU against the processor, and then a random model shaped like Qwen2.5-7B, which needs 16 GB of disk',
  isLong: true,
  run: (options) =>
    inFreshHome(async function* (home) {
      const { device } = options;
      const { gpus } = await prepareDevice(await chooseDevice({ device }), { onNote: console.log });
      if (isWanted(options, 'check')) yield* check(gpus[0]);
      if (isWanted(options, 'example')) {
        const { result, seconds } = await evolve({ home, device });
        yield { Run: 'The example', 'Time, s': seconds, 'Evolved, held out': result.best.heldOut! };
      }

      const { config, tokens, members, dense } = SHAPES[device];
      const middle = `${Math.floor(config.num_hidden_layers / 3) + 1}-${Math.ceil((2 * config.num_hidden_layers) / 3)}`;
      const searches: Record<string, Flags> = {
        'low-rank': { population: members, layers: middle, members: 'independent' },
        // A given step leaves out the search for one, which is validation.
        guided: { population: members, step: 1 },
        dense: { population: dense, update: 'elite', 'validate-every': 1000 },
      };
      const wanted = Object.keys(searches).filter((noise) => isWanted(options, noise));
      if (wanted.length === 0) return;
      const model = join(home, 'model');
      await writeRandomCheckpoint(model, config);
      const checkpoint = await Checkpoint.open({ id: model });
      // A hub states its models' hashes, so a command does not wait for this.
      await checkpoint.pin();
      const pairs = filler(checkpoint.tokenizer, HELD_OUT + 6 * VALIDATION, tokens);
      const test = await writeTask(join(home, 'test.jsonl'), pairs.slice(0, HELD_OUT));
      const task = await writeTask(join(home, 'task.jsonl'), pairs.slice(HELD_OUT));
      const flags = {
        ...{ home, device, model, test, score: 'levenshtein', batch: 4, 'max-tokens': tokens, generations: 2 },
        ...{ validation: VALIDATION, 'validate-every': VALIDATE_EVERY },
        // Random weights may not pass the probe that real ones do.
        ...(device === 'cuda' && { precision: 'reduced' }),
      };
      for (const noise of wanted) yield await timedRun(task, { ...flags, noise, name: noise, ...searches[noise] });
    }),
};

async function* check(gpu: Gpu): AsyncIterable<Row> {
  const process = new Service<GpuCheck>('scripts/bench/weights/gpu-check.js', gpuArguments(gpu));
  try {
    if (!(await process.call('repliesAlike'))) throw new Error("The GPU's replies differ from the processor's.");
    for (const noise of ['guided', 'low-rank', 'dense'] as const) {
      const { members, exact, reduced, updated } = await process.call('compare', noise);
      yield {
        Noise: noise,
        "A member's effect": members,
        'Error in float32': exact,
        'After an update': updated,
        'In reduced precision': reduced,
      };
      const isRight = Math.max(exact, updated) < TOLERANCES.exact && reduced < TOLERANCES.reduced * members;
      if (!isRight) throw new Error(`Under ${noise} noise, the GPU's log-probabilities differ from the processor's.`);
    }
  } finally {
    await process.close();
  }
}

async function timedRun(task: string, flags: Flags): Promise<Row> {
  const [began, load] = [Date.now() / 1000, watchLoad()];
  const { seconds } = await evolve(flags, task).finally(load.stop);
  const run = join(String(flags.home), 'store', 'runs', String(flags.name));
  const writtenAt = async (path: string): Promise<number> => (await stat(join(run, path))).mtimeMs / 1000;
  const lastUnit = async (generation: number): Promise<number> => {
    const folder = join('generations', numbered(generation));
    const units = (await readdir(join(run, folder))).filter((name) => name.startsWith('unit-'));
    return Math.max(...(await Promise.all(units.map((name) => writtenAt(join(folder, name))))));
  };
  const [ready, first, second] = [await writtenAt('base.jsonl'), await lastUnit(0), await lastUnit(1)];
  const validated = await writtenAt(join('generations', numbered(1), 'summary.jsonl'));
  // From one generation's last unit to the next one's lie an update, Temporal's work and all the members.
  const generation = second - first;
  const loads = load.samples.filter(({ at }) => at > ready && at < validated).map(({ percent }) => percent);
  const more = GENERATIONS - 2;
  return {
    Noise: flags.noise,
    Members: flags.population,
    'Members a second': Number(flags.population) / generation,
    'First member, s': ready - began,
    'GPU idle': loads.length > 0 ? `${(100 - mean(loads)).toFixed(1)}%` : 'unknown',
    'Two generations, s': seconds,
    'Twelve, projected, s': seconds + more * generation + (more / VALIDATE_EVERY) * (validated - second),
  };
}

/** The share of the time in which the cards run a kernel, as nvidia-smi sees it. */
function watchLoad(): { samples: { at: number; percent: number }[]; stop(): void } {
  const samples: { at: number; percent: number }[] = [];
  const child = new Child('nvidia-smi', [
    '--query-gpu=utilization.gpu',
    '--format=csv,noheader,nounits',
    '--loop-ms=200',
  ]);
  createInterface(child.pipe(1)).on('line', (line) => {
    if (/^\d+$/.test(line)) samples.push({ at: Date.now() / 1000, percent: Number(line) });
  });
  return { samples, stop: () => child.kill('SIGTERM') };
}
