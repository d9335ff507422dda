// Checks a task and a model against each other, and fixes everything about a run before it starts.
import { availableParallelism } from 'node:os';
import type { z } from 'zod';
import { chooseDevice, readied, recordOf } from '../devices/choice.js';
import { InputError } from '../errors.js';
import { parameterCount, tensorSpecs } from '../model/architecture.js';
import { Checkpoint } from '../model/checkpoint.js';
import type { ModelSource } from '../model/hub.js';
import { batchLimits, type BatchLimits } from '../model/memory.js';
import type { Watcher } from '../progress.js';
import { parseSettings } from '../settings.js';
import { storeList, type StoredList } from '../store/list.js';
import type { Store } from '../store/store.js';
import { chooseLayers, evolvingSpecs } from './evolving.js';
import type { Example, Question } from './example.js';
import { measure, replyCap } from './questions.js';
import { chooseScore, isBuiltIn, type ScoreSpec } from './scores.js';
import { evolveSettings, PAPER_PRESET, type EvolveSettings } from './settings.js';
import { splitTasks, type Splits } from './splits.js';
import { readTasks } from './task-files.js';

export interface EvolvePlan {
  tasks: string[];
  settings: EvolveSettings;
  model: ModelSource & { hash: string };
  isArc: boolean;
  score: ScoreSpec;
  /** What drives the search: the answers' log-probability, or the score of generated replies. */
  fitness: 'log-probability' | 'score';
  examples: Splits<StoredList>;
  limits: BatchLimits;
  /** The most members, and the most replies of one model, in a unit of work. */
  unitSizes: { members: number; replies: number };
  /** What the user should know of the choices made here. */
  notes: string[];
}

/** Parameters × tokens in a unit: some 15 s on two cores, which is the most that a crash can cost. */
const UNIT_WORK = 4e12;
/** A GPU is taken to be so much faster. Its units must be large, or their batches would leave it idle. */
const GPU_SPEED = 100;
/** Each direction in a batch adds to every member's cost, by about 0.3%. */
const MAX_UNIT_DIRECTIONS = 32;
const MAX_REPLICAS = 4;

export async function planEvolution(
  store: Store,
  tasks: string[],
  options: z.input<typeof evolveSettings>,
  watcher: Watcher = {},
): Promise<EvolvePlan> {
  const given = parseSettings(evolveSettings, options, options.preset === 'paper' ? PAPER_PRESET : {});
  const { population, islands = 2, update, noise } = given;
  if (islands > population) {
    throw new InputError(`A population of ${population} cannot fill ${islands} islands. Lower --islands.`);
  }
  const choice = await chooseDevice(given, { store });
  const test = given.test.length > 0 ? await readTasks(given.test, given) : undefined;
  const { notes, ...splits } = splitTasks(await readTasks(tasks, given), test, given);
  const known = [...new Set([...splits.train, ...splits.validation])];
  const score = await chooseScore(given, [...known, ...splits.heldOut]);

  const checkpoint = await Checkpoint.open({ id: given.model }, watcher.onDownload);
  const { architecture } = checkpoint;
  const cap = replyCap(checkpoint, known, score, given.maxTokens);
  const asked = (examples: Example[]): Question[] =>
    examples.map((example) => ({ ...example, maxTokens: cap(example) }));
  const [train, validation, heldOut] = [splits.train, splits.validation, splits.heldOut].map(asked);
  const { longest, typical } = measure(checkpoint, [...train, ...validation, ...heldOut]);
  const ready = await readied(choice, watcher);
  const { gpus } = ready;
  const isCpu = ready.device === 'cpu';
  const isArc = train[0].arc !== undefined;
  const fitness = given.score === undefined && !isArc ? 'log-probability' : 'score';
  const layers = chooseLayers(architecture, given, fitness);
  const limits = batchLimits({
    ...{ model: given.model, architecture, longest, budget: given.memory },
    copies: noise === 'dense' ? 2 : 1,
    evolving: evolvingSpecs(architecture, { noise, layers }),
    // Each dense member would have to be rounded, which costs more than it saves.
    wantsInt8: isCpu && noise !== 'dense' && given.precision !== 'float32',
    gpus: gpus.length,
    // A user's score may not bear a second copy of itself.
    mostReplicas:
      isCpu && isBuiltIn(score) && store.location === undefined
        ? Math.min(islands, availableParallelism(), MAX_REPLICAS)
        : 1,
  });
  if (given.precision === 'reduced' && isCpu && !limits.int8) {
    const cause = noise === 'dense' ? 'does not apply to dense noise' : 'needs memory for a copy of the matrices';
    throw new InputError(`--precision reduced ${cause}. Leave it out.`);
  }
  await checkpoint.tensors();

  const batch = Math.min(given.batch, train.length);
  const unitPrompts = Math.ceil(UNIT_WORK / parameterCount(tensorSpecs(architecture)) / typical);
  // Log-probability is so nearly linear in the noise that a member's mirror image would tell nothing new.
  const members = given.members ?? (update === 'weighted' && fitness === 'score' ? 'mirrored' : 'independent');
  const unitMembers = noise === 'dense' ? 8 : MAX_UNIT_DIRECTIONS * (members === 'mirrored' ? 2 : 1);
  // Two candidates are validated, which should cost about an eighth of what the search does.
  const validateEvery = given.validateEvery ?? Math.min(8, Math.ceil((16 * validation.length) / (population * batch)));
  const speed = isCpu ? 1 : GPU_SPEED;
  // Under ARC each question has its own cap.
  const maxTokens = isArc ? given.maxTokens : train[0].maxTokens;
  // A score of text teaches more slowly than log-probability, and ARC's long prompts make each generation dear.
  const generations = given.generations ?? (isArc ? 12 : given.score === undefined ? 16 : 40);
  const stopAt = given.stopAt ?? (isBuiltIn(score) ? 1 : undefined);
  if (population % islands)
    notes.push(`${population} members do not divide among ${islands} islands, so some have one more.`);
  return {
    tasks,
    settings: {
      ...given,
      ...recordOf(ready),
      layers,
      members,
      islands,
      generations,
      batch,
      validateEvery,
      stopAt,
      maxTokens,
    },
    model: { ...checkpoint.repository.source, hash: await checkpoint.hash() },
    isArc,
    score,
    fitness,
    examples: {
      train: await storeList(store, train),
      validation: await storeList(store, validation),
      heldOut: await storeList(store, heldOut),
    },
    limits,
    unitSizes: {
      // Every GPU gets a unit.
      members: Math.min(
        unitMembers,
        Math.ceil((speed * unitPrompts) / batch),
        Math.ceil(population / (gpus.length || 1)),
      ),
      replies: Math.min(256, Math.max(8, speed * unitPrompts)),
    },
    notes,
  };
}
