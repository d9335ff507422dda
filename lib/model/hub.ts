/** A model's files, from a folder, the Hugging Face cache, our own cache or a hub, in that order. */
import { readFile, readlink, realpath, stat } from 'node:fs/promises';
import { basename, isAbsolute, join, resolve } from 'node:path';
import { cacheFolder, recall, remember } from '../cache.js';
import { InputError } from '../errors.js';
import { shortHash } from '../hash.js';
import { digestOf, sizeOf } from '../files.js';
import { download, type OnProgress } from '../network/download.js';
import {
  COMMIT,
  DATASETS,
  describeFile,
  fileUrl,
  hubToken,
  HubUnreachable,
  isOffline,
  huggingFacePath,
  expandHome,
  unknownRepository,
  type HubFile,
} from './hub-client.js';

export interface ModelSource {
  /** A hub id or an absolute folder. */
  id: string;
  /** The pinned commit of a hub model. */
  revision?: string;
}

export interface Repository {
  readonly source: ModelSource;
  /** The file's local path, downloaded if need be. Two files of one model may lie in different folders. */
  file(name: string): Promise<string>;
  optionalFile(name: string): Promise<string | undefined>;
  /** The SHA-256 of the content, wherever it comes from. Weights are not downloaded for it. */
  hash(name: string): Promise<string>;
}

/** After a failure to reach the hub, the other files of one model fail at once for this long. */
const OUTAGE_MILLISECONDS = 5000;
const HUB_ID = /^\w[\w.-]*(\/\w[\w.-]*)?$/;
/** Every model has this file, so it serves to ask for a repository's commit. */
const CONFIG = 'config.json';

