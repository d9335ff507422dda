// Reads what users give as TASK: ARC files or folders, or their own examples as JSONL, JSON or CSV.
import { readdir, readFile, stat } from 'node:fs/promises';
import { basename, extname, join, parse } from 'node:path';
import { getHeapStatistics } from 'node:v8';
import { InputError, messageOf } from '../errors.js';
import { unpacked } from '../gzip.js';
import { readCells } from '../tables/cells.js';
import { textOf } from '../text.js';
import { readArcTask, type ArcTask } from './arc.js';
import { parseJson } from './exact-json.js';
import type { Example } from './example.js';
import { COLUMNS, toExample } from './layouts.js';
import { builtInKind } from './scores/scores.js';
import type { ReplySettings } from './settings.js';

export interface Tasks {
  arc: ArcTask[];
  /** The user's own examples. Never given together with ARC tasks. */
  examples: Example[];
  /** What the user should know of how the files were read, such as the fields that went unused. */
  notes: string[];
}

/** A task is held in memory whole, and a run draws far fewer examples than this. */
const MAX_EXAMPLES = 2_000_000;
const MAX_BYTES = 1e9;
/** A JSON file is parsed whole, so it must fit in one string. */
const MAX_JSON_BYTES = 4e8;
/** A score is given an example in one message, and no context window comes near this. */
const MAX_LINE = 2e7;
/** Keeps the note on unused fields readable. */
const MAX_NAMED = 30;
/** The heap is measured once in this many examples, since measuring is slow. */
const HEAP_CHECK_INTERVAL = 4096;
/** Leaves room for splitting and storing the examples, since running out would end the process with no message. */
const MAX_HEAP_SHARE = 0.7;
const KINDS = 'Give examples as .jsonl or .csv, or ARC tasks as .json.';

export async function readTasks(paths: string[], settings: ReplySettings): Promise<Tasks> {
  const tasks: Tasks = { arc: [], examples: [], notes: [] };
  const files = await taskFiles(paths);
  const isUnique = new Set(files.map((file) => parse(file).name)).size === files.length;
  for (const path of files) {
    const before = tasks.examples.length + tasks.arc.length;
    const unused = new Set<string>();
    const add = (record: unknown, place: string, number: number): void => {
      if (tasks.examples.length === MAX_EXAMPLES) {
        throw new InputError(`${path} takes the task past ${MAX_EXAMPLES} examples. Give a sample of them.`);
      }
      if (tasks.examples.length % HEAP_CHECK_INTERVAL === 0 && isHeapFull()) {
        throw new InputError(
          `${path} is too large for Node's memory, which filled at ${place} ${number}. ` +
            'Give a sample of it, or set NODE_OPTIONS=--max-old-space-size=8000.',
        );
      }
      const id = `${isUnique ? basename(path) : path}:${number}`;
      tasks.examples.push(toExample(record, { id, place: `${path}, ${place} ${number},` }, settings, unused));
    };
    const extension = extensionOf(path);
    if (['.json', '.jsonl', '.ndjson'].includes(extension)) {
      const bytes = await bytesOf(path);
      if (extension === '.json' ? !holdsJsonLines(bytes) : holdsJsonList(bytes)) {
        const json = parseJson(textOf(bytes), path);
        if (Array.isArray(json)) json.forEach((record, index) => add(record, 'item', index + 1));
        else tasks.arc.push(readArcTask(json, path, isUnique ? parse(path).name : path, settings));
      } else {
        let line = 0;
        for (const text of linesOf(bytes)) {
          const place = `${path}, line ${++line},`;
          if (text.length > MAX_LINE) {
            throw new InputError(`${place} has over ${MAX_LINE / 1e6} million characters. Give one example a line.`);
          }
          if (text.trim()) add(parseJson(text.trim(), place), 'line', line);
        }
      }
    } else if (['.csv', '.tsv', '.txt', '.xlsx'].includes(extension)) {
      const { header, rows } = await readCells(path, { expected: COLUMNS });
      for (const { cells, line } of rows) {
        add(Object.fromEntries(header.map((name, column) => [name, cells[column] ?? ''])), 'line', line);
      }
    } else {
      throw new InputError(`Cannot tell what ${path} holds from its name. ${KINDS}`);
    }
    if (tasks.examples.length + tasks.arc.length === before) throw new InputError(`${path} holds no examples.`);
    if (tasks.examples.slice(before).some(({ record, alternatives }) => alternatives && Array.isArray(record.answer))) {
      tasks.notes.push(`Where an answer in ${path} is a list, any item is right. Quote a list that is one answer.`);
    }
    if (unused.size > 0) tasks.notes.push(unusedNote(path, [...unused], settings));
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
      const names = (await readdir(path)).filter((name) => /^[^.].*\.(json|jsonl|csv)(\.gz)?$/i.test(name)).sort();
      if (names.length === 0) throw new InputError(`The folder ${path} holds no task. ${KINDS}`);
      files.push(...(await taskFiles(names.map((name) => join(path, name)))));
    } else {
      const limit = maxBytes(path);
      if (stats.size > limit) throw new InputError(`${path} is larger than ${limit / 1e6} MB. Give a sample of it.`);
      files.push(path);
    }
  }
  return [...new Set(files)];
}

function isHeapFull(): boolean {
  const { used_heap_size: used, heap_size_limit: limit } = getHeapStatistics();
  return used > MAX_HEAP_SHARE * limit;
}

function extensionOf(path: string): string {
  return extname(path.replace(/\.gz$/i, '')).toLowerCase();
}

function maxBytes(path: string): number {
  return extensionOf(path) === '.json' ? MAX_JSON_BYTES : MAX_BYTES;
}

async function bytesOf(path: string): Promise<Buffer> {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new InputError(`Cannot read ${path}: ${messageOf(error)}`);
  });
  return unpacked(path, bytes, maxBytes(path));
}

/** Hugging Face's `to_json` writes JSON lines whatever the name. Within one JSON value, a comma would stand between two objects. */
function holdsJsonLines(bytes: Buffer): boolean {
  return bytes.includes('}\n{') || bytes.includes('}\r\n{');
}

function holdsJsonList(bytes: Buffer): boolean {
  return bytes.length <= MAX_JSON_BYTES && /^\s*\[\s*\{/.test(bytes.toString('utf8', 0, 100));
}

/** A file that is too long for one string is decoded in blocks of whole lines. */
function* linesOf(bytes: Buffer): Generator<string> {
  for (let from = 0; from < bytes.length;) {
    const most = from + MAX_JSON_BYTES;
    const lineEnd = most < bytes.length ? bytes.lastIndexOf('\n', most) : -1;
    const end = lineEnd > from ? lineEnd : most;
    for (const [, line] of textOf(bytes.subarray(from, end)).matchAll(/(?=[^])([^\r\n]*)(?:\r\n?|\n|$)/g)) yield line;
    from = end + 1;
  }
}

function unusedNote(path: string, names: string[], { score }: ReplySettings): string {
  const more = names.length > MAX_NAMED ? `, and ${names.length - MAX_NAMED} more` : '';
  const isOwnScore = score !== undefined && !builtInKind(score);
  return (
    `${isOwnScore ? 'Fields that only your score sees' : 'Unused fields'} in ${path}: ` +
    `${names.slice(0, MAX_NAMED).join(', ')}${more}. To show one to the model, put it in the prompt.`
  );
}
