import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { join } from 'node:path';
import { runProgram } from '../../lib/process/child.js';
import { mean } from '../../lib/statistics.js';
import * as builders from '#dist/scripts/bench/post-training/scored-tasks.js';
import { writeTaskFolder } from '#dist/scripts/bench/post-training/task.js';

const SCORE = `
import json, sys
from reward import reward
def scores(rows, replies):
    columns = {name: [row[name] for row in rows] for name in rows[0] if name != "prompt"}
    return reward(prompts=[row["prompt"] for row in rows], completions=replies, trainer_state=None, **columns)
print(json.dumps([scores(*case) for case in json.load(sys.stdin)]))`;

test.each(Object.entries(builders))('%s pays its worked examples in full, and no lazy reply', async (_, build) => {
  const task = build();
  const folder = await mkdtemp(join(tmpdir(), 'skerry-test-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  await writeTaskFolder(folder, task);
  const answers = task.shots.map(({ answer }) => answer);
  const cases = [
    [task.shots, answers],
    [task.shots, answers.map((content) => [{ role: 'assistant', content }])],
    [task.test, task.test.map(({ prompt }) => prompt)],
    ...['', ...answers].map((constant) => [task.test, task.test.map(() => constant)]),
  ];
  const output = await runProgram('python3', ['-c', SCORE], { cwd: folder, input: JSON.stringify(cases) });
  const [plain, conversational, echoed, empty, ...constants] = JSON.parse(output).map(mean);
  expect([plain, conversational, empty]).toEqual([1, 1, 0]);
  expect(Math.max(echoed, ...constants)).toBeLessThan(0.3);

  const prompts = [...task.train, ...task.test, ...task.shots].map(({ prompt }) => prompt);
  expect(new Set(prompts).size).toBe(prompts.length);
});
