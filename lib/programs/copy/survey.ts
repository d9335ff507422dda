// Which files of a task's folder are copied. None is read, so that too large a folder is refused soon.
import { existsSync, type Dirent } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import { MEGABYTE } from '../../sandbox/settings.js';
import { isAmong } from '../codebase/paths.js';
import { isRepositoryTop, repositoryAround, type Repository } from './git.js';

/** Each path is of a file, or of a folder with all that it holds. */
export interface Choice {
  heldOut: string[];
  /** Left out by the user. */
  excluded: string[];
  /** Left out by Skerry, with no note to the user. */
  omitted: string[];
  /** Copied even if git ignores it, or if its own name is hidden or like a secret's. */
  included: string[];
  /** Those of these that are files are copied even if git ignores them. */
  needed: string[];
  /** The folder that holds the runs, in full. */
  records: string;
}

export interface Survey {
  /** For each file to copy, the one that it is or links to. */
  sources: Map<string, string>;
  /** Hidden names, secrets, environments, and links that lead elsewhere. */
  leftOut: string[];
  /** By git. */
  ignored: string[];
  /** The links that were followed, to files or to folders. */
  links: string[];
  submodules: string[];
  /** Where the folder is in its repository, unless it is the top of one or in none. */
  subfolder?: string;
}

/** Each worker holds the whole copy in memory. A larger folder is most likely the wrong one. */
const MAX_FILES = 50_000;
const MAX_MEGABYTES = 512;
/** The usual names of keys and credentials. */
const SECRET =
  /\.(env|pem|key|p12|pfx|kdbx)$|^id_(rsa|dsa|ecdsa|ed25519)|^(secrets?|credentials?|api[-_]?keys?|service[-_]account.*)(\.(json|ya?ml|toml|ini|txt))?$/i;
/** Other hidden files are copied if git tracks them, since builds need such as .cargo/config.toml. */
const HIDDEN_SECRET =
  /^\.(.*(env|secret|cred|token|pass|key|auth|vault|history|\.vars)|(npm|yarn|net|pypi|terraform)rc|(ssh|aws|azure|gnupg|docker|dockercfg|kube|config|s3cfg|boto|my\.cnf)$)/i;
const UNWANTED = /^(\.git|__pycache__|openevolve_output)$/i;
/** A folder with one of these is an environment of Python's, or a home of Skerry's. */
const FOREIGN = ['pyvenv.cfg', 'conda-meta', 'store/runs'];

interface Folder {
  /** Empty, or with a slash at its end. */
  path: string;
  /** The nearest, and the folder from which its paths count. */
  git?: { repository: Repository; from: string };
  /** Entered only for something in it that the user included. */
  isPrivate: boolean;
}

/** `root` is a real path. */
export async function survey(root: string, choice: Choice): Promise<Survey> {
  const found: Survey = { sources: new Map(), leftOut: [], ignored: [], links: [], submodules: [] };
  const targetOf = async (path: string): Promise<string> =>
    relative(root, await realpath(join(root, path)).catch(() => root)).replaceAll(sep, '/');
  const withTargets = async (paths: string[]): Promise<string[]> => [
    ...paths,
    ...(await Promise.all(paths.map(targetOf))),
  ];
  const [wanted, needed] = await Promise.all([[...choice.included, ...choice.heldOut], choice.needed].map(withTargets));
  const gitAt = async (path: string): Promise<Folder['git']> => {
    const repository = choice.included.includes('.') ? undefined : await repositoryAround(join(root, path, '.'));
    found.submodules.push(...(repository?.submodules ?? []).map((submodule) => path + submodule));
    return repository && { repository, from: path };
  };

  const sizes = new Map<string, number>();
  const links: string[] = [];
  const folders: Folder[] = [{ path: '', git: await gitAt(''), isPrivate: false }];
  let bytes = 0;
  const take = (path: string, source: string): void => {
    found.sources.set(path, source);
    bytes += sizes.get(source)!;
    checkSize(Math.max(found.sources.size, folders.length), bytes, path);
  };
  for (const folder of folders) {
    const entries = await readdir(join(root, folder.path), { withFileTypes: true });
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = folder.path + entry.name;
      if (isAmong([...choice.excluded, ...choice.omitted], path) || UNWANTED.test(entry.name)) continue;
      const leadsTo = (paths: string[]): boolean => paths.some((other) => isAmong([path], other));
      const isPrivate = !choice.included.includes(path) && (folder.isPrivate || hasPrivateName(entry, folder));
      const isIgnored = folder.git?.repository.keeps(path.slice(folder.git.from.length)) === false;
      if (isPrivate && !leadsTo(choice.included)) found.leftOut.push(path);
      else if (isIgnored && !isAmong(wanted, path) && !leadsTo([...wanted, ...needed])) {
        // Git has no word on an empty folder.
        if (!entry.isDirectory() || !(await isEmpty(join(root, path)))) found.ignored.push(path);
      } else if (entry.isSymbolicLink()) links.push(path);
      else if (entry.isFile()) {
        sizes.set(path, (await stat(join(root, path))).size);
        take(path, path);
      } else if (entry.isDirectory() && !isForeign(join(root, path), choice.records)) {
        const git = isRepositoryTop(join(root, path)) ? await gitAt(`${path}/`) : folder.git;
        folders.push({ path: `${path}/`, git, isPrivate });
      } else found.leftOut.push(path);
    }
  }
  // A link is followed only to what is copied anyway.
  for (const path of links) {
    const target = await targetOf(path);
    const reached = sizes.has(target) ? [target] : [...sizes.keys()].filter((file) => file.startsWith(`${target}/`));
    for (const file of reached) take(path + file.slice(target.length), file);
    (reached.length > 0 ? found.links : found.leftOut).push(path);
  }
  return { ...found, subfolder: folders[0].git?.repository.subfolder || undefined };
}

function hasPrivateName({ name }: Dirent, { path, git }: Folder): boolean {
  if (SECRET.test(name) || HIDDEN_SECRET.test(name)) return true;
  return name.startsWith('.') && !git?.repository.tracks(path.slice(git.from.length) + name);
}

function checkSize(files: number, bytes: number, path: string): void {
  if (files <= MAX_FILES && bytes <= MAX_MEGABYTES * MEGABYTE) return;
  throw new Error(
    `it passes ${MAX_FILES} files or ${MAX_MEGABYTES} MB at ${path}. Leave parts out with --exclude, and let evaluations read large data elsewhere with --allow-read`,
  );
}

function isForeign(folder: string, records: string): boolean {
  return folder === records || FOREIGN.some((name) => existsSync(join(folder, name)));
}

async function isEmpty(folder: string): Promise<boolean> {
  return (await readdir(folder).catch(() => undefined))?.every((name) => UNWANTED.test(name)) ?? false;
}
