import { expect, test } from 'vitest';
import { splitTasks } from '../../../lib/tasks/splits.js';
import { arc, defaults, read } from './samples.js';

const promptsOf = (examples) => examples.map(({ messages }) => messages.at(-1).content);
const repeated = Array.from({ length: 600 }, (_, index) => ({
  prompt: `${index % 2 ? 'Q' : 'q '} ${(index >> 1) % 100}`,
  answer: 'a',
}));

test('the repeats of a prompt stay in one split, and every example is in one', async () => {
  const { train, validation, heldOut } = splitTasks(await read('t.jsonl', repeated), undefined, defaults);
  const numbers = [train, validation, heldOut].flatMap((split) => [
    ...new Set(promptsOf(split).map((prompt) => prompt.match(/\d+/)[0])),
  ]);
  expect(numbers).toHaveLength(100);
  expect([train.length, validation.length, heldOut.length]).toEqual([414, 66, 120]);
});

test('of ten examples two are held out, and the rest both train and validate', async () => {
  const ten = Array.from({ length: 10 }, (_, index) => ({ prompt: `${index}` }));
  const { train, validation, heldOut } = splitTasks(await read('t.jsonl', ten), undefined, defaults);
  expect([train.length, heldOut.length, validation]).toEqual([8, 2, train]);
});

test('prompts that are also in --test are not trained on', async () => {
  const splits = splitTasks(await read('t.jsonl', repeated), await read('u.jsonl', [{ prompt: 'q 7' }]), defaults);
  expect(splits.train.length + splits.validation.length).toBe(594);
  expect(splits.notes).toEqual([expect.stringContaining('Left 6 examples out')]);
});

test('ARC trains on each demonstration with its answer left out, and holds out the test pairs', async () => {
  const tasks = await read('t.json', JSON.stringify(arc), { arcPrompt: 'Go.' });
  const { train, heldOut } = splitTasks(tasks, undefined, defaults);
  expect(promptsOf(train)[1]).toBe(
    'Go.\n\nInput:\n10\nOutput:\n1\n1\n\nInput:\n30\nOutput:\n3\n3\n\nInput:\n20\nOutput:',
  );
  expect(JSON.stringify(train)).not.toMatch(/[789]/);
  expect(heldOut).toMatchObject([{ id: 't/test/0', answer: '[[8],[9]]' }]);
  expect(splitTasks(tasks, undefined, { ...defaults, selectOn: 'test' })).toMatchObject({
    train: heldOut,
    heldOut: [],
  });
});
