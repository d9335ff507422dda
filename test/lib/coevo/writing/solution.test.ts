import { expect, test } from 'vitest';
import { mostCallsPerGeneration } from '../../../../lib/coevo/caps.js';
import { newSearch, runSearch, scriptedChat } from '../word-game.js';

const ONE = { islands: 1, samples: 1, tree: [], librarySize: 0, refinerCalls: 0 };
const say = (word) => `\`\`\`game\nsay ${word}\n\`\`\`\n`;
const mending = ({ messages }) => (messages.length > 2 ? say('abcdabcdab') : `Description: A guess.\n${say('oops')}`);

test('a reply that cannot be used gets one more call, which repeats the first messages and names the fault', async () => {
  const [search, chat] = [newSearch(ONE), scriptedChat(mending)];
  const { totals, rows, candidates } = await runSearch(search, 1, { chat });
  const [first, second] = chat.requests.map(({ messages }) => messages);
  expect(second.slice(0, 3)).toEqual([...first, { role: 'assistant', content: mending({ messages: first }) }]);
  expect(second[3].content).toContain('Ten letters, please.');
  expect(totals).toMatchObject({ calls: mostCallsPerGeneration(search.settings), proposals: 1, valid: 1, repaired: 1 });
  expect([rows[0].repaired, rows[0].calls, candidates[0].prose]).toEqual([true, 2, 'A guess.']);
});

test('a repair that fails is the last call, and is not counted as one that worked', async () => {
  const { totals } = await runSearch(newSearch(ONE), 1, { chat: scriptedChat(() => say('oops')) });
  expect([totals.calls, totals.valid, totals.repaired]).toEqual([2, 0, undefined]);
});

test.each([
  ['cut off', { cutOff: true, text: '```game\nsay ab' }, () => newSearch(ONE)],
  ['withheld', { filtered: true, text: '' }, () => newSearch(ONE)],
  ["in the paper's method", {}, () => newSearch(ONE, { preset: 'paper' })],
  ['in a plan from before repairs', {}, (search = newSearch(ONE)) => (delete search.settings.repair, search)],
])('a reply that is %s is not repaired', async (_, reply, searchOf) => {
  const chat = {
    complete: async () => ({ text: say('oops'), promptTokens: 1, replyTokens: 1, cutOff: false, ...reply }),
  };
  expect((await runSearch(searchOf(), 1, { chat })).totals).toMatchObject({ calls: 1, valid: 0 });
});

test.each([
  [['abcdabcdab', 'aaaaaaaaaa'], 2],
  [['aaaaaaaaaa', 'oops', 'AAAAAAAAAA', 'abcdabcdab'], 2],
  [['abcdabcdab', 'oops', 'ABCDABCDAB'], 1],
])('each distinct reading of %j is scored once, and the best is kept', async (words, readings) => {
  const search = newSearch(ONE);
  const { totals, rows } = await runSearch(search, 2, { chat: scriptedChat(() => words.map(say).join('Or:\n')) });
  expect(search.problem.evaluated).toHaveLength(readings);
  expect(rows[0]).toMatchObject({ score: 10, code: 'say abcdabcdab', readings, repaired: false });
  expect(totals.ambiguous).toBe(readings > 1 ? 2 : undefined);
});
