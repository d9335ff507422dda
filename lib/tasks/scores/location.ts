// What kind of score a --score names, and where it is on this machine.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { InputError, PermanentError } from '../../errors.js';
import { digestOf } from '../../files.js';
import type { ChildOptions } from '../../process/child.js';
import { findProgram, pathFolders } from '../../process/path.js';

export interface ScoreLocation {
  kind: 'module' | 'command' | 'python';
  /** The module's path, the command's text or FILE.py[:FUNCTION], as the user gave it. */
  source: string;
  /** The folder that it runs in. */
  folder: string;
  /** A file's content hash, so that no run mixes two scores. */
  hash?: string;
  /** The interpreter that was active, so that a run resumes from any shell. */
  python?: string;
}

const MODULE = /\.[cm]?[jt]s$/i;
const PYTHON = /^(.+\.py)(?::([^\s/\\]*))?$/i;
const READS_INPUT = /\bstdin\b|\bfileinput\b|\binput\(|\bopen\(0\b/;

export async function locateScore(source: string): Promise<ScoreLocation> {
  const folder = process.cwd();
  const file = PYTHON.exec(source)?.[1] ?? (MODULE.test(source) ? source : undefined);
  if (file === undefined || (await isCommand(source, file))) return { kind: 'command', source, folder };
  const kind = MODULE.test(file) ? 'module' : 'python';
  if (!existsSync(file)) {
    throw new InputError(`--score names the ${kind === 'module' ? kind : 'file'} ${file}, which does not exist.`);
  }
  const hash = await digestOf(file, 'sha256');
  return kind === 'module' ? { kind, source, folder, hash } : { kind, source, folder, hash, python: activePython() };
}

/** Such as "python reward.py", or an executable ./reward.py that reads its input. */
async function isCommand(source: string, file: string): Promise<boolean> {
  if (!existsSync(file)) return /\s/.test(source) || findProgram(source) !== undefined;
  if (source !== file || MODULE.test(file) || !findProgram(basename(file), [dirname(file)])) return false;
  const text = await readFile(file, 'utf8');
  return text.startsWith('#!') && READS_INPUT.test(text);
}

/** An active environment's folder is the first on the PATH, under whichever name it has Python. */
export function activePython(): string {
  const names = process.platform === 'win32' ? ['python.exe'] : ['python3', 'python'];
  const found = pathFolders()
    .flatMap((folder) => names.map((name) => findProgram(name, [folder])))
    .find(Boolean);
  if (!found)
    throw new InputError('A reward function needs Python, and none is on the PATH. Activate its environment.');
  return found;
}

/** The file of a module or of a reward function, and the function if one is named. */
export function partsOfSource({ kind, source }: ScoreLocation): { file: string; name?: string } {
  const [, file = source, name] = (kind === 'python' && PYTHON.exec(source)) || [];
  return { file, name: name || undefined };
}

/** How to start a score's process, once it is known to be the score that the run began with. */
export async function launchOptions(location: ScoreLocation): Promise<ChildOptions> {
  const { source, folder, hash } = location;
  const path = resolve(folder, partsOfSource(location).file);
  if (!existsSync(folder) || (hash && hash !== (await digestOf(path, 'sha256').catch(() => '')))) {
    throw new PermanentError(`The score ${source} in ${folder} has changed or gone. Restore it, or start a new run.`);
  }
  // Guarded, it is also out of reach of Ctrl-C, which would count as a failed score.
  return { cwd: folder, env: { ...process.env, PYTHONUNBUFFERED: '1', PYTHONUTF8: '1' }, guarded: true };
}
