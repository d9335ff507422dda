/** The files of a dataset on a hub, named as `hf://datasets/OWNER/NAME[@REVISION][/PATH]`. */
import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import { z } from 'zod';
import { recall, remember } from '../cache.js';
import { InputError } from '../errors.js';
import { shortHash } from '../hash.js';
import type { OnProgress } from '../network/download.js';
import { askApi, COMMIT, DATASETS, HubUnreachable, isOffline } from './hub-client.js';
import { HubRepository, notCached, ownCacheFolder, type Repository } from './hub.js';

export interface HubDataset {
  /** The address without its path. */
  root: string;
  /** The folder that the path names, or that holds the files which it names. */
  folder: string;
  /** Whether the path names files, by name or by a glob, and not a folder. */
  namesFiles: boolean;
  /** Their paths are from the root. */
  files: { path: string; size: number }[];
  repository: Repository;
}

const ADDRESS = /^hf:\/\/datasets\/(\w[\w.-]*\/\w[\w.-]*)(?:@(refs\/(?:convert\/[\w.-]+|pr\/\d+)|[^/]+))?(?:\/(.*))?$/;

const revisionSchema = z.object({ sha: z.string().regex(COMMIT) });
const treeSchema = z.array(z.object({ type: z.string(), path: z.string(), size: z.number().default(0) }));

export function isHubAddress(path: string): boolean {
  return /^hf:\/\//i.test(path);
}

/** `isFile` tells by a name whether it is a file's. */
export async function openDataset(
  address: string,
  isFile: (name: string) => boolean,
  onProgress?: OnProgress,
): Promise<HubDataset> {
  const [, name, given, rest = ''] = ADDRESS.exec(address) ?? [];
  const path = rest.replace(/\/+$/, '');
  if (!name || path.split('/').includes('..')) {
    throw new InputError(`${address} names no dataset. Write it as hf://datasets/OWNER/NAME, with any /PATH after it.`);
  }
  const id = DATASETS + name;
  const revision = await commitOf(id, given?.replace(/%2F/gi, '/') ?? 'main');
  const { isGlob, base } = picomatch.scan(path);
  const namesFiles = isGlob || isFile(path);
  const folder = isGlob ? base : namesFiles ? posix.dirname(path).replace(/^\.$/, '') : path;
  const isNamed = namesFiles ? picomatch(path) : (): boolean => true;
  const files = (await listing(id, revision, folder)).filter((file) => isNamed(file.path));
  const root = `hf://${id}${given ? `@${given}` : ''}`;
  if (files.length === 0) throw new InputError(`${root} has no ${path || 'files'}. Check the path on its page.`);
  return { root, folder, namesFiles, files, repository: new HubRepository({ id, revision }, onProgress) };
}

/** A dataset is often corrected, so its branch is looked up each time. With no hub to ask, the last answer serves. */
async function commitOf(id: string, revision: string): Promise<string> {
  if (COMMIT.test(revision)) return revision;
  const memo = join(ownCacheFolder(id), 'refs', shortHash(revision));
  try {
    if (isOffline()) throw notCached(`The dataset hf://${id}`);
    const [answer] = await askApi(id, revision, `revision/${encodeURIComponent(revision)}?expand=sha`, revisionSchema);
    if (!answer) throw new InputError(`hf://${id} has no revision ${revision}. Check it on the dataset's page.`);
    await remember(memo, answer.sha);
    return answer.sha;
  } catch (error) {
    const known = (isOffline() || error instanceof HubUnreachable) && (await recall<string>(memo));
    if (known) return known;
    throw error;
  }
}

async function listing(id: string, commit: string, folder: string): Promise<HubDataset['files']> {
  const memo = join(ownCacheFolder(id), commit, '.listings', shortHash(folder));
  const known = await recall<HubDataset['files']>(memo);
  if (known) return known;
  if (isOffline()) throw notCached(`The dataset hf://${posix.join(id, folder)}`);
  const route = `tree/${commit}${folder && `/${encodeURIComponent(folder)}`}?recursive=true`;
  const entries = (await askApi(id, commit, route, treeSchema)).flat();
  const files = entries.filter(({ type }) => type === 'file').map(({ path, size }) => ({ path, size }));
  await remember(memo, files);
  return files;
}
