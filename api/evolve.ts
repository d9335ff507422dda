import { parse } from 'node:path';
import type { z } from 'zod';
import { planEvolution, type EvolvePlan } from '../lib/searches/evolve/plan.js';
import type { evolveSettings } from '../lib/searches/evolve/settings.js';
import type { EvolveResult } from '../lib/searches/evolve/status.js';
import { eachTask } from '../lib/tasks/task-files.js';
import { trustScore } from '../lib/tasks/scores/trust.js';
import { InputError } from '../lib/errors.js';
import { splitHomeToWrite, type Home, type HomeOptions } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import { nameFrom, Run } from '../lib/store/run.js';
import { driveEach, start, type NewRun } from '../workers/drive.js';

export type EvolveOptions = z.input<typeof evolveSettings> & HomeOptions & { name?: string };

/** Evolves one model for all the tasks. A run that fails comes back with the status `failed` and a `reason`. */
export function evolve(tasks: string[], options: EvolveOptions = {}, watcher: Watcher = {}): Promise<EvolveResult> {
  return start('evolve', options, watcher, async (home, settings) =>
    newRun(home, await planEvolution(home.store, tasks, settings, watcher)),
  );
}

/** Evolves a model for each task file in turn, as in the paper's Table 1. Every task is checked before the first starts. */
export async function evolveEach(
  tasks: string[],
  options: EvolveOptions = {},
  watcher: Watcher = {},
): Promise<{ runs: EvolveResult[] }> {
  const [home, { name, seed = 0, ...settings }] = splitHomeToWrite(options);
  const files = await eachTask(tasks);
  if (settings.test?.length && files.length > 1)
    throw new InputError('--each takes no --test, since each task needs its own.');
  const names = files.map((file) => (name === undefined ? undefined : `${name}-${nameFrom(parse(file).name)}`));
  for (const [index, runName] of names.entries()) {
    if (runName === undefined) continue;
    if (names.indexOf(runName) < index)
      throw new InputError(`Two tasks would share the run ${runName}. Leave out --name.`);
    await Run.checkName(home.store, runName);
  }
  const plans: EvolvePlan[] = [];
  for (const [index, file] of files.entries()) {
    // The first task's device holds for all, and is announced once.
    const { device, gpuMemory } = plans.at(0)?.settings ?? settings;
    const memory = index === 0 || device === 'cpu' ? settings.memory : undefined;
    const own = { ...settings, device, gpuMemory, memory, seed: seed + index };
    plans.push(
      await planEvolution(home.store, [file], own, index === 0 ? watcher : { onDownload: watcher.onDownload }),
    );
  }
  const created: Run[] = [];
  for (const [index, plan] of plans.entries()) {
    const { stem, ...planned } = await newRun(home, plan);
    created.push(await Run.create(home.store, { name: names[index], stem }, { kind: 'evolve', ...planned }));
  }
  return { runs: (await driveEach(home, created, watcher)) as EvolveResult[] };
}

async function newRun(home: Home, plan: EvolvePlan): Promise<NewRun> {
  await trustScore(home, plan.score);
  const stem = plan.tasks.length === 1 ? parse(plan.tasks[0]).name : 'evolve';
  return { plan, generations: plan.settings.generations, stem };
}
