// Puts a report on disk.
import { createHash, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { InputError, messageOf } from '../lib/errors.js';
import { hint } from '../lib/hint.js';
import { PRIVATE_FILE, PRIVATE_FOLDER } from '../lib/home-folder.js';
import type { Home } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import type { AnySubject } from '../lib/searches/report.js';
import { Run } from '../lib/store/run.js';
import type { RunResult } from '../workers/searches.js';

/** Returns the file's path. A reader never sees half a page. */
export async function writeReport(home: Home, results: RunResult[], out?: string): Promise<string> {
  // Imported late, so that other commands start without the typesetter.
  const { reportOn } = await import('../lib/searches/report.js');
  const subjects = [];
  for (const result of results) subjects.push({ run: await Run.open(home.store, result.run), result });
  const page = await reportOn(home.store, subjects as AnySubject[]);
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
 * Writes the report of runs that have ended, and that of a paused run if it has one from while it went. Their results
 * are safe in the store, so a failure here is only told.
 */
export async function leaveReport(home: Home, results: RunResult[], { onNote, onReport }: Watcher): Promise<void> {
  const statuses = results.map(({ status }) => status);
  if (statuses.includes('running') || statuses.includes('waiting')) return;
  if (statuses.includes('paused') && !existsSync(pathOf(home, results))) return;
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
  if (joined.length <= 100) return joined;
  return `${names[0]}+${names.length - 1}-${createHash('sha256').update(joined).digest('hex').slice(0, 8)}`;
}
