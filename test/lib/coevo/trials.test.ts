import { expect, test } from 'vitest';
import { mate } from '../../../lib/coevo/operators.js';
import { readSolution } from '../../../lib/coevo/writing/replies.js';
import { Random } from '../../../lib/random.js';
import { newSearch, runSearch, scriptedChat, wordGame } from './word-game.js';

const FRUGAL = { tree: [], summaries: 'inline', refinerCalls: 0, islands: 1, operators: ['positive-mutation'] };
const reply = (idea, word) => `**Idea:** ${idea}\n\nDescription: A guess.\n\`\`\`game\nsay ${word}\n\`\`\``;

async function played(replies, settings = {}) {
  const left = [...replies];
  const chat = scriptedChat(() => left.shift() ?? reply('Rest: change nothing.', 'dddddddddd'));
  const problem = wordGame({ starters: ['say dddddddddd'] });
  const search = newSearch(
    { ...FRUGAL, samples: 1, population: 1, niches: false, repair: false, ...settings },
    { problem },
  );
  return { ...(await runSearch(search, replies.length + 1, { chat })), chat };
}

test('the library learns from the reply that gained, with no call of its own', async () => {
  const { library, totals } = await played([
    reply('Open wide: begin with a vowel.', 'addddddddd'),
    reply('Hum: end on another letter.', 'addddddddc'),
  ]);
  expect(library).toMatchObject([
    { name: 'Open wide', definition: 'begin with a vowel.', description: 'It took the score from 2 to 3.' },
  ]);
  expect(totals.calls).toBe(totals.proposals);
});

test('a prompt shows what led to the parent and what failed, after a part that never varies', async () => {
  const { prompts, chat } = await played([
    reply('Open wide: begin with a vowel.', 'addddddddd'),
    reply('Swap: move the fourth letter.', 'addadddddd'),
    reply('Second: mend the second letter.', 'abdddddddd'),
    reply('Shorten: drop most letters.', 'abd'),
  ]);
  const [history, failures] = prompts.at(-1).split('# Tried without gain');
  expect(history).toMatch(/Open wide.*\(from 2 to 3\)\n- Second.*\(from 3 to 4\)/);
  expect(failures).toMatch(/Swap.*\(from 3 to 2\)\n- Shorten.*\(refused: Ten letters, please\.\)\n\n/);
  expect(new Set(chat.requests.map(({ messages }) => messages[0].content)).size).toBe(1);
});

test('the failures that are shown stay few however long the run', async () => {
  const failures = Array.from({ length: 30 }, (_, index) => reply(`Try ${index}: ${'la '.repeat(400)}`, 'dddadddddd'));
  const { prompts } = await played(failures);
  expect(prompts.at(-1)).toContain('Try 29');
  expect(prompts.at(-1).length).toBeLessThan(5000);
});

test('requests with the same parent and aim differ, also across islands', async () => {
  const { prompts } = await played([], { islands: 3 });
  expect(new Set(prompts).size).toBe(3);
});

test.each([
  ['Idea: Open wide - begin with a vowel.', 'Open wide', 'begin with a vowel.'],
  ['### Idea\n**Open wide**: begin with a vowel.', 'Open wide', 'begin with a vowel.'],
  ['Idea: Begin with a vowel', 'Begin with a vowel', 'Begin with a vowel'],
])('%j gives an idea', (text, name, definition) => {
  expect(readSolution(`${text}\n\n\`\`\`\nsay a\n\`\`\``, false, 'game').idea).toEqual({ name, definition });
});

test('the power law draws the best of ten about two times in three', () => {
  const [random, ten] = [new Random('power'), [...Array(10).keys()]];
  const draws = Array.from({ length: 4000 }, () => mate(ten, ['positive-mutation'], 0, random, 'power').parents[0]);
  expect(draws.filter((rank) => rank === 0).length / draws.length).toBeCloseTo(0.645, 1);
});
