// Checks a task and a model against each other, and fixes everything about a run before it starts.
import type { z } from 'zod';
import { nameUnused, refuseUnused, unusedSettings } from '../../conditions.js';
import { chooseDevice, recordOf } from '../../devices/choice.js';
import type { DeviceName } from '../../devices/settings.js';
import { leastGpuBytes, limitsOn, placeModel } from '../../engine/placement.js';
import { chooseLayers, demandOf } from '../../ero/evolving.js';
import { anchorRequests } from '../../ero/readout/anchors.js';
import type { EroPlan } from '../../ero/settings.js';
import { InputError } from '../../errors.js';
import { openAdapted } from '../../model/adapter/base.js';
import { storeAdapter, type PinnedAdapter } from '../../model/adapter/stored.js';
import { Checkpoint, type PinnedModel } from '../../model/checkpoint.js';
import type { Watcher } from '../../progress.js';
import { parseSettings } from '../../settings.js';
import { storeList, type StoredList } from '../../store/list.js';
import type { Store } from '../../store/store.js';
import { checkTaught } from '../../tasks/extract-checks.js';
import { checkTemplate, questionMaker, sequenceLengths } from '../../tasks/questions.js';
import { scoreIdOf } from '../../tasks/scores/score-id.js';
import { chooseScore, isBuiltIn, ownScores, type ScoreSpec } from '../../tasks/scores/scores.js';
import { splitTasks, type Splits } from '../../tasks/splits.js';
import { readTasks } from '../../tasks/task-files.js';
import { thinkingNotes } from '../../tasks/thinking.js';
import { shotRoom } from './baselines/shots.js';
import { unrelatedRequests } from './baselines/unrelated.js';
import { keepsGroups, searchDefaults } from './defaults.js';
import { evolveSettings, PAPER_PRESET, type EvolveSettings } from './settings.js';
import { unitSizesOf, validationInterval, type UnitSizes, type Workload } from './units.js';

export interface EvolvePlan extends EroPlan {
  tasks: string[];
  settings: EvolveSettings;
  model: PinnedModel;
  /** With the model, it is the run's base. */
  adapter?: PinnedAdapter;
  isArc: boolean;
  score: ScoreSpec;
  /** Equal for runs with the same score. Format 1 has none. */
  scoreId?: string;
  examples: Splits<StoredList>;
  /** Tokens in the longest prompt with its reply, and with room for a few-shot prompt. Format 1 has none. */
  longest?: number;
  /** What each GPU had to give when the run began. */
  gpuBytes?: number;
  unitSizes: UnitSizes;
  /** What the user should know of the choices made here. */
  notes: string[];
}

