// What a task of the comparison is, and the files that Skerry and the peers read it from.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pythonFile } from '../benchmark.js';

export type Example = { prompt: string } & Record<string, unknown>;
export type Answered = { prompt: string; answer: string };

export interface Task {
  train: Example[];
  test: Example[];
  /** Worked examples for the few-shot prompt. */
  shots: Answered[];
  /** Where the task has no answers: the function of rewards.py that scores a reply, and room for a good reply. */
  checker?: { reward: string; maxTokens: number };
}

/** Writes train.jsonl, test.jsonl and shots.jsonl, and reward.py for a task with a checker. */
export async function writeTaskFolder(folder: string, { checker, ...parts }: Task): Promise<void> {
  await mkdir(folder, { recursive: true });
  for (const [name, rows] of Object.entries(parts)) {
    await writeFile(join(folder, `${name}.jsonl`), rows.map((row) => `${JSON.stringify(row)}\n`).join(''));
  }
  if (!checker) return;
  const rewards = await readFile(pythonFile('post_training/rewards.py'), 'utf8');
  await writeFile(join(folder, 'reward.py'), `${rewards}\n\nreward = ${checker.reward}\n`);
}
