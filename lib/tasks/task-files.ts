// Reads what users give as TASK, and keeps a dataset's splits apart.
import { InputError } from '../errors.js';
import { isHubAddress } from '../model/hub-dataset.js';
import type { OnProgress } from '../network/download.js';
import { folded } from '../tables/names.js';
import type { ArcTask } from './arc.js';
import { findFiles, KINDS, splitOf, type DatasetSplit, type TaskFile } from './datasets.js';
import type { Example } from './example.js';
import { checkExtract } from './extract-checks.js';
import { checkPattern } from './extract.js';
import { isOwnScore, Reader } from './reader.js';
import type { ReplySettings } from './settings.js';

export interface Tasks {
  arc: ArcTask[];
  /** The user's own examples. Never given together with ARC tasks. */
  examples: Example[];
  /** The split that a dataset keeps for testing, when it was read for training. */
  heldOut?: Example[];
  /** What the user should know of how the files were read, such as the fields that went unused. */
  notes: string[];
}

/** In the order in which they are preferred. */
const HELD_OUT_SPLITS: DatasetSplit[] = ['test', 'validation'];
/** Keeps a note on a dataset's shards readable. */
const MAX_FILES_NAMED = 4;

/** Why tasks are read: to train on, to train on beside --test, or to test on. A dataset has a split for each. */
export type Purpose = 'train' | 'trainOnly' | 'test';

export async function readTasks(
  paths: string[],
  settings: ReplySettings,
  { purpose = 'train', onDownload }: { purpose?: Purpose; onDownload?: OnProgress } = {},
): Promise<Tasks> {
  const { extract, promptColumn, answerColumn } = settings;
  if (extract !== undefined) checkPattern(extract);
  if (promptColumn !== undefined && folded(promptColumn) === folded(answerColumn)) {
    throw new InputError(`--prompt-column and --answer-column both name "${promptColumn}". Change one of them.`);
  }
  const { files, notes } = await findFiles(paths, onDownload);
  const tasks: Tasks = { arc: [], examples: [], notes };
  const reader = new Reader(files, settings, tasks);
  if (purpose === 'test') {
    await readTest(files, reader, tasks, !isOwnScore(settings));
    keepTestRows(tasks);
  } else await readTraining(files, reader, tasks, purpose === 'train');

  if (tasks.arc.length > 0 && tasks.examples.length > 0) {
    throw new InputError('ARC tasks and your own examples are scored differently, so they need separate commands.');
  }
  const unread = files.filter((file) => !reader.opened.has(file));
  if (unread.length > 0) notes.push(`Files of other splits, which are not used: ${named(unread)}.`);
  notes.push(...reader.notes(), ...checkExtract(tasks.examples, settings));
  return tasks;
}

/** The tasks of `--each`: every file, but a dataset with splits stays whole. */
export async function eachTask(paths: string[]): Promise<string[]> {
  if (paths.length === 0) throw new InputError(`No task was given. ${KINDS}`);
  const tasks = paths.map(async (path) => {
    const files = isHubAddress(path) ? undefined : (await findFiles([path])).files;
    const splits = new Set(files?.flatMap(({ split }) => split ?? []));
    return !files || (splits.has('train') && splits.size > 1) ? [path] : files.map((file) => file.path);
  });
  return [...new Set((await Promise.all(tasks)).flat())];
}