export async function planEvolution(
  store: Store,
  tasks: string[],
  options: z.input<typeof evolveSettings>,
  watcher: Watcher = {},
): Promise<EvolvePlan> {
  const given = parseSettings(evolveSettings, options, options.preset === 'paper' ? PAPER_PRESET : {});
  const choice = await chooseDevice(given, { store });
  const { onDownload } = watcher;
  const test = given.test.length > 0 ? await readTasks(given.test, given, { purpose: 'test', onDownload }) : undefined;
  const read = await readTasks(tasks, given, { purpose: test ? 'trainOnly' : 'train', onDownload });
  const { notes, ...splits } = splitTasks(read, test, given);
  notes.unshift(...read.notes, ...(test?.notes ?? []));
  const known = [...new Set([...splits.train, ...splits.validation])];
  const score = await chooseScore(given, [...known, ...splits.heldOut]);

  // Only the model's small files are read until it is known to suit the task and to fit the device.
  const checkpoint = await (given.adapter
    ? openAdapted(given.adapter, options.model, watcher)
    : Checkpoint.open({ id: given.model }, watcher.onDownload));
  if (given.adapter) given.model = options.model ?? checkpoint.id;
  const { architecture } = checkpoint;
  checkTemplate(checkpoint, [...known, ...splits.heldOut]);
  const ask = questionMaker(checkpoint, known, score, given);
  notes.push(...thinkingNotes(checkpoint, given));
  const [train, validation, heldOut] = [splits.train, splits.validation, splits.heldOut].map((examples) =>
    examples.map(ask),
  );
  const { typical, ...lengths } = sequenceLengths(checkpoint, [...train, ...validation, ...heldOut]);
  const isArc = train[0].arc !== undefined;
  // After thinking, an answer's log-probability depends on thoughts that no example gives.
  const hasAnswersToFollow = given.score === undefined && !isArc && given.thinking !== 'on';
  const fitness = hasAnswersToFollow && given.noise !== 'sampled' ? 'log-probability' : 'score';
  if (fitness === 'log-probability') checkTaught(train, given);
  const facts = {
    ...given,
    isArc,
    hasTest: Boolean(test ?? read.heldOut),
    fitness,
    isOwnScore: ownScores(score).length > 0,
  };
  const hasReward = ownScores(score).some(({ kind }) => kind === 'python');
  const search = searchDefaults(given, fitness, {
    isArc,
    hasReward,
    examples: train.length,
    suits: (noise) => unusedSettings(evolveSettings, options, { ...facts, noise }).length === 0,
  });
  refuseUnused(evolveSettings, options, { ...facts, ...search });
  const { noise, population, islands } = search;
  const layers = chooseLayers(architecture, { ...given, noise }, fitness);
  const anchors = search.readout ? anchorRequests(checkpoint) : [];
  const others = [...anchors, ...unrelatedRequests(checkpoint.tokenizer)].map(
    ({ prompt, maxTokens }) => prompt.length + maxTokens,
  );
  const longest = Math.min(
    architecture.contextWindow,
    Math.max(lengths.longest + shotRoom(train, lengths.longest), ...others),
  );
  const demand = demandOf(checkpoint, { ...given, ...search, layers }, longest);
  const ready = await placeModel(choice, demand, watcher);
  nameUnused(evolveSettings, options, { ...facts, ...search, device: ready.device }, watcher.onNote);
  const { gpus } = ready;
  // A cluster's GPUs are not known here.
  const limits = ready.device === 'cpu' ? [limitsOn(demand)] : gpus.map((gpu) => limitsOn(demand, gpu));
  if (limits.some(({ canRound }) => !canRound)) notes.push(...float32Notes(given.precision, ready.device, noise));
  const work: Workload = {
    ...search,
    rank: given.rank,
    fitness,
    keepsGroups: keepsGroups(noise, hasReward),
    typical,
    demand,
    device: ready.device,
    gpus: gpus.length,
    limits,
  };
  const unitSizes = unitSizesOf(work);
  const validateEvery = given.validateEvery ?? validationInterval(work, validation.length);

  // Downloads and checks the weights.
  await checkpoint.tensors();

  // Under ARC each question has its own cap.
  const maxTokens = isArc ? given.maxTokens : train[0].maxTokens - (train[0].thinkingTokens ?? 0);
  const stopAt = given.stopAt ?? (isBuiltIn(score) ? 1 : undefined);
  if (population % islands)
    notes.push(`${population} members do not divide among ${islands} islands, so some have one more.`);
  if (work.keepsGroups && islands > 1) {
    notes.push(
      "A reward function sees one island's replies to a prompt at a time. If it compares them, leave out --islands.",
    );
  }
  return {
    tasks,
    settings: { ...given, ...recordOf(ready), ...search, layers, validateEvery, stopAt, maxTokens },
    model: await checkpoint.pin(),
    adapter: checkpoint.adapted && (await storeAdapter(store, checkpoint.adapted.adapter)),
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
    unitSizes,
    notes,
  };
}

/** For a run that cannot rank members in reduced precision: refuses it if that was asked for, and says so if memory is the cause. */
function float32Notes(
  precision: EvolveSettings['precision'],
  device: DeviceName,
  noise: EvolveSettings['noise'],
): string[] {
  if (precision === 'float32') return [];
  const inapplicable = device === 'webgpu' ? 'webgpu' : device === 'cpu' && noise === 'dense' && 'dense noise';
  const cause = inapplicable ? `does not apply to ${inapplicable}` : 'needs memory for a copy of the matrices';
  if (precision) throw new InputError(`--precision reduced ${cause}. Leave it out.`);
  return inapplicable ? [] : [`Members are ranked in float32, which is slower, since reduced precision ${cause}.`];
}
