import { expect, test } from 'vitest';
import { newSearch, player, runSearch, scriptedChat, wordGame } from '../word-game.js';

const guided = (settings, problem) => newSearch({ proposer: 'guided', refinerCalls: 0, ...settings }, { problem });

test('every reply is begun for the model and bounded, and the brief stands in for the task', async () => {
  const chat = scriptedChat();
  const search = guided({ representations: ['prose', 'latex', 'code'] }, wordGame({ brief: 'Guess.' }));
  const { candidates } = await runSearch(search, 3, { chat });
  for (const { messages, opening, stop, maxTokens } of chat.requests) {
    expect(opening).toMatch(/\S$/);
    expect(stop).toContain('\n');
    expect(maxTokens).toBeLessThanOrEqual(64);
    expect(JSON.stringify(messages)).not.toContain('Guess the word');
  }
  expect(candidates[0]).toMatchObject({ prose: expect.any(String), latex: expect.any(String) });
});

test('a line that runs on to the token cap keeps its longest readable beginning', async () => {
  const runOn = (text) => ({
    complete: async ({ opening }) => ({ text: opening + text, promptTokens: 1, replyTokens: 1, cutOff: true }),
  });
  const first = async (text) => (await runSearch(guided({ tree: [] }), 1, { chat: runOn(text) })).rows[0];
  expect(await first(' abcdabcdab or abcd or ab')).toMatchObject({ valid: true, code: 'say abcdabcdab' });
  expect(await first(' no no no')).toMatchObject({ valid: false, reason: 'The code was too long.' });
});

test('a problem with no openings shows its format, and the model writes the whole block', async () => {
  const chat = scriptedChat((request) =>
    request.opening === '```game\n' ? `${request.opening}say abcdabcdab\n` : player(request),
  );
  const { totals, prompts } = await runSearch(guided({ tree: [] }, wordGame({ openings: undefined })), 1, { chat });
  expect(totals.valid).toBe(4);
  expect(prompts[0]).toContain('say WORD');
});