export async function openRepository(
  idOrFolder: string,
  { revision, onProgress }: { revision?: string; onProgress?: OnProgress } = {},
): Promise<Repository> {
  const id = idOrFolder.replace(/^https:\/\/huggingface\.co\/([^/]+\/[^/?#]+)\/?$/, '$1');
  // A pinned hub model stays one, whatever folders lie where its run is resumed.
  if (revision === undefined || !HUB_ID.test(id)) {
    const folder = resolve(expandHome(id));
    const stats = id ? await stat(folder).catch(() => undefined) : undefined;
    if (stats?.isDirectory()) return new FolderRepository({ id: folder });
    if (stats) throw new InputError(`The model ${id} is a file. Give the folder that holds ${CONFIG} and the weights.`);
  }
  if (!HUB_ID.test(id)) {
    throw new InputError(
      `There is no model folder "${id}". Give a folder that holds ${CONFIG}, or a hub id: owner/name.`,
    );
  }
  return new HubRepository({ id, revision: await commitOf(id, revision ?? 'main') }, onProgress);
}

class FolderRepository implements Repository {
  constructor(readonly source: ModelSource) {}

  async optionalFile(name: string): Promise<string | undefined> {
    const path = inside(this.source.id, name);
    return (await sizeOf(path)) === undefined ? undefined : path;
  }

  async file(name: string): Promise<string> {
    return (await this.optionalFile(name)) ?? missing(this.source, name);
  }

  async hash(name: string): Promise<string> {
    return hashOf(await this.file(name));
  }
}

export class HubRepository implements Repository {
  private readonly ownCache: string;
  private readonly hfCache: string;
  private unreachable?: HubUnreachable;

  constructor(
    readonly source: Required<ModelSource>,
    private readonly onProgress?: OnProgress,
  ) {
    this.ownCache = join(ownCacheFolder(source.id), source.revision);
    this.hfCache = join(hfCacheFolder(source.id), 'snapshots', source.revision);
  }

  async optionalFile(name: string): Promise<string | undefined> {
    const cached = await this.cached(name);
    if (cached) return cached;
    const known = await this.known(name);
    if (known === undefined && isOffline()) return undefined;
    try {
      return (await this.describe(name)) === null ? undefined : await this.file(name);
    } catch (error) {
      // With no hub to ask, a checkpoint in the Hugging Face cache is what lies there, as it is for `transformers`.
      if (error instanceof HubUnreachable && (await sizeOf(join(this.hfCache, CONFIG)))) return undefined;
      throw error;
    }
  }

  async file(name: string): Promise<string> {
    const cached = await this.cached(name);
    if (cached) return cached;
    const { id, revision } = this.source;
    const { checksum, size } = (await this.describe(name)) ?? missing(this.source, name);
    if (isOffline()) throw notCached(`${name} of "${id}"`);
    const path = inside(this.ownCache, name);
    const onProgress: OnProgress = ({ done }) => this.onProgress?.({ file: name, done, total: size });
    await download({ url: fileUrl(id, revision, name), path, checksum, token: hubToken(), onProgress });
    return path;
  }

  async hash(name: string): Promise<string> {
    const described = (await this.cached(name)) ? await this.known(name) : await this.describe(name);
    if (described?.checksum.kind === 'sha256') return described.checksum.hex;
    const path = await this.file(name);
    // The Hugging Face cache links a large file to a blob that is named by its hash.
    const blob = basename(await readlink(path).catch(() => ''));
    return /^[0-9a-f]{64}$/.test(blob) ? blob : hashOf(path);
  }

  private async cached(name: string): Promise<string | undefined> {
    for (const path of [inside(this.hfCache, name), inside(this.ownCache, name)]) {
      if ((await sizeOf(path)) !== undefined) return path;
    }
  }

  /** What the hub said before, to us or to the Hugging Face tools. Null means that the file does not exist. */
  private async known(name: string): Promise<HubFile | null | undefined> {
    const marker = join(hfCacheFolder(this.source.id), '.no_exist', this.source.revision, name);
    return (await sizeOf(marker)) === undefined ? recall<HubFile | null>(factPath(this.source, name)) : null;
  }

  private async describe(name: string): Promise<HubFile | null> {
    const known = await this.known(name);
    if (known !== undefined) return known;
    if (isOffline()) throw notCached(`${name} of "${this.source.id}"`);
    if (this.unreachable) throw this.unreachable;
    try {
      const described = (await describeFile(this.source.id, this.source.revision, name)) ?? null;
      await remember(factPath(this.source, name), described);
      return described;
    } catch (error) {
      if (error instanceof HubUnreachable) {
        this.unreachable = error;
        setTimeout(() => (this.unreachable = undefined), OUTAGE_MILLISECONDS).unref();
      }
      throw error;
    }
  }
}

/** A branch keeps the commit that it had when first used, so that a cached model needs no network. */
async function commitOf(id: string, revision: string): Promise<string> {
  if (COMMIT.test(revision)) return revision;
  const refPath = join(ownCacheFolder(id), 'refs', encodeURIComponent(revision));
  const cached =
    (await recall<string>(refPath)) ??
    (await readFile(inside(join(hfCacheFolder(id), 'refs'), revision), 'utf8').catch(() => '')).trim();
  if (COMMIT.test(cached)) return cached;

  if (isOffline()) throw notCached(`The model "${id}"`);
  const config = await describeFile(id, revision, CONFIG);
  if (!config) throw unknownRepository(id, revision);
  await remember(factPath({ id, revision: config.commit }, CONFIG), config);
  await remember(refPath, config.commit);
  return config.commit;
}

async function hashOf(path: string): Promise<string> {
  const { size, mtimeNs, ctimeNs } = await stat(path, { bigint: true });
  // The change time also catches a file that was replaced by a copy with its old size and date.
  const memo = join(cacheFolder(), 'hashes', shortHash(`${await realpath(path)} ${size} ${mtimeNs} ${ctimeNs}`));
  const known = await recall<string>(memo);
  if (known) return known;
  const hash = await digestOf(path, 'sha256');
  // A local model needs no writable cache.
  await remember(memo, hash).catch(() => undefined);
  return hash;
}

export function ownCacheFolder(id: string): string {
  return join(cacheFolder(), ...cacheNames(id));
}

function cacheNames(id: string): [kind: string, name: string] {
  const isDataset = id.startsWith(DATASETS);
  return [isDataset ? 'datasets' : 'models', id.slice(isDataset ? DATASETS.length : 0).replace('/', '--')];
}

function factPath({ id, revision }: Required<ModelSource>, name: string): string {
  return join(ownCacheFolder(id), revision, '.facts', shortHash(name));
}

function hfCacheFolder(id: string): string {
  const { HF_HUB_CACHE, HUGGINGFACE_HUB_CACHE } = process.env;
  return resolve(huggingFacePath(HF_HUB_CACHE || HUGGINGFACE_HUB_CACHE, 'hub'), cacheNames(id).join('--'));
}

/** Names come from a checkpoint's own index, which a stranger may have written. */
function inside(folder: string, name: string): string {
  if (isAbsolute(name) || name.split(/[\\/]/).includes('..')) {
    throw new InputError(`The model names a file outside its own folder: ${name}. Use another copy of it.`);
  }
  return join(folder, name);
}

function missing({ id }: ModelSource, name: string): never {
  throw new InputError(`The model ${id} has no ${name}. Give a whole Hugging Face checkpoint.`);
}

export function notCached(what: string): InputError {
  return new InputError(
    `${what} is not in the cache, and HF_HUB_OFFLINE forbids downloads. Unset it, or give a folder.`,
  );
}
