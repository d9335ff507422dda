// Puts a report on disk.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { InputError, messageOf } from '../errors.js';
import { sha256 } from '../hash.js';
import { hint } from '../hint.js';
import { PRIVATE_FILE, PRIVATE_FOLDER } from '../home-folder.js';
import type { Home } from '../home.js';
import type { Watcher } from '../progress.js';
import { isGoing, Run } from '../store/run.js';
import type { BaseResult } from './kind.js';
import { reportOn } from './report.js';

/** Well within the 255 bytes that a file's name may have. */
const LONGEST_STEM = 100;

/** Returns the file's path. A reader never sees half a page. */
export async function writeReport(home: Home, results: BaseResult[], out?: string): Promise<string> {
  const subjects = [];
  for (const result of results) subjects.push({ run: await Run.open(home.store, result.run), result });
  const page = await reportOn(home.store, subjects);
  const path = out === undefined ? pathOf(home, results) : resolve(out);
  const draft = join(dirname(path), `.${randomUUID()}`);
  try {
    await mkdir(dirname(path), out ? { recursive: true } : PRIVATE_FOLDER);
    await writeFile(draft, page, { mode: out ? undefined : PRIVATE_FILE });
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true }).catch(() => undefined);
    throw new InputError(
      `Cannot write ${path}: ${messageOf(error)}. Choose another place with "${hint(home.store, 'report RUN --out FILE')}".`,
    );
  }
  return path;
}

/**
 * Writes the report of runs that have ended. A paused run's report is only brought up to date, if it has one.
 * The results are safe in the store, so a failure here is a note and not an error.
 */
export async function leaveReport(home: Home, results: BaseResult[], { onNote, onReport }: Watcher): Promise<void> {
  if (results.some(isGoing)) return;
  if (results.some(({ status }) => status === 'paused') && !existsSync(pathOf(home, results))) return;
  try {
    const path = await writeReport(home, results);
    onReport?.(path);
  } catch (error) {
    onNote?.(`The report was not written. ${messageOf(error)}`);
  }
}

/** For a run that is about to go on, whose page would be out of date however that ends. */
export async function discardReport(home: Home, run: string): Promise<void> {
  const path = pathOf(home, [{ run }]);
  if (existsSync(path)) await rm(path, { force: true });
}

function pathOf(home: Home, results: { run: string }[]): string {
  return join(home.folder, 'reports', `${stemOf(results.map(({ run }) => run))}.html`);
}

/** No run's name has a plus sign, so a comparison never takes a run's file. */
function stemOf(names: string[]): string {
  const joined = names.join('+');
  if (joined.length <= LONGEST_STEM) return joined;
  return `${names[0]}+${names.length - 1}-${sha256(joined).slice(0, 8)}`;
}
