// The smallest runs of each kind that still go through every sort of unit.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { shippedFile } from '../../lib/process/compiled.js';
import { Random } from '../../lib/random.js';

export interface Subject {
  /** Whether it calls the scripted chat server. */
  chats: boolean;
  /** The command, on the files that `writeInputs` leaves. */
  args: string[];
  /** What a cluster's worker needs for it. */
  offer: string[];
}

export const TINY_MODEL = shippedFile('test/fixtures/checkpoints/llama');

const words = (text: string): string[] => text.split(' ');
const EVOLVE = 'evolve task.jsonl --population 16 --islands 2 --validate-every 3 --stop-at 99';

export const SUBJECTS = {
  evolve: {
    chats: false,
    args: [...words(`${EVOLVE} --noise low-rank --step 25 --model`), TINY_MODEL],
    offer: ['--model', TINY_MODEL],
  },
  guided: {
    chats: false,
    args: [...words(`${EVOLVE} --noise guided --model`), TINY_MODEL],
    offer: ['--model', TINY_MODEL],
  },
  discover: {
    chats: true,
    args: words('discover table.csv --samples 2 --tree 2 --refiner-calls 0'),
    offer: [],
  },
  numeric: { chats: false, args: words('discover table.csv --population 3 --islands 1'), offer: [] },
  improve: { chats: true, args: words('improve number --samples 2 --lag 2'), offer: ['--run-code'] },
} satisfies Record<string, Subject>;

/** A run that is nearly all orchestration. */
export const CHEAPEST: Subject = {
  ...SUBJECTS.evolve,
  args: [
    ...words(
      'evolve task.jsonl --noise low-rank --population 2 --islands 1 --batch 1 --validation 1 --held-out 0 --max-tokens 1',
    ),
    ...['--stop-at', '99', '--model', TINY_MODEL],
  ],
};

const NUMBER_TASK = {
  'skerry.yaml': 'description: Export a large number.\nprogram: program.mjs\nevaluate: node evaluate.mjs\n',
  'program.mjs': '// EVOLVE-BLOCK-START\nexport default 1;\n// EVOLVE-BLOCK-END\n',
  'evaluate.mjs': "import score from './program.mjs';\nconsole.log(JSON.stringify({ score }));\n",
};

export type Kind = keyof typeof SUBJECTS;

export function argsOf({ args, chats }: Subject, generations: number, baseUrl: string): string[] {
  // The timeout is how long a reply that hangs holds the run up.
  const chat = chats ? ['--llm', 'scripted', '--base-url', baseUrl, '--timeout', '5'] : [];
  return [...args, '--generations', `${generations}`, ...chat];
}

export function writeTask(folder: string): void {
  const examples = Array.from({ length: 30 }, (_, item) => JSON.stringify({ prompt: `item ${item}?`, answer: 'k' }));
  writeFileSync(join(folder, 'task.jsonl'), examples.join('\n'));
}

export function writeInputs(folder: string): void {
  writeTask(folder);

  const random = new Random('table');
  const rows = Array.from({ length: 24 }, (_, row) => 1 + row / 8).map(
    (x) => `${x},${x * x + Math.sin(x) + 0.05 * random.normal()}`,
  );
  writeFileSync(join(folder, 'table.csv'), ['x,y', ...rows].join('\n'));

  mkdirSync(join(folder, 'number'));
  for (const [name, text] of Object.entries(NUMBER_TASK)) writeFileSync(join(folder, 'number', name), text);
}
