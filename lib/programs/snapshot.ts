// A run's own copy of its task's folder. Files are named by content, so runs on the same task share them.
import { readFile, realpath, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { InputError, messageOf } from '../errors.js';
import { mapFiles } from '../promises.js';
import { readContent, storeContent } from '../store/content.js';
import { readList, storeList, type StoredList } from '../store/list.js';
import type { Store } from '../store/store.js';
import { fileWithoutApiKeys } from './api-keys.js';
import { isWithin } from '../sandbox/paths.js';
import { isAmong } from './codebase/paths.js';
import { survey, type Choice, type Survey } from './copy/survey.js';

export interface TaskFile {
  path: string;
  bytes: Buffer;
  executable: boolean;
  heldOut: boolean;
}

type StoredFile = Omit<TaskFile, 'bytes'> & { hash: string };

export interface Selection extends Choice {
  /** A file that is YAML whatever its name. */
  configuration?: string;
  /** Files of our own, by path. */
  added: Record<string, string>;
}

export interface Copy extends Survey {
  /** What evaluations get. */
  files: TaskFile[];
  /** Those from which a key was taken. */
  blanked: string[];
}

/** With copies such as config.yaml.bak. */
const YAML = /\.ya?ml\b[^/]*$/i;

export async function readFolder(folder: string, selection: Selection): Promise<Copy> {
  const root = await realpath(folder);
  if (isWithin(await realpath(homedir()).catch(homedir), root)) {
    throw new InputError(`${folder} holds your home folder, and a task is copied whole. Give it a folder of its own.`);
  }
  try {
    const found = await survey(root, selection);
    const { sources } = found;
    const lacking = (tops: string[]): string | undefined =>
      tops.find((top) => ![...sources.keys()].some((path) => isAmong([top], path)));
    const [missing, unmet] = [selection.heldOut, selection.included].map(lacking);
    if (missing !== undefined)
      throw new Error(`the held-out "${missing}" is not among its files. Correct heldOut.files`);
    if (unmet !== undefined) {
      throw new Error(
        `the included "${unmet}" is not in it, or is excluded, .git, an environment or a link that leads elsewhere. Correct it, or grant it with --allow-read`,
      );
    }
    const blanked: string[] = [];
    // A file is held out under each of its names.
    const heldOut = new Set([...sources].flatMap(([path, source]) => (isAmong(selection.heldOut, path) ? source : [])));
    const contentOf = async (path: string, source: string): Promise<Buffer> => {
      const bytes = await readFile(join(root, source));
      const isYaml = [path, source].some((name) => YAML.test(name) || name === selection.configuration);
      const clean = isYaml ? fileWithoutApiKeys(bytes) : bytes;
      if (clean !== bytes) blanked.push(path);
      return clean;
    };
    const read = async (path: string, source: string): Promise<TaskFile> => ({
      path,
      bytes: await contentOf(path, source),
      executable: ((await stat(join(root, source))).mode & 0o100) !== 0,
      heldOut: heldOut.has(source),
    });
    const files = await mapFiles([...sources], ([path, source]) => read(path, source));
    for (const [path, text] of Object.entries(selection.added)) {
      files.push({ path, bytes: Buffer.from(text), executable: false, heldOut: false });
    }
    return { ...found, files, blanked };
  } catch (error) {
    throw new InputError(`Cannot copy ${folder}: ${messageOf(error)}.`);
  }
}

export async function storeFiles(store: Store, files: TaskFile[]): Promise<StoredList> {
  const put = async ({ bytes, ...file }: TaskFile): Promise<StoredFile> => ({
    ...file,
    hash: await storeContent(store, bytes),
  });
  return storeList(store, await mapFiles(files, put));
}

export async function loadFiles(store: Store, list: StoredList, withHeldOut: boolean): Promise<TaskFile[]> {
  const get = async ({ hash, ...file }: StoredFile): Promise<TaskFile> => ({
    ...file,
    bytes: await readContent(store, hash),
  });
  const files = (await readList<StoredFile>(store, list)).filter(({ heldOut }) => withHeldOut || !heldOut);
  return mapFiles(files, get);
}
