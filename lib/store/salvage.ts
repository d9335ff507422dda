// Checks every record of a run, and copies the work that depends on no damaged one into a new run.
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { mapFiles } from '../promises.js';
import { DamageError, generationsBefore } from './damage.js';
import { numbered, Records } from './records.js';
import { Run } from './run.js';
import type { Store } from './store.js';

export const salvageSettings = z.strictObject({
  generations: z.int().min(0).optional().describe('keep at most so many generations (default: all before the damage)'),
  name: z
    .string()
    .optional()
    .describe("the name of a copy, made even if no damage is found (default: the run's, with -salvaged)"),
});

export interface Salvage {
  run: string;
  /** How many records were read, and those that are damaged or missing, by their paths within the run. */
  checked: number;
  damaged: string[];
  /** Null if the run is sound and no copy was asked for. */
  copy: { run: string; generations: number } | null;
}

export async function salvageRun(store: Store, run: Run, settings: z.output<typeof salvageSettings>): Promise<Salvage> {
  const { generations = Infinity, name = `${run.name}-salvaged` } = settings;
  const paths = await pathsBelow(store, `runs/${run.name}`);
  const verdicts = await mapFiles(paths, (path) => isSound(run.records, path));
  const damaged = [...paths.filter((_, index) => !verdicts[index]), ...missingSummaries(paths, run.header.lag)].sort();
  const found = { run: run.name, checked: paths.length, damaged: damaged.map((path) => `${path}.jsonl`) };
  if (damaged.length === 0 && generations === Infinity && settings.name === undefined) return { ...found, copy: null };

  await Run.checkName(store, name);
  const kept = damaged.reduce((least, path) => Math.min(least, generationsBefore(path)), generations);
  const copy = new Records(store, `runs/${name}`);
  const copyIfKept = async (path: string): Promise<void> => {
    const value = await run.records.read(path);
    if (generationsIn(path, value) <= kept) await copy.create(path, value);
  };
  // The result is not copied: working it out again restores any lost reply that it was made from.
  const sound = paths.filter((path, index) => verdicts[index] && !/^(run|outcomes\/\d+\/result)$/.test(path));
  await mapFiles(sound, copyIfKept);
  // Last, so that a copy that was cut short is never taken for a run.
  await copy.create('run', { ...run.header, id: randomUUID(), createdAt: new Date().toISOString() });
  const { finished } = await (await Run.open(store, name)).state();
  return { ...found, copy: { run: name, generations: finished } };
}

/** How many generations a record holds something of. */
function generationsIn(path: string, value: unknown): number {
  const [top, number] = path.split('/');
  if (top === 'generations' || top === 'summaries') return Number(number) + 1;
  // Advice is kept for the generations that are done again, and they seal it anew.
  if (top === 'advice') return 'shown' in (value as object) ? Number(number) + 1 : 0;
  if (top === 'outcomes') return Number(number);
  return top === 'known' ? (value as { from: number }).from : 0;
}

/** Every generation must be finished but the last, and the `lag` before it. */
function missingSummaries(paths: string[], lag: number = 0): string[] {
  const present = new Set(paths);
  const last = Number(paths.findLast((path) => path.startsWith('generations/'))?.split('/')[1] ?? 0);
  const summaries = Array.from({ length: last - lag }, (_, index) => `generations/${numbered(index)}/summary`);
  return summaries.filter((path) => !present.has(path));
}

async function isSound(records: Records, path: string): Promise<boolean> {
  try {
    await records.read(path);
    return true;
  } catch (error) {
    if (error instanceof DamageError) return false;
    throw error;
  }
}

/** The names of all records below a prefix, in order. */
async function pathsBelow(store: Store, prefix: string): Promise<string[]> {
  const paths: string[] = [];
  for (const name of await store.list(prefix)) {
    if (name.endsWith('.jsonl')) paths.push(name.slice(0, -'.jsonl'.length));
    else for (const path of await pathsBelow(store, `${prefix}/${name}`)) paths.push(`${name}/${path}`);
  }
  return paths;
}
