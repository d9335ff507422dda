// ARC tasks: their prompts, and the grids in replies.
import { z } from 'zod';
import { InputError } from '../errors.js';
import { withSystem, type Example } from './example.js';
import type { ReplySettings } from './settings.js';

type Grid = number[][];
interface Pair {
  input: Grid;
  output?: Grid;
}

const cell = 'a cell must be a whole number from 0 to 9';
const grid = z
  .array(z.array(z.int(cell).min(0, cell).max(9, cell)).min(1, 'a row is empty'), 'a grid is missing')
  .min(1, 'the grid is empty')
  .refine((rows) => rows.every((row) => row.length === rows[0].length), 'its rows differ in length');
const pairs = 'a list of pairs is missing';
const taskSchema = z.object({
  train: z.array(z.object({ input: grid, output: grid }), pairs).min(1, 'there is no demonstration'),
  test: z.array(z.object({ input: grid, output: grid.optional() }), pairs),
});

export interface ArcTask {
  name: string;
  /** Each demonstration in turn, asked with the others shown. */
  demonstrations: Example[];
  /** The test pairs that have an output, asked with every demonstration shown. */
  tests: Example[];
}

export function readArcTask(json: unknown, path: string, name: string, settings: ReplySettings): ArcTask {
  const parsed = taskSchema.safeParse(json);
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    throw new InputError(
      `${path} is not an ARC task: at ${z.core.toDotPath(issue.path) || 'its top'}, ${issue.message}. ` +
        'Give examples of your own as a list, or as .jsonl.',
    );
  }
  const { train, test } = parsed.data;
  const longest = (grids: Grid[]): string => grids.map(promptText).reduce((a, b) => (b.length > a.length ? b : a));
  const keepsSize = train.every(({ input, output }) => promptText(input).length === promptText(output).length);

  const ask = (id: string, { input, output }: Pair, shown: typeof train): Example => {
    const content = [
      settings.arcPrompt,
      ...shown.map((pair) => `Input:\n${promptText(pair.input)}\nOutput:\n${promptText(pair.output)}`),
      `Input:\n${promptText(input)}\nOutput:`,
    ].join('\n\n');
    return {
      id: `${name}/${id}`,
      messages: withSystem([{ role: 'user', content }], settings.system),
      answer: JSON.stringify(output),
      record: { task: name, input, output, demonstrations: shown, answer: JSON.stringify(output) },
      arc: {
        task: name,
        copies: { input: JSON.stringify(input), demonstration: JSON.stringify(shown[0]?.output ?? []) },
        likelyReply: longest([...train.map((pair) => pair.output), ...(keepsSize ? [input] : [])]),
      },
    };
  };
  return {
    name,
    demonstrations: train.map((pair, index) => ask(`train/${index}`, pair, train.toSpliced(index, 1))),
    tests: test.flatMap((pair, index) => (pair.output ? [ask(`test/${index}`, pair, train)] : [])),
  };
}

/** One token a cell for most tokenizers, which is half of what JSON takes. */
function promptText(rows: Grid): string {
  return rows.map((row) => row.join('')).join('\n');
}

const ROW = String.raw`[ \t[(|]*\d[\d \t,|\])]*`;
const GRID = new RegExp(String.raw`\[\s*\[\s*\d[\d\s,[\]]*|^${ROW}$(?:\r?\n${ROW}$)*`, 'gm');

/**
 * A reply's grid as compact JSON, however it was laid out, or '' if it has none. Of several grids the last is the
 * answer, unless the reply was cut off: then the last is a fragment of a model that ran on, and the first is taken.
 */
export function canonicalGrid(reply: string, cutOff: boolean): string {
  const found = reply.match(GRID)?.at(cutOff ? 0 : -1);
  if (!found) return '';
  const rows = found.split(found.includes(']') ? ']' : '\n').map((row) => row.match(/\d/g)?.map(Number));
  return JSON.stringify(rows.filter((row) => row !== undefined));
}
