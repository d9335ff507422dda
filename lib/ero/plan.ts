// Checks a task and a model against each other, and fixes everything about a run before it starts.
import type { z } from 'zod';
import { nameUnused, refuseUnused, unusedSettings } from '../conditions.js';
import { chooseDevice, recordOf } from '../devices/choice.js';
import type { DeviceName } from '../devices/settings.js';
import { leastGpuBytes, limitsOn, place } from '../engine/placement.js';
import { InputError } from '../errors.js';
import { parameterCount, tensorSpecs } from '../model/architecture.js';
import { Checkpoint } from '../model/checkpoint.js';
import type { ModelSource } from '../model/hub.js';
import type { Watcher } from '../progress.js';
import { parseSettings } from '../settings.js';
import { storeList, type StoredList } from '../store/list.js';
import type { Store } from '../store/store.js';
import { searchDefaults } from './defaults.js';
import type { Generator } from './draws.js';
import { chooseLayers, demandOf } from './evolving.js';
import type { Example, Question } from './example.js';
import { checkTemplate, measure, replyCap } from './questions.js';
import { chooseScore, isBuiltIn, type ScoreSpec } from './scores.js';
import { scoreIdOf } from './score-id.js';
import { evolveSettings, PAPER_PRESET, type EvolveSettings, type FitnessKind } from './settings.js';
import { splitTasks, type Splits } from './splits.js';
import { readTasks } from './task-files.js';

export interface EvolvePlan {
  tasks: string[];
  settings: EvolveSettings;
  model: ModelSource & { hash: string };
  isArc: boolean;
  score: ScoreSpec;
  /** Equal for runs with the same score. Format 1 has none. */
  scoreId?: string;
  fitness: FitnessKind;
  examples: Splits<StoredList>;
  /** Tokens in the longest prompt with its reply. Format 1 has none. */
  longest?: number;
  /** What each GPU had to give when the run began. */
  gpuBytes?: number;
  /** Format 1 has none, and means `stream`. */
  generator?: Generator;
  /** The most members, and the most replies of one model, in a unit of work. */
  unitSizes: { members: number; replies: number };
  /** What the user should know of the choices made here. */
  notes: string[];
}

/** Parameters × tokens in a unit: some 15 s on two cores, which is the most that a crash can cost. */
const UNIT_WORK = 4e12;
/**
 * A GPU is taken to be `speed` times as fast. Its units must be large, or their batches would leave it idle. Each
 * direction in a batch adds to every member's cost. A step takes as long for one row as for `freeRows`.
 */
const DEVICES: Record<DeviceName, { speed: number; directions: number; freeRows: number }> = {
  cpu: { speed: 1, directions: 32, freeRows: 1 },
  webgpu: { speed: 100, directions: 32, freeRows: 1 },
  cuda: { speed: 1000, directions: 384, freeRows: 256 },
};

export async function planEvolution(
  store: Store,
  tasks: string[],
  options: z.input<typeof evolveSettings>,
  watcher: Watcher = {},
): Promise<EvolvePlan> {
  const given = parseSettings(evolveSettings, options, options.preset === 'paper' ? PAPER_PRESET : {});
  const choice = await chooseDevice(given, { store });
  const test = given.test.length > 0 ? await readTasks(given.test, given) : undefined;
  const read = await readTasks(tasks, given);
  const { notes, ...splits } = splitTasks(read, test, given);
  notes.unshift(...read.notes, ...(test?.notes ?? []));
  const known = [...new Set([...splits.train, ...splits.validation])];
  const score = await chooseScore(given, [...known, ...splits.heldOut]);

  const checkpoint = await Checkpoint.open({ id: given.model }, watcher.onDownload);
  const { architecture } = checkpoint;
  checkTemplate(checkpoint, [...known, ...splits.heldOut]);
  const cap = replyCap(checkpoint, known, score, given.maxTokens);
  const asked = (examples: Example[]): Question[] =>
    examples.map((example) => ({ ...example, maxTokens: cap(example) }));
  const [train, validation, heldOut] = [splits.train, splits.validation, splits.heldOut].map(asked);
  const { longest, typical } = measure(checkpoint, [...train, ...validation, ...heldOut]);
  const isArc = train[0].arc !== undefined;
  const fitness = given.score === undefined && !isArc ? 'log-probability' : 'score';
  const facts = { ...given, isArc, isOwnScore: !isBuiltIn(score) };
  const search = searchDefaults(given, fitness, {
    isArc,
    examples: train.length,
    suitsGuided: unusedSettings(evolveSettings, options, { ...facts, noise: 'guided' }).length === 0,
  });
  refuseUnused(evolveSettings, options, { ...facts, ...search });
  const { noise, population, islands, batch, members } = search;
  const layers = chooseLayers(architecture, { ...given, noise }, fitness);
  const demand = demandOf(checkpoint, { ...given, noise, layers }, longest);
  const ready = await place(choice, demand, watcher);
  nameUnused(evolveSettings, options, { ...facts, ...search, device: ready.device }, watcher.onNote);
  const { gpus } = ready;
  if (given.precision === 'reduced' && ready.device === 'cpu' && !limitsOn(demand).canRound) {
    const cause = noise === 'dense' ? 'does not apply to dense noise' : 'needs memory for a copy of the matrices';
    throw new InputError(`--precision reduced ${cause}. Leave it out.`);
  }
  await checkpoint.tensors();

  const { speed, directions, freeRows } = DEVICES[ready.device];
  const unitPrompts = Math.ceil((speed * UNIT_WORK) / parameterCount(tensorSpecs(architecture)) / typical);
  const mostMembers =
    { dense: 8, guided: Infinity }[noise as string] ??
    Math.max(32, Math.floor(directions / given.rank)) * (members === 'mirrored' ? 2 : 1);
  // Every GPU gets a unit.
  const unitMembers = Math.min(mostMembers, Math.ceil(unitPrompts / batch), Math.ceil(population / (gpus.length || 1)));
  // Validation should cost about an eighth of what the search does. That is two candidates' replies against the members',
  // which under guided noise on log-probability are only a few tokens each.
  const cheapness = noise === 'guided' && fitness === 'log-probability' ? 4 : 1;
  const validateEvery =
    given.validateEvery ??
    Math.min(8, Math.ceil((16 * cheapness * Math.max(validation.length, freeRows)) / (population * batch)));
  // Under ARC each question has its own cap.
  const maxTokens = isArc ? given.maxTokens : train[0].maxTokens;
  const stopAt = given.stopAt ?? (isBuiltIn(score) ? 1 : undefined);
  if (population % islands)
    notes.push(`${population} members do not divide among ${islands} islands, so some have one more.`);
  return {
    tasks,
    settings: { ...given, ...recordOf(ready), ...search, layers, validateEvery, stopAt, maxTokens },
    model: { ...checkpoint.repository.source, hash: await checkpoint.hash() },
    isArc,
    score,
    scoreId: await scoreIdOf(score),
    fitness,
    examples: {
      train: await storeList(store, train),
      validation: await storeList(store, validation),
      heldOut: await storeList(store, heldOut),
    },
    longest,
    gpuBytes: leastGpuBytes(gpus),
    generator: 'table',
    unitSizes: {
      members: Math.ceil(Math.ceil(population / islands) / Math.ceil(population / islands / unitMembers)),
      replies: Math.min(256, Math.max(8, unitPrompts)),
    },
    notes,
  };
}
