// A run's own copy of its task's folder. Files are named by content, so runs on the same task share them.
import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, relative, sep } from 'node:path';
import { InputError, messageOf } from '../errors.js';
import { mapFiles } from '../promises.js';
import { readContent, storeContent } from '../store/content.js';
import { readList, storeList, type StoredList } from '../store/list.js';
import type { Store } from '../store/store.js';
import { fileWithoutApiKeys } from './api-keys.js';
import { isWithin } from '../sandbox/paths.js';
import { MEGABYTE } from '../sandbox/settings.js';

export interface TaskFile {
  path: string;
  bytes: Buffer;
  executable: boolean;
  heldOut: boolean;
}

type StoredFile = Omit<TaskFile, 'bytes'> & { hash: string };

/** Each path is of a file, or of a folder with all that it holds. */
export interface Selection {
  heldOut: string[];
  /** Left out by the user. */
  excluded: string[];
  /** Left out by Skerry, with no note to the user. */
  omitted: string[];
  /** A file that is YAML whatever its name. */
  configuration?: string;
  /** Files of our own, by path. */
  added: Record<string, string>;
  /** The folder that holds the runs, in full. */
  records: string;
}

/** Each worker holds the whole copy in memory. A larger folder is most likely the wrong one. */
const MAX_FILES = 10_000;
const MAX_MEGABYTES = 512;
/** Hidden files, such as .env and .git, and the usual names of keys and credentials. */
const PRIVATE =
  /^\.|\.(env|pem|key|p12|pfx|kdbx)$|^id_(rsa|dsa|ecdsa|ed25519)|^(secrets?|credentials?|api[-_]?keys?|service[-_]account.*)(\.(json|ya?ml|toml|ini|txt))?$/i;
const OUTPUT = /^(__pycache__|openevolve_output)$/;
/** A folder with one of these is an environment of Python's, or a home of Skerry's. */
const FOREIGN = ['pyvenv.cfg', 'conda-meta', 'store/runs'];
/** With copies such as config.yaml.bak. */
const YAML = /\.ya?ml\b[^/]*$/i;

const isAmong = (paths: string[], path: string): boolean => paths.some((top) => `${path}/`.startsWith(`${top}/`));

/** The files that evaluations get, and what was left out unasked. */
export async function readFolder(
  folder: string,
  selection: Selection,
): Promise<{ files: TaskFile[]; leftOut: string[] }> {
  const root = await realpath(folder);
  if (isWithin(await realpath(homedir()).catch(homedir), root)) {
    throw new InputError(`${folder} holds your home folder, and a task is copied whole. Give it a folder of its own.`);
  }
  try {
    const { sources, leftOut } = await survey(root, selection);
    const missing = selection.heldOut.find((top) => ![...sources.keys()].some((path) => isAmong([top], path)));
    if (missing !== undefined)
      throw new Error(`the held-out "${missing}" is not among its files. Correct heldOut.files`);
    // A file is held out under each of its names.
    const heldOut = new Set([...sources].flatMap(([path, source]) => (isAmong(selection.heldOut, path) ? source : [])));
    const contentOf = async (path: string, source: string): Promise<Buffer> => {
      const bytes = await readFile(join(root, source));
      const isYaml = [path, source].some((name) => YAML.test(name) || name === selection.configuration);
      return isYaml ? fileWithoutApiKeys(bytes) : bytes;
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
    return { files, leftOut };
  } catch (error) {
    throw new InputError(`Cannot copy ${folder}: ${messageOf(error)}.`);
  }
}

/** For each file to copy, the one that it is or links to. Nothing is read, so that too large a folder is refused soon. */
async function survey(
  root: string,
  selection: Selection,
): Promise<{ sources: Map<string, string>; leftOut: string[] }> {
  const sizes = new Map<string, number>();
  const sources = new Map<string, string>();
  const [links, leftOut, folders]: string[][] = [[], [], ['']];
  let bytes = 0;
  const take = (path: string, source: string): void => {
    sources.set(path, source);
    bytes += sizes.get(source)!;
    if (sources.size + folders.length <= MAX_FILES && bytes <= MAX_MEGABYTES * MEGABYTE) return;
    throw new Error(
      `it passes ${MAX_FILES} files or ${MAX_MEGABYTES} MB at ${path}. Leave parts out with --exclude, and let evaluations read large data elsewhere with --allow-read`,
    );
  };
  for (const folder of folders) {
    const entries = await readdir(join(root, folder), { withFileTypes: true });
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = folder + entry.name;
      if (isAmong([...selection.excluded, ...selection.omitted], path) || OUTPUT.test(entry.name)) continue;
      if (PRIVATE.test(entry.name)) leftOut.push(path);
      else if (entry.isSymbolicLink()) links.push(path);
      else if (entry.isFile()) {
        sizes.set(path, (await stat(join(root, path))).size);
        take(path, path);
      } else if (entry.isDirectory() && !(await isForeign(join(root, path), selection.records)))
        folders.push(`${path}/`);
      else leftOut.push(path);
    }
  }
  // A link is followed only to a file that is copied anyway.
  for (const path of links) {
    const target = relative(root, await realpath(join(root, path)).catch(() => root)).replaceAll(sep, '/');
    if (sizes.has(target)) take(path, target);
    else leftOut.push(path);
  }
  return { sources, leftOut };
}

async function isForeign(folder: string, records: string): Promise<boolean> {
  const signs = await Promise.allSettled(FOREIGN.map((name) => stat(join(folder, name))));
  return folder === records || signs.some(({ status }) => status === 'fulfilled');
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
