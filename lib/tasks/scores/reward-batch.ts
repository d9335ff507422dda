// Examples and replies, in the shapes that TRL gives to a reward function.
import type { Reply } from '../../engine/replies.js';
import type { Example } from '../example.js';

export interface Completion {
  example: Example;
  reply: Reply;
}

/** What TRL would know of the whole data set. */
export interface Dataset {
  /** Whether prompts and completions are lists of messages, or else text. */
  isConversational: boolean;
  /** An example that lacks one of these has None there. */
  columns: string[];
  /** For a table of text: the Python type of each column, as `datasets` would read it. */
  types?: Record<string, string>;
}

const FROM_TABLE = /\.(csv|tsv|txt|xlsx)(\.gz)?:\d+$/i;
const CELL_TYPES = {
  int: /^[-+]?\d+$/,
  float: /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i,
  bool: /^(true|false)$/i,
};

/** TRL's `global_step` and `max_steps`. */
export interface Progress {
  step: number;
  steps: number;
}

export function datasetOf(examples: Example[]): Dataset {
  const [{ record, messages }] = examples;
  // A plain prompt is one message, and text in the file.
  const isMessage = (item: unknown): boolean => ['role', 'from'].some((key) => key in Object(item));
  const isListed = Object.values(record).some((value) => Array.isArray(value) && isMessage(value[0]));
  const isConversational =
    messages.filter(({ role }) => role !== 'system').length > 1 || (isListed && typeof record.prompt !== 'string');
  const columns = columnsOf(examples);
  const typed = examples.every(({ id }) => FROM_TABLE.test(id)) ? columns : [];
  return { isConversational, columns, types: Object.fromEntries(typed.map((name) => [name, typeOf(name, examples)])) };
}

function typeOf(column: string, examples: Example[]): string {
  const cells = examples.map(({ record }) => String(record[column] ?? '').trim()).filter(Boolean);
  return Object.entries(CELL_TYPES).find(([, pattern]) => cells.every((cell) => pattern.test(cell)))?.[0] ?? 'str';
}

function columnsOf(examples: Example[], known: string[] = []): string[] {
  const columns = new Set(known);
  for (const { record } of examples) for (const name of Object.keys(record)) columns.add(name);
  return [...columns];
}

/** One line for reward_host.py. As in TRL, a reply's opening belongs to its prompt. */
export function batchLine(batch: Completion[], dataset: Dataset, progress: Progress): string {
  const { isConversational, columns, types = {} } = dataset;
  const examples = batch.map(({ example }) => example);
  const said = (content: string): object[] => [{ role: 'assistant', content }];
  const rest = JSON.stringify({
    ...progress,
    types,
    columns: columnsOf(examples, columns),
    prompts: examples.map(({ messages, opening }) =>
      isConversational ? [...messages, ...(opening ? said(opening) : [])] : messages.at(-1)?.content,
    ),
    completions: batch.map(({ reply }) => (isConversational ? said(completionText(reply)) : completionText(reply))),
    tokens: batch.map(({ reply }) => reply.tokens ?? null),
  });
  return `{"rows":[${examples.map(({ json, record }) => json ?? JSON.stringify(record)).join()}],${rest.slice(1)}\n`;
}

export function completionText({ text, whole = text, decoded = whole }: Reply): string {
  return decoded;
}
