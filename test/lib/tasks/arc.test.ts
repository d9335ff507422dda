import { expect, test } from 'vitest';
import { canonicalGrid } from '../../../lib/tasks/arc.js';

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
