import { expect, test } from 'vitest';
import { arc, read } from './samples.js';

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
