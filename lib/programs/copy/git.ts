// Asks git which files a repository keeps. A folder may come from anywhere, so its configuration must run no command.
import { existsSync, statSync } from 'node:fs';
import { dirname, join, posix, relative, sep } from 'node:path';
import { hasCode, messageOf } from '../../errors.js';
import { runProgram } from '../../process/child.js';

/** Listing files can start a file monitor, a hook, or the fetch of a partial clone. The command line outranks any file. */
const SAFE = ['core.fsmonitor=', 'core.hooksPath=/dev/null', 'core.untrackedCache=false'].flatMap((key) => ['-c', key]);
const SAFE_ENVIRONMENT = { GIT_ALLOW_PROTOCOL: '', GIT_NO_LAZY_FETCH: '1', GIT_OPTIONAL_LOCKS: '0' };
/** These say where the user's own rules are. Others, as a hook has them, would point git at another repository. */
const FOREIGN_VARIABLE = /^GIT_(?!CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$)/;
/** Enough for a million files. */
const TIMEOUT_MILLISECONDS = 60_000;
const SUBMODULE_MODE = '160000';

/** Paths are relative to the folder that was asked about. A folder counts as what it holds does. */
export interface Repository {
  /** Where that folder is, from the top of the repository. It is empty at the top. */
  subfolder: string;
  submodules: string[];
  tracks(path: string): boolean;
  /** Whether it is tracked, or untracked and not ignored. */
  keeps(path: string): boolean;
}

export function isRepositoryTop(folder: string): boolean {
  const dot = join(folder, '.git');
  // A submodule or a linked worktree has a file there.
  return existsSync(join(dot, 'HEAD')) || (existsSync(dot) && statSync(dot).isFile());
}

/** Undefined if the folder is in no repository, or in one that ignores all of it. `folder` is a real path. */
export async function repositoryAround(folder: string): Promise<Repository | undefined> {
  let top = folder;
  for (; !isRepositoryTop(top); top = dirname(top)) if (dirname(top) === top) return undefined;
  const [staged, untracked] = await Promise.all([
    listFiles(top, folder, '--stage'),
    listFiles(top, folder, '--others', '--exclude-standard'),
  ]);
  const pathIn = (entry: string): string => entry.slice(entry.indexOf('\t') + 1);
  const [tracked, others] = [withFolders(staged.map(pathIn)), withFolders(untracked)];
  // A folder that ignores itself still keeps the .gitignore which says so.
  if ([...tracked, ...others].every((path) => path.startsWith('.'))) return undefined;
  return {
    subfolder: relative(top, folder).replaceAll(sep, '/'),
    submodules: staged.filter((entry) => entry.startsWith(SUBMODULE_MODE)).map(pathIn),
    tracks: (path) => tracked.has(path.normalize()),
    keeps: (path) => tracked.has(path.normalize()) || others.has(path.normalize()),
  };
}

async function listFiles(top: string, folder: string, ...options: string[]): Promise<string[]> {
  const own = Object.entries(process.env).filter(([name]) => !FOREIGN_VARIABLE.test(name));
  const env = { ...Object.fromEntries(own), ...SAFE_ENVIRONMENT };
  // Named outright, since the configuration could move the working tree.
  const place = ['-C', folder, `--git-dir=${join(top, '.git')}`, `--work-tree=${top}`];
  try {
    const args = [...place, '--no-pager', ...SAFE, 'ls-files', '-z', ...options];
    return (await runProgram('git', args, { env, timeoutMilliseconds: TIMEOUT_MILLISECONDS }))
      .split('\0')
      .filter(Boolean);
  } catch (error) {
    const said = messageOf(error).split('\n', 2).at(-1);
    const cause = hasCode(error, 'ENOENT') ? 'git is not installed. Install it' : `git failed (${said}). Mend that`;
    throw new Error(
      `only git can say what the repository ${top} ignores, and ${cause}, or copy ignored files too with --include "."`,
      { cause: error },
    );
  }
}

/** In one Unicode form, since git on macOS lists another than the disk has. */
function withFolders(paths: string[]): Set<string> {
  const all = new Set<string>();
  for (const listed of paths) {
    let path = listed.replace(/\/$/, '').normalize();
    for (; path !== '.' && !all.has(path); path = posix.dirname(path)) all.add(path);
  }
  return all;
}
