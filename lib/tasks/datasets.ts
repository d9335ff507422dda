// Finds the files that TASK names, and the split of each, as Hugging Face's `datasets` does.
import { readdir, readFile, stat } from 'node:fs/promises';
import { basename, extname, join, posix, resolve, sep } from 'node:path';
import picomatch from 'picomatch';
import { parse as parseYaml } from 'yaml';
import { z } from 'zod';
import { InputError } from '../errors.js';
import { isHubAddress, openDataset } from '../model/hub-dataset.js';
import type { OnProgress } from '../network/download.js';
import { listed } from '../tables/names.js';

export type DatasetSplit = 'train' | 'validation' | 'test';

export interface TaskFile {
  /** As the user would write it. */
  path: string;
  size: number;
  split?: DatasetSplit;
  /** Whether the user named it, and not its folder. */
  isNamed: boolean;
  /** Where it lies on this machine, once it is downloaded if need be. */
  local(): Promise<string>;
}

/** A file in a folder, with its path from there. */
type Entry = Omit<TaskFile, 'isNamed'> & { name: string };

export const KINDS = 'Give examples as .jsonl, .csv or .parquet, or ARC tasks as .json.';

const SPLIT_WORDS = new Map<string, DatasetSplit>([
  ...['train', 'training'].map((word) => [word, 'train'] as const),
  ...['validation', 'valid', 'val', 'dev'].map((word) => [word, 'validation'] as const),
  ...['test', 'testing', 'eval', 'evaluation', 'holdout', 'heldout'].map((word) => [word, 'test'] as const),
]);
const IN_FOLDERS = /^[^.].*\.(json|jsonl|ndjson|csv|tsv|parquet)(\.gz)?$/i;
/** These describe a dataset, and hold none of its examples. */
const DESCRIPTIONS = /^(config|state|dataset_(infos?|dict))\.json$/;
/** Deep enough for data/SUBSET/SPLIT/0000.parquet, and no walk through a whole disk. */
const MAX_DEPTH = 3;
const CARD = 'README.md';

const globs = z.union([z.string(), z.array(z.string())]);
const cardSchema = z.object({
  configs: z.array(
    z.object({
      data_dir: z.string().default(''),
      data_files: z.union([globs, z.array(z.object({ split: z.string(), path: globs }))]).optional(),
    }),
  ),
});

export async function findFiles(
  paths: string[],
  onProgress?: OnProgress,
): Promise<{ files: TaskFile[]; notes: string[] }> {
  if (paths.length === 0) throw new InputError(`No task was given. ${KINDS}`);
  const notes: string[] = [];
  const found = new Map<string, TaskFile>();
  const shared = sharedDepth(paths);
  for (const path of paths) {
    const stats = isHubAddress(path) ? undefined : await stat(path).catch(() => undefined);
    let files: TaskFile[];
    if (isHubAddress(path)) {
      files = await hubFiles(path, notes, onProgress);
    } else if (!stats) {
      throw new InputError(
        `There is no file or folder ${path}. Name a dataset on the Hub as hf://datasets/OWNER/NAME.`,
      );
    } else if (stats.isDirectory()) {
      const card = await readFile(join(path, CARD), 'utf8').catch(() => '');
      const entries = (await entriesOf(path)).map((entry) => ({ ...entry, split: splitIn(entry.name, card) }));
      files = oneSubset(path, entries, notes);
    } else {
      files = [{ path, size: stats.size, isNamed: true, local: async () => path }];
    }
    // What tells the paths apart may name their splits, as in data/train and data/test.
    // The folders above the current one say nothing of the data.
    const from = Math.max(shared, sharedDepth([path, '.']));
    const own = splitOf(partsOf(path).slice(stats?.isFile() ? Math.min(from, partsOf(path).length - 1) : from));
    for (const file of files) {
      const isNamed = file.isNamed || (file.split === undefined && own !== undefined);
      if (!found.get(file.path)?.isNamed) found.set(file.path, { ...file, split: file.split ?? own, isNamed });
    }
  }
  return { files: [...found.values()], notes };
}

/** The split that a path's parts name, as `test-00000-of-00002.parquet` does. The last such word counts. */
export function splitOf(parts: string[]): DatasetSplit | undefined {
  const words = parts.flatMap((part) => part.toLowerCase().split(/[-._ \d]/));
  return SPLIT_WORDS.get(words.findLast((word) => SPLIT_WORDS.has(word)) ?? '');
}

export function extensionOf(path: string): string {
  return extname(path.replace(/\.gz$/i, '')).toLowerCase();
}

function partsOf(path: string): string[] {
  return (isHubAddress(path) ? path.split('/') : resolve(path).split(sep)).filter(Boolean);
}

