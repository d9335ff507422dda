import { constants } from 'node:fs';
import { copyFile, mkdir, readdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { shippedFile } from '../../process/compiled.js';
import { InputError, messageOf } from '../../errors.js';

export interface NewTask {
  folder: string;
  files: string[];
  /** For a task that wraps a project: what may change, and what was inferred. */
  notes?: string[];
}

/** Writes a task that works as it is, into a folder that may hold other files. None is overwritten. */
export async function writeTemplate(folder: string): Promise<NewTask> {
  const template = shippedFile('examples/template');
  const files = (await readdir(template)).sort();
  try {
    await mkdir(folder, { recursive: true });
    const taken = (await readdir(folder)).find((name) => files.includes(name));
    if (taken) throw new Error(`it has a ${taken} already`);
    for (const name of files) await copyFile(join(template, name), join(folder, name), constants.COPYFILE_EXCL);
  } catch (error) {
    throw new InputError(`Cannot write a task to ${folder}: ${messageOf(error)}. Name a new folder.`);
  }
  return { folder: resolve(folder), files };
}