/** No file or row of a test or validation split is trained on, unless the user named nothing else. */
async function readTraining(files: TaskFile[], reader: Reader, tasks: Tasks, holdsOut: boolean): Promise<void> {
  const hasTrain = files.some(({ split }) => split === 'train');
  const [training] = [
    files.filter(({ split, isNamed }) => split === 'train' || (!split && (isNamed || !hasTrain))),
    files.filter(({ split, isNamed }) => split === 'validation' && isNamed),
    files.filter(({ isNamed }) => isNamed),
  ].filter((some) => some.length > 0);
  if (!training) {
    throw new InputError(
      `There is no training split, only ${named(files)}. To train on a part of such a file, name the file itself.`,
    );
  }
  const examples = await reader.read(training);
  const others = files.filter((file) => !training.includes(file));
  // An ARC task has test pairs of its own.
  if (tasks.arc.length > 0) return void (tasks.examples = [...examples, ...(await reader.read(others))]);

  const isTrained = (example: Example): boolean => (splitOfRow(example) ?? 'train') === 'train';
  const trained = examples.filter(isTrained);
  tasks.examples = trained.length > 0 ? trained : examples;
  const marked = trained.length > 0 ? examples.filter((example) => !isTrained(example)) : [];
  if (marked.length > 0) tasks.notes.push(`Left ${marked.length} rows out of training, as their "split" column says.`);

  const needsAnswers = tasks.examples.some(hasAnswer);
  for (const split of holdsOut ? HELD_OUT_SPLITS : []) {
    const chosen = others.filter((file) => file.split === split);
    const heldOut = [...marked.filter((example) => splitOfRow(example) === split), ...(await reader.read(chosen))];
    if (!isUsable(heldOut, split, needsAnswers, tasks)) continue;
    tasks.notes.push(`The held-out examples come from the ${split} split${chosen[0] ? `: ${named(chosen)}` : ''}.`);
    return void (tasks.heldOut = heldOut);
  }
}

/** What a row's `split` column says. */
function splitOfRow({ record }: Example): DatasetSplit | undefined {
  const column = Object.keys(record).find((name) => folded(name) === 'split');
  return column === undefined ? undefined : splitOf([String(record[column])]);
}

/** Where a column marks rows for testing, the rows that it gives to other splits are not scored. */
function keepTestRows(tasks: Tasks): void {
  const splits = tasks.examples.map(splitOfRow);
  const chosen = HELD_OUT_SPLITS.find((split) => splits.includes(split));
  const kept = tasks.examples.filter((_, row) => !chosen || (splits[row] ?? chosen) === chosen);
  const left = tasks.examples.length - kept.length;
  if (left > 0) tasks.notes.push(`Left out ${left} rows that their "split" column does not mark as ${chosen}.`);
  tasks.examples = kept;
}

/** Reads the files that were named, and of a folder the split that `evolve` would hold out, if there is one. */
async function readTest(files: TaskFile[], reader: Reader, tasks: Tasks, needsAnswers: boolean): Promise<void> {
  const own = await reader.read(files.filter(({ isNamed }) => isNamed));
  const found = files.filter(({ isNamed }) => !isNamed);
  let examples: Example[] = [];
  for (const split of HELD_OUT_SPLITS) {
    examples = await reader.read(found.filter((file) => file.split === split));
    if (isUsable(examples, split, needsAnswers, tasks)) return void (tasks.examples = [...own, ...examples]);
  }
  const rest = found.filter((file) => !reader.opened.has(file));
  // Training examples never stand in for a test split that has no answers.
  if (rest.length < found.length && tasks.arc.length === 0) {
    throw new InputError(
      `There are no answers in ${named(found.filter((file) => !rest.includes(file)))}. ` +
        'Name their column with --answer-column, name another file, or give a score of your own with --score.',
    );
  }
  tasks.examples = [...own, ...(await reader.read(rest))];
}

/** Many datasets keep their test split's answers back. */
function isUsable(examples: Example[], split: DatasetSplit, needsAnswers: boolean, { notes }: Tasks): boolean {
  if (examples.length === 0) return false;
  if (!needsAnswers || examples.some(hasAnswer)) return true;
  notes.push(`The ${split} split has no answers, so it is not used.`);
  return false;
}

function hasAnswer({ answer }: Example): boolean {
  return answer !== undefined;
}

function named(files: TaskFile[]): string {
  const [first, ...others] = files.map(({ path }) => path);
  return others.length < MAX_FILES_NAMED ? [first, ...others].join(', ') : `${first} and ${others.length} more`;
}
