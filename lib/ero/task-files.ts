// Reads what users give as TASK: ARC files or folders, or their own examples as JSONL, JSON or CSV.
import { createReadStream } from 'node:fs';
import { readdir, readFile, stat } from 'node:fs/promises';
import { basename, extname, join, parse } from 'node:path';
import { createInterface } from 'node:readline';
import { getHeapStatistics } from 'node:v8';
import { z } from 'zod';
import { InputError, messageOf } from '../errors.js';
import { readCells } from '../tables/cells.js';
import { readArcTask, type ArcTask } from './arc.js';
import { withSystem, type Example } from './example.js';
import type { ReplySettings } from './settings.js';

export interface Tasks {
  arc: ArcTask[];
  /** The user's own examples. Never given together with ARC tasks. */
  examples: Example[];
}

const MAX_EXAMPLES = 2_000_000;
const MAX_BYTES = 1e9;
/** A JSON file is parsed whole, so it must fit in one string. */
const MAX_JSON_BYTES = 4e8;
const KINDS = 'Give examples as .jsonl or .csv, or ARC tasks as .json.';

export async function readTasks(paths: string[], settings: ReplySettings): Promise<Tasks> {
  const tasks: Tasks = { arc: [], examples: [] };
  const files = await taskFiles(paths);
  const isUnique = new Set(files.map((file) => parse(file).name)).size === files.length;
  for (const path of files) {
    const before = tasks.examples.length + tasks.arc.length;
    const add = (record: unknown, place: string, number: number): void => {
      if (tasks.examples.length === MAX_EXAMPLES) {
        throw new InputError(`${path} takes the task past ${MAX_EXAMPLES} examples. Give a sample of them.`);
      }
      if (tasks.examples.length % 4096 === 0 && isHeapFull()) {
        throw new InputError(
          `${path} is too large for Node's memory, which filled at ${place} ${number}. ` +
            'Give a sample of it, or set NODE_OPTIONS=--max-old-space-size=8000.',
        );
      }
      const id = `${isUnique ? basename(path) : path}:${number}`;
      tasks.examples.push(toExample(record, id, `${path}, ${place} ${number},`, settings.system));
    };
    const extension = extname(path).toLowerCase();
    if (extension === '.json') {
      const json = parseJson(await readFile(path, 'utf8'), path);
      if (Array.isArray(json)) json.forEach((record, index) => add(record, 'item', index + 1));
      else tasks.arc.push(readArcTask(json, path, isUnique ? parse(path).name : path, settings));
    } else if (extension === '.jsonl' || extension === '.ndjson') {
      let line = 0;
      for await (const text of createInterface({ input: createReadStream(path), crlfDelay: Infinity })) {
        line++;
        if (text.trim()) add(parseJson(text, `${path}, line ${line},`), 'line', line);
      }
    } else if (['.csv', '.tsv', '.txt', '.xlsx'].includes(extension)) {
      const { header, rows } = await readCells(path, { expected: ['prompt'] });
      for (const { cells, line } of rows) {
        add(Object.fromEntries(header.map((name, column) => [name, cells[column] ?? ''])), 'line', line);
      }
    } else {
      throw new InputError(`Cannot tell what ${path} holds from its name. ${KINDS}`);
    }
    if (tasks.examples.length + tasks.arc.length === before) throw new InputError(`${path} holds no examples.`);
  }
  if (tasks.arc.length > 0 && tasks.examples.length > 0) {
    throw new InputError('ARC tasks and your own examples are scored differently, so they need separate commands.');
  }
  return tasks;
}

/** The files that the paths name, where a folder stands for the tasks in it. */
export async function taskFiles(paths: string[]): Promise<string[]> {
  if (paths.length === 0) throw new InputError(`No task was given. ${KINDS}`);
  const files: string[] = [];
  for (const path of paths) {
    const stats = await stat(path).catch(() => undefined);
    if (!stats) throw new InputError(`There is no file or folder ${path}.`);
    if (stats.isDirectory()) {
      const names = (await readdir(path)).filter((name) => /^[^.].*\.(json|jsonl|csv)$/i.test(name)).sort();
      if (names.length === 0) throw new InputError(`The folder ${path} holds no task. ${KINDS}`);
      files.push(...(await taskFiles(names.map((name) => join(path, name)))));
    } else {
      const limit = /\.json$/i.test(path) ? MAX_JSON_BYTES : MAX_BYTES;
      if (stats.size > limit) throw new InputError(`${path} is larger than ${limit / 1e6} MB. Give a sample of it.`);
      files.push(path);
    }
  }
  return [...new Set(files)];
}

/** Leaves room for splitting and storing the examples, since running out would end the process with no message. */
function isHeapFull(): boolean {
  const { used_heap_size: used, heap_size_limit: limit } = getHeapStatistics();
  return used > 0.7 * limit;
}

function parseJson(text: string, place: string): unknown {
  try {
    return JSON.parse(text.trim());
  } catch (error) {
    throw new InputError(`${place} is not JSON in UTF-8: ${messageOf(error)}`);
  }
}

const textParts = z.array(z.object({ text: z.string() })).transform((parts) => parts.map(({ text }) => text).join(''));
const conversation = z
  .array(z.object({ role: z.string().trim().toLowerCase(), content: z.union([z.string(), textParts]) }))
  .min(1);

function toExample(json: unknown, id: string, place: string, system: string | undefined): Example {
  if (typeof json !== 'object' || json === null || Array.isArray(json)) {
    throw new InputError(`${place} is not an object such as {"prompt": "…", "answer": "…"}.`);
  }
  const record = json as Record<string, unknown>;
  const field = (name: string): unknown => {
    const key = name in record ? name : Object.keys(record).find((key) => key.trim().toLowerCase() === name);
    // A user's score finds the field under its usual name, however the file spells it.
    return key === undefined ? undefined : (record[name] = record[key]);
  };
  const asked = field('messages') ?? field('prompt');
  if (asked === undefined) {
    throw new InputError(`${place} has no "prompt" or "messages". Its fields are: ${Object.keys(record).join(', ')}.`);
  }
  const messages =
    asked && typeof asked === 'object'
      ? conversation.safeParse(asked).data
      : [{ role: 'user', content: String(asked ?? '') }];
  if (!messages) throw new InputError(`${place} needs its messages as a list of {"role": "…", "content": "text"}.`);

  const lastReply = messages.at(-1)!.role === 'assistant' ? messages.pop()!.content : undefined;
  if (!messages.at(-1)?.content.trim()) throw new InputError(`${place} has an empty prompt.`);
  const given = field('answer') ?? lastReply ?? '';
  const answer = (typeof given === 'string' ? given : JSON.stringify(given)).trim() || undefined;
  if (lastReply !== undefined) record.answer ??= answer;
  return { id, messages: withSystem(messages, system), answer, record };
}
