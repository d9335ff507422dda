import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { hasCode, InputError, messageOf } from './errors.js';

/** Nothing is overwritten, and nothing appears in `out` until all of it has been written. */
export async function intoNewFolder(out: string, write: (folder: string) => Promise<void>): Promise<void> {
  const target = resolve(out);
  let draft: string;
  try {
    const entries = await readdir(target).catch((error) => (hasCode(error, 'ENOENT') ? [] : Promise.reject(error)));
    if (entries.length > 0) throw new Error('it is not empty');
    await mkdir(target, { recursive: true });
    draft = await mkdtemp(join(dirname(target), `.${basename(target)}-`));
  } catch (error) {
    throw new InputError(`Cannot export to ${out}: ${messageOf(error)}. Give --out a new or empty folder.`);
  }
  try {
    await write(draft);
    for (const name of await readdir(draft)) await rename(join(draft, name), join(target, name));
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}
