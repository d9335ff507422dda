import { readFile } from 'node:fs/promises';
import { parse } from 'yaml';
import { z } from 'zod';
import { InputError, messageOf } from '../errors.js';
import { fileWithoutApiKeys } from './api-keys.js';

/** Older YAML, which Python still reads, has yes and no too. */
export const yamlBoolean = z.union([z.boolean(), z.stringbool()], 'true or false is needed');

/** What is read may reach a record or a prompt, so it holds no key. */
export async function readYaml<Schema extends z.ZodObject>(file: string, schema: Schema): Promise<z.output<Schema>> {
  let value: unknown;
  try {
    // YAML takes a lone carriage return for a line's end, but the parser does not.
    const text = fileWithoutApiKeys(await readFile(file))
      .toString()
      .replace(/\r\n?/g, '\n');
    // Only now can a key be seen in such a file.
    value = parse(fileWithoutApiKeys(Buffer.from(text)).toString(), { merge: true, logLevel: 'error' });
  } catch (error) {
    // The lines after the first quote the file, which may hold a key.
    const cause = messageOf(error).split('\n')[0].replace(/:$/, '');
    const advice = /alias/i.test(cause) ? ' Put a glob that begins with * in quotes.' : '';
    throw new InputError(`Cannot read ${file}: ${cause}.${advice}`);
  }
  const { data, error } = schema.safeParse(value ?? {});
  if (!error) return data;
  // A misspelt key is also the cause of a missing one.
  const { code, path, message } = error.issues.find(({ code }) => code === 'unrecognized_keys') ?? error.issues[0];
  // A list that was given as one value has no places to count.
  const place = path.flatMap((key, at) => {
    const holder = path.slice(0, at).reduce((part, name) => Object(part)[name], value);
    if (typeof key === 'number') return Array.isArray(holder) ? `item ${key + 1}` : [];
    return key === 'run' && !Object.hasOwn(Object(holder), key) ? [] : String(key);
  });
  const keys =
    code === 'unrecognized_keys' && path.length === 0 && ` Its keys are: ${Object.keys(schema.shape).join(', ')}.`;
  throw new InputError(
    `${file}${place.length > 0 ? `, ${place.join('.').replace(/\.(item \d+)(\.?)/g, (_, item, dot) => `, ${item}${dot && ', '}`)}` : ''}: ${message}.${keys || ''}`,
  );
}