/** How many parts all the paths begin with. */
function sharedDepth(paths: string[]): number {
  const [first, ...others] = paths.map(partsOf);
  const differing = first.findIndex((part, depth) => others.some((parts) => parts[depth] !== part));
  return differing < 0 ? first.length : differing;
}

function holdsExamples(name: string): boolean {
  return IN_FOLDERS.test(basename(name)) && !DESCRIPTIONS.test(basename(name));
}

async function entriesOf(root: string, folder = '', depth = 0): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const child of (await readdir(join(root, folder)).catch(() => [])).sort()) {
    const [name, path] = [posix.join(folder, child), join(root, folder, child)];
    // Follows links, of which a snapshot in the Hugging Face cache is made.
    const stats = child.startsWith('.') ? undefined : await stat(path).catch(() => undefined);
    if (stats?.isDirectory()) entries.push(...(depth < MAX_DEPTH ? await entriesOf(root, name, depth + 1) : []));
    else if (stats && holdsExamples(name)) entries.push({ name, path, size: stats.size, local: async () => path });
  }
  return entries;
}

async function hubFiles(address: string, notes: string[], onProgress?: OnProgress): Promise<TaskFile[]> {
  const isFile = (name: string): boolean => holdsExamples(name) || ['.txt', '.xlsx'].includes(extensionOf(name));
  const { root, folder, namesFiles, files, repository } = await openDataset(address, isFile, onProgress);
  const cardPath = await repository.optionalFile(CARD);
  const card = cardPath ? await readFile(cardPath, 'utf8') : '';
  const entries = files
    .filter(({ path }) => (namesFiles ? isFile(path) : holdsExamples(path)))
    .map(({ path, size }) => ({
      name: posix.relative(`/${folder}`, `/${path}`),
      path: `${root}/${path}`,
      size,
      split: splitIn(path, card),
      local: () => repository.file(path),
    }));
  notes.push(`Read ${address} at commit ${repository.source.revision}.`);
  if (namesFiles && entries.length > 0) return entries.map((entry) => ({ ...entry, isNamed: true }));
  return oneSubset(address, entries, notes);
}

/** A file's split, by the dataset's card or else by its name. A folder that is named `test` outranks both, as its shards may be named `train`. */
function splitIn(name: string, card: string): DatasetSplit | undefined {
  const parts = name.split('/');
  const folders = parts.slice(0, -1).map((part) => SPLIT_WORDS.get(part.toLowerCase()));
  return (
    folders.find((split) => split && split !== 'train') ??
    declaredSplits(card).find(({ matches }) => matches(name))?.split ??
    splitOf(parts)
  );
}

/** A card's YAML header may give any file to any split. */
function declaredSplits(card: string): { split?: DatasetSplit; matches(name: string): boolean }[] {
  const header = /^\uFEFF?---\r?\n([^]*?)\r?\n---/.exec(card)?.[1] ?? '';
  let yaml: unknown;
  try {
    yaml = parseYaml(header, { logLevel: 'error' });
  } catch {
    // Any README may begin with a rule.
    return [];
  }
  return (cardSchema.safeParse(yaml).data?.configs ?? []).flatMap(({ data_dir: folder, data_files: files = [] }) =>
    [files].flat().flatMap((file) => {
      if (typeof file === 'string') return [];
      const matches = picomatch([file.path].flat().map((glob) => posix.join(folder, glob)));
      return [{ split: splitOf([file.split]), matches }];
    }),
  );
}

/** Folders that are not named for a split hold subsets, which are tasks of their own. Files at the top outrank them. */
function oneSubset(folder: string, entries: Entry[], notes: string[]): TaskFile[] {
  const subsetOf = ({ name }: Entry): string =>
    name
      .split('/')
      .slice(0, -1)
      .filter((part) => !splitOf([part]))
      .join('/');
  const subsets = [...new Set(entries.map(subsetOf))];
  if (subsets.length === 0) throw new InputError(`The folder ${folder} holds no task. ${KINDS}`);
  const chosen = subsets.includes('') ? '' : subsets[0];
  const others = subsets.filter((subset) => subset !== chosen);
  if (chosen && others.length > 0) {
    throw new InputError(
      `${folder} holds several subsets: ${listed(subsets)}. Name one, as in ${folder.replace(/\/+$/, '')}/${chosen}.`,
    );
  }
  if (others.length > 0) notes.push(`These folders in ${folder} are not used: ${listed(others)}.`);
  return entries.filter((entry) => subsetOf(entry) === chosen).map((entry) => ({ ...entry, isNamed: false }));
}
