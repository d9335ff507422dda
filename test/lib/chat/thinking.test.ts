import fc from 'fast-check';
import { expect, test } from 'vitest';
import { codeBlocks, fenced } from '../../../lib/chat/fences.js';
import { withoutThinking } from '../../../lib/chat/thinking.js';
import { edit } from '../programs/tasks.js';
import { SEEDED, text } from './replies.js';

test('fenced code comes back as it was, with or without thinking in front', () => {
  const thinking = fc.constantFrom('', '<think>Hm.</think>\n', 'Hm.\n</think>\n\n');
  const property = fc.property(thinking, text, (thought, code) => {
    const answer = withoutThinking(`${thought}Code:\n${fenced(code, 'js')}`);
    expect(answer).toMatch(/^Code:/);
    expect(codeBlocks(answer).map((block) => block.code)).toEqual([code.trimEnd()]);
  });
  fc.assert(property, SEEDED);
});

test.each([
  'tag = "</think>"',
  "re.sub(r'.*</think>', '', text)",
  'It drops `</think>`.',
  'It drops <think> and </think>.',
  edit('x = 1', 'x = 2 # </think>'),
])('a closing tag that the answer only mentions is kept: %j', (answer) => {
  expect(withoutThinking(answer)).toBe(answer);
  expect(withoutThinking(`<think>Hm.</think>${answer}`)).toBe(answer);
});
