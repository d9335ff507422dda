import { describe, expect, test } from 'vitest';
import { canonicalGrid } from '../../../lib/tasks/arc.js';
import { evolveSettings } from '../../../lib/searches/evolve/settings.js';
import { splitTasks } from '../../../lib/tasks/splits.js';
import { readTasks } from '../../../lib/tasks/task-files.js';
import { file } from '../../support/models.js';

const defaults = evolveSettings.parse({});
const read = (name, contents, options) => readTasks([file(name, contents)], { ...defaults, ...options });
const promptsOf = (examples) => examples.map(({ messages }) => messages.at(-1).content);
const arc = {
  train: [1, 2, 3].map((n) => ({ input: [[n, 0]], output: [[n], [n]] })),
  test: [{ input: [[7, 0]], output: [[8], [9]] }],
};

test.each([
  ['t.jsonl', '\uFEFF{"prompt": "One, two?", "answer": 3}\r\n\r\n'],
  ['t.JSONL', '{"Prompt": "One, two?", "Answer": " 3"}'],
  ['t.json', '[{"prompt": "One, two?", "answer": "3"}]'],
  [
    't.jsonl',
    '{"messages": [{"role": "user", "content": [{"text": "One, two?"}]}, {"role": "assistant", "content": "3"}]}',
  ],
  ['t.csv', 'prompt,answer\n"One, two?",3\n'],
  ['t.csv', 'My examples\n\nAnswer;PROMPT\n3;One, two?\n;\n'],
])('%s holding %j is read as the clean file is', async (name, contents) => {
  const { examples } = await read(name, contents, { system: 'Count.' });
  const messages = [
    { role: 'system', content: 'Count.' },
    { role: 'user', content: 'One, two?' },
  ];
  expect(examples).toMatchObject([{ messages, answer: '3' }]);
});

test.each([
  ['t.jsonl', '{"prompt": "a"}\n{"prompt": ', /t\.jsonl, line 2, is not JSON/],
  [
    't.jsonl',
    '{"riddle": "a", "answer": "b"}',
    /line 1, has no "prompt" or "messages"\. Its fields are: riddle, answer/,
  ],
  ['t.jsonl', '{"prompt": " "}', /line 1, has an empty prompt/],
  ['t.jsonl', '\n', /holds no examples/],
  ['t.csv', 'riddle,answer\na,b', /prompt/],
  [
    't.json',
    JSON.stringify({ ...arc, test: [{ input: [[1, 2], [3]] }] }),
    /at test\[0\]\.input, its rows differ in length/,
  ],
  ['t.json', JSON.stringify({ test: [] }), /at train, a list of pairs is missing/],
  ['t.pdf', 'x', /Cannot tell what/],
])('%s holding %j is refused with the cause', async (name, contents, message) => {
  await expect(read(name, contents)).rejects.toMatchObject({
    name: 'InputError',
    message: expect.stringMatching(message),
  });
});

describe('splits', () => {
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
});

test.each([
  '12\n30',
  '1 2\r\n3 0\n',
  '[[1,2],[3,0]]',
  'The grid:\n```json\n[\n  [1, 2],\n  [3, 0]\n]\n```',
  'Step 1 takes\n55\n55\nto this:\n| 1 | 2 |\n| 3 | 0 |',
  '[1 2]\n[3 0]',
])('the grid in %j is found', (reply) => {
  expect(canonicalGrid(reply, false)).toBe('[[1,2],[3,0]]');
});

test('a reply with no grid has none, and one that ran on keeps its first', () => {
  expect(canonicalGrid('I see 3 shapes.', false)).toBe('');
  expect(canonicalGrid('12\n30\n\nInput:\n4', true)).toBe('[[1,2],[3,0]]');
});
