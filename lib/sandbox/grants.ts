// Grants, as they stand on the machine that does the work.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { InputError } from '../errors.js';
import { guestCanRead, unreadable } from './identity.js';
import { isWithin, realPathOf } from './paths.js';
import { WORKING_FOLDER } from './working-folder.js';

/** Shorter values, and numbers, turn up in output by chance. */
const SECRET = /^(?![\d.]+$).{8,}$/s;

export function grantedVariables(names: string[]): Record<string, string> {
  const missing = names.find((name) => process.env[name] === undefined);
  if (missing) throw new InputError(`--allow-env ${missing}: it is not set. Export it where the worker is started.`);
  return Object.fromEntries(names.map((name) => [name, process.env[name]!]));
}

/** Output is stored and shown to a model, and a traceback may well quote a key. */
export function withoutValues(output: string, variables: Record<string, string>): string {
  const secrets = Object.entries(variables).filter(([, value]) => SECRET.test(value));
  // The longest go first, since one may hold another.
  for (const [name, value] of secrets.sort(([, a], [, b]) => b.length - a.length))
    for (const form of [value, JSON.stringify(value).slice(1, -1)]) output = output.replaceAll(form, () => `$${name}`);
  return output;
}

export function grantedPath(given: string, hidden: string[], records: string[]): string {
  const refusal = (cause: string): InputError => new InputError(`--allow-read ${given}: ${cause}.`);
  const path = realPathOf(given);
  if (!path) throw refusal('there is no such file or folder on this machine');
  if (['/', '/tmp', '/etc'].includes(path) || hidden.some((folder) => realPathOf(folder) === path))
    throw refusal('this folder is not shown whole. Name the files or folders in it that are needed');
  if (['/proc', '/dev', WORKING_FOLDER].some((folder) => isWithin(path, folder)))
    throw refusal('the sandbox has its own folder of that name. Move what is needed elsewhere');
  if (records.some((folder) => isWithin(path, realPathOf(folder) ?? folder)))
    throw refusal('the records of runs are never shown. Export what is needed to another folder');
  const stats = statSync(path);
  if (!stats.isFile() && !stats.isDirectory()) throw refusal('only files and folders can be granted');
  if (!guestCanRead(stats)) throw refusal(unreadable(given));
  return resolve(given);
}
