// Reads task files of any format into examples, within the limits of one task.
import { readFile } from 'node:fs/promises';
import { basename, parse } from 'node:path';
import { getHeapStatistics } from 'node:v8';
import { InputError, messageOf } from '../errors.js';
import { unpacked } from '../gzip.js';
import { readCells } from '../tables/cells.js';
import { textOf } from '../text.js';
import { readArcTask, type ArcTask } from './arc.js';
import { extensionOf, KINDS, type TaskFile } from './datasets.js';
import { parseJson } from './exact-json.js';
import type { Example } from './example.js';
import { COLUMNS, toExample } from './layouts.js';
import { openParquet } from './parquet.js';
import { builtInKind } from './scores/scores.js';
import type { ReplySettings } from './settings.js';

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
/** Stands in a note for the files that it is about. */
const FILES = '{files}';

type Add = (record: unknown, unit: 'line' | 'item' | 'row', number: number) => void;

export class Reader {
  readonly opened = new Set<TaskFile>();
  private readonly hasUniqueNames: boolean;
  /** Each note once, with the files that it is about: a dataset's shards all have the same columns. */
  private readonly noted = new Map<string, string[]>();
  private count = 0;

  /** ARC tasks are added to `found`. */
  constructor(
    files: TaskFile[],
    private readonly settings: ReplySettings,
    private readonly found: { arc: ArcTask[] },
  ) {
    this.hasUniqueNames = new Set(files.map(({ path }) => parse(path).name)).size === files.length;
  }

  async read(files: TaskFile[]): Promise<Example[]> {
    checkSizes(files);
    const examples: Example[][] = [];
    for (const file of files) examples.push(await this.readFile(file));
    return examples.flat();
  }

  notes(): string[] {
    return [...this.noted].map(([note, [first, ...others]]) =>
      note.replace(FILES, () => (others.length > 0 ? `${first} and ${others.length} more` : first)),
    );
  }

  private note(path: string, note: string): void {
    this.noted.set(note, [...(this.noted.get(note) ?? []), path]);
  }

  private async readFile(file: TaskFile): Promise<Example[]> {
    const { path } = file;
    const [examples, unused, arcTasks]: [Example[], Set<string>, number] = [[], new Set(), this.found.arc.length];
    this.opened.add(file);
    await this.eachRecord(file, (record, unit, number) => {
      if (this.count === MAX_EXAMPLES) throw tooMany(path);
      if (this.count++ % HEAP_CHECK_INTERVAL === 0 && isHeapFull()) {
        throw new InputError(
          `${path} is too large for Node's memory, which filled at ${unit} ${number}. ` +
            'Give a sample of it, or set NODE_OPTIONS=--max-old-space-size=8000.',
        );
      }
      const id = `${this.hasUniqueNames ? basename(path) : path}:${number}`;
      examples.push(toExample(record, { id, place: `${path}, ${unit} ${number},` }, this.settings, unused));
    });
    if (examples.length === 0 && this.found.arc.length === arcTasks) throw new InputError(`${path} holds no examples.`);
    if (
      examples.some(
        ({ record, alternatives }) => alternatives && Array.isArray(record[this.settings.answerColumn ?? 'answer']),
      )
    ) {
      this.note(path, `Where an answer in ${FILES} is a list, any item is right. Quote a list that is one answer.`);
    }
    if (unused.size > 0) this.note(path, unusedNote([...unused], this.settings));
    return examples;
  }

  private async eachRecord({ path, local }: TaskFile, add: Add): Promise<void> {
    const extension = extensionOf(path);
    if (['.json', '.jsonl', '.ndjson'].includes(extension)) {
      const bytes = await bytesOf(path, await local());
      if (extension === '.json' ? holdsJsonLines(bytes) : !holdsJsonList(bytes)) return eachJsonLine(path, bytes, add);
      const json = parseJson(textOf(bytes), path);
      if (Array.isArray(json)) json.forEach((record, index) => add(record, 'item', index + 1));
      else this.found.arc.push(readArcTask(json, path, this.hasUniqueNames ? parse(path).name : path, this.settings));
    } else if (['.csv', '.tsv', '.txt', '.xlsx'].includes(extension)) {
      const { promptColumn, answerColumn } = this.settings;
      const expected = [...new Set([promptColumn ?? COLUMNS, answerColumn ?? COLUMNS].flat())];
      const { header, rows } = await readCells(await local(), { expected, remedy: 'Choose one with --prompt-column' });
      for (const { cells, line } of rows) {
        add(Object.fromEntries(header.map((name, column) => [name, cells[column] ?? ''])), 'line', line);
      }
    } else if (extension === '.parquet') {
      const { rowCount, bytes, labelled, rows } = await openParquet(path, await bytesOf(path, await local()));
      if (this.count + rowCount > MAX_EXAMPLES) throw tooMany(path);
      if (bytes > MAX_BYTES) throw tooLarge(`${path}, unpacked,`, MAX_BYTES);
      if (labelled.length > 0)
        this.note(path, `Class labels in ${FILES} are read as their names: ${labelled.join(', ')}.`);
      let number = 0;
      for await (const row of rows()) add(row, 'row', ++number);
    } else {
      throw new InputError(`Cannot tell what ${path} holds from its name. ${KINDS}`);
    }
  }
}

export function isOwnScore({ score }: ReplySettings): boolean {
  return [score ?? []].flat().some((name) => !builtInKind(name));
}

/** Before anything is downloaded. */
function checkSizes(files: TaskFile[]): void {
  for (const { path, size } of files) if (size > maxBytes(path)) throw tooLarge(path, maxBytes(path));
  const shards = files.filter(({ split }) => split);
  if (shards.reduce((total, { size }) => total + size, 0) > MAX_BYTES) {
    throw new InputError(
      `The ${shards.length} files of this split hold over ${MAX_BYTES / 1e6} MB. Name some of them, such as ${shards[0].path}.`,
    );
  }
}

function tooLarge(what: string, limit: number): InputError {
  return new InputError(`${what} is larger than ${limit / 1e6} MB. Give a sample of it.`);
}

function tooMany(path: string): InputError {
  return new InputError(`${path} takes the task past ${MAX_EXAMPLES} examples. Give a sample of them.`);
}

function eachJsonLine(path: string, bytes: Buffer, add: Add): void {
  let line = 0;
  for (const text of linesOf(bytes)) {
    const place = `${path}, line ${++line},`;
    if (text.length > MAX_LINE) {
      throw new InputError(`${place} has over ${MAX_LINE / 1e6} million characters. Give one example a line.`);
    }
    if (text.trim()) add(parseJson(text.trim(), place), 'line', line);
  }
}

function isHeapFull(): boolean {
  const { used_heap_size: used, heap_size_limit: limit } = getHeapStatistics();
  return used > MAX_HEAP_SHARE * limit;
}

function maxBytes(path: string): number {
  return extensionOf(path) === '.json' ? MAX_JSON_BYTES : MAX_BYTES;
}

async function bytesOf(path: string, local: string): Promise<Buffer> {
  const bytes = await readFile(local).catch((error: unknown) => {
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

function unusedNote(names: string[], settings: ReplySettings): string {
  const more = names.length > MAX_NAMED ? `, and ${names.length - MAX_NAMED} more` : '';
  return (
    `${isOwnScore(settings) ? 'Fields that only your score sees' : 'Unused fields'} in ${FILES}: ` +
    `${names.slice(0, MAX_NAMED).join(', ')}${more}. To show one to the model, put it in the prompt.`
  );
}
