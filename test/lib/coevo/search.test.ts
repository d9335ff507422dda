import { expect, test } from 'vitest';
import { capReached, capSettings, checkCaps, mostCallsPerGeneration } from '../../../lib/coevo/caps.js';
import { exportLibrary, importLibrary } from '../../../lib/coevo/library/file.js';
import { OPERATORS } from '../../../lib/coevo/operators.js';
import { resolveSettings } from '../../../lib/coevo/settings.js';
import { dryRun } from '../../../lib/coevo/start.js';
import { stateAfter } from '../../../lib/coevo/state.js';
import { InputError } from '../../../lib/errors.js';
import { Random } from '../../../lib/random.js';
import { embedder, MemoryStore, newSearch, player, runSearch, scriptedChat, wordGame } from './word-game.js';

const idea = (name) => ({ name, definition: `Think of ${name}.`, description: '', uses: 0, gains: 0 });
const contents = (store) => Object.fromEntries([...store.values].map(([key, value]) => [key, String(value)]));
const unused = { embed: () => expect.unreachable(), complete: () => expect.unreachable() };

test.each(['chat', 'guided'])(
  'with a %s model, every part of the method runs and the score rises',
  async (proposer) => {
    const chat = scriptedChat();
    const search = newSearch({ proposer, refinerCalls: 0, librarySize: 5, population: 3, samples: 4 });
    const { rows, summaries, library, totals, prompts } = await runSearch(search, 25, { chat });
    const bests = summaries.map(({ best }) => best);
    expect(bests).toEqual(bests.toSorted((a, b) => a - b));
    expect(bests.at(-1)).toBeGreaterThanOrEqual(bests[0] + 4);
    expect(new Set(rows.map(({ operator }) => operator))).toEqual(new Set(['initial', ...OPERATORS]));
    expect(new Set(rows.filter(({ ideas }) => ideas.length > 0).map(({ level }) => level))).toEqual(new Set([0, 1]));
    expect(prompts.join()).toContain(library.find(({ uses }) => uses > 0).definition);
    expect(library).toHaveLength(5);
    expect(library.some(({ gains }) => gains > 0)).toBe(true);

    const calls = chat.requests.length;
    const valid = rows.filter((row) => row.valid).length;
    expect(valid).toBeLessThan(rows.length);
    expect(totals).toMatchObject({
      calls,
      promptTokens: 10 * calls,
      replyTokens: 2 * calls,
      proposals: rows.length,
      valid,
    });
    expect(totals.new).toBe(new Set(search.problem.evaluated).size);
  },
);

test('every ancestor of a row is an earlier row', async () => {
  const problem = wordGame({ starters: ['say aaaaaaaaaa', 'nonsense'] });
  const { rows } = await runSearch(newSearch({ refinerCalls: 2 }, { problem }), 4);
  expect(new Set(rows.map(({ origin }) => origin))).toEqual(new Set(['starter', 'model', 'refiner']));
  expect(rows[1]).toMatchObject({ origin: 'starter', valid: false, reason: 'Ten letters, please.' });
  const seen = new Set();
  for (const { id, origin, parents } of rows) {
    expect(parents.length > 0).toBe(origin !== 'starter');
    expect(parents.filter((parent) => !seen.has(parent))).toEqual([]);
    expect(seen.has(id)).toBe(false);
    seen.add(id);
  }
});

test('the records depend on the seed, and not on when replies arrive', async () => {
  const [steady, jittery, other] = [newSearch(), newSearch(), newSearch({}, { seed: 2 })];
  const random = new Random('delays');
  await runSearch(steady, 5);
  await runSearch(jittery, 5, { chat: scriptedChat(player, () => random.int(6)) });
  await runSearch(other, 5);
  expect(contents(jittery.store)).toEqual(contents(steady.store));
  expect(other.problem.evaluated).not.toEqual(steady.problem.evaluated);
});

test('a run killed at any write ends with the same records, and repeats only work in flight', async () => {
  const settings = { samples: 2, refinerCalls: 2 };
  const whole = newSearch(settings);
  const { totals } = await runSearch(whole, 3);
  for (let writes = 0; writes < whole.store.values.size; writes++) {
    const store = new MemoryStore();
    const dying = {
      get: (key) => store.get(key),
      list: (prefix) => store.list(prefix),
      putIfAbsent: async (key, value) =>
        store.values.size < writes ? store.putIfAbsent(key, value) : Promise.reject(new Error('killed')),
    };
    await expect(runSearch(newSearch(settings, { store: dying }), 3)).rejects.toThrow('killed');
    const stored = (kind) => [...store.values.keys()].filter((key) => key.includes(kind)).length;
    const [replies, evaluations] = [stored('/replies/'), stored('/evaluations/')];
    const resumed = newSearch(settings, { store });
    const { prompts } = await runSearch(resumed, 3);
    expect(contents(store)).toEqual(contents(whole.store));
    expect(prompts.length).toBe(totals.calls - replies);
    expect(resumed.problem.evaluated.length).toBe(whole.problem.evaluated.length - evaluations);
  }
});

test('when one call fails, the replies still in flight are kept', async () => {
  const search = newSearch({ islands: 1 });
  const slow = scriptedChat(player, () => 20);
  let calls = 0;
  const chat = { complete: (request) => (calls++ ? slow.complete(request) : Promise.reject(new Error('down'))) };
  await expect(runSearch(search, 1, { chat })).rejects.toThrow('down');
  const { totals, prompts } = await runSearch(search, 1);
  expect(slow.requests).toHaveLength(6);
  expect(prompts).toHaveLength(totals.calls - 6);
});

test('a known candidate is not evaluated again, even after it has left the population', async () => {
  const settings = { islands: 1, population: 1, refinerCalls: 0 };
  const [skipping, repeating] = [newSearch(settings), newSearch({ ...settings, skipKnown: false })];
  const { totals } = await runSearch(skipping, 20);
  expect(totals.new).toBeLessThan(totals.valid);
  expect(skipping.problem.evaluated).toEqual([...new Set(skipping.problem.evaluated)]);
  const repeated = await runSearch(repeating, 20);
  expect(repeating.problem.evaluated).toHaveLength(repeated.totals.valid);
});

test('a late generation reads and writes no more than an early one', async () => {
  const search = newSearch({ samples: 2, librarySize: 4, population: 3 });
  const traffic = [];
  const mark = (place) => place.island === 0 && traffic.push(search.store.bytes);
  const { refine } = search.problem;
  search.problem.refine = (request) => (mark(request), refine(request));
  await runSearch(search, 161);
  expect(traffic[160] - traffic[140]).toBeLessThan(1.2 * (traffic[40] - traffic[20]));
});

test("the evaluator's feedback and its refusals reach the next level", async () => {
  const { prompts } = await runSearch(newSearch({ samples: 20 }), 1);
  const deeper = prompts.filter((prompt) => prompt.includes('Develop your earlier ideas'));
  expect(deeper.some((prompt) => /say oops[^]*refused: Ten letters, please/.test(prompt))).toBe(true);
  expect(deeper.some((prompt) => /Try harder[^]*A guess[^]*w_1[^]*\d letters are right/.test(prompt))).toBe(true);
});

test('a tree stops at the first level that brings no gain', async () => {
  const { rows } = await runSearch(newSearch({ tree: [1, 1, 1, 1, 1], islands: 1, samples: 40, refinerCalls: 0 }), 1);
  expect(rows.some(({ level }) => level > 1)).toBe(true);
  rows.forEach(({ level, score }, index) => {
    const goesOn = level === 0 || (level < 4 && (score ?? -1) > (rows[index - 1].score ?? -1));
    expect(rows[index + 1]?.level === level + 1).toBe(goesOn);
  });
});

test('a parser that throws and a score that is not finite make a proposal invalid, and the run goes on', async () => {
  const problem = wordGame();
  problem.parse = (code) => ({ ok: true, solution: /say (\w{10})/.exec(code)[1] });
  problem.evaluate = async (solution) => ({ ok: true, solution, score: NaN });
  const { rows, summaries } = await runSearch(newSearch({ refinerCalls: 0, samples: 8 }, { problem }), 2);
  expect(new Set(rows.map(({ reason }) => reason.slice(0, 16)))).toEqual(
    new Set(['Its score is NaN', 'The code could n']),
  );
  expect(summaries[1]).toMatchObject({ best: null, totals: { valid: 0 } });
});

test('with no model, the refiner searches alone and the islands exchange their best', async () => {
  const search = newSearch({ proposer: 'none' });
  const { totals, summaries } = await runSearch(search, 30, { chat: unused, embedder: unused });
  expect(totals).toMatchObject({ calls: 0, proposals: 0 });
  expect(summaries[29].best).toBeGreaterThan(summaries[0].best);
  const { islands } = await stateAfter(search.records, 3);
  const pool = search.problem.refinements.find(({ generation, island }) => generation === 3 && island === 1).pool;
  expect(pool).toEqual(islands[1]);
  expect(pool.some(({ id }) => id.includes('i0'))).toBe(true);
});

test('a niche is kept until it closes, so a refiner can open one in every generation', async () => {
  const problem = wordGame();
  const pools = [];
  problem.refine = async ({ generation, pool }) => {
    pools.push(pool.map(({ solution }) => solution));
    const line = { niche: `line ${generation}`, nicheUntil: generation + 2, parents: [] };
    return [{ solution: `${generation}`, score: -generation, code: '', feedback: '', metrics: {}, ...line }];
  };
  await runSearch(newSearch({ proposer: 'none', islands: 1, population: 1 }, { problem }), 10);
  expect(pools[9]).toEqual(['0', '7', '8']);
});

test("the refiner's pool ends with this generation's new proposals", async () => {
  const search = newSearch({ islands: 1 });
  await runSearch(search, 2);
  const { pool, fresh } = search.problem.refinements[1];
  expect(fresh).toBeGreaterThan(0);
  expect(pool.map(({ id }) => id.startsWith('g1'))).toEqual(pool.map((_, index) => index >= pool.length - fresh));
});

test('with no tree, no library and code only, a sample is one call', async () => {
  const settings = { tree: [], librarySize: 0, representations: ['code'], operators: ['positive-crossover'] };
  const { totals, prompts, rows } = await runSearch(newSearch({ ...settings, refinerCalls: 0, repair: false }), 3, {
    embedder: unused,
  });
  expect(totals).toMatchObject({ calls: 24, proposals: 24 });
  expect(prompts.join()).not.toMatch(/Description|Formula|A guess|w_1|library/);
  expect(rows.at(-1)).toMatchObject({ operator: 'positive-crossover', parents: { length: 2 } });
});

test("the paper's preset has none of our additions, and a setting overrides it", async () => {
  const search = newSearch({ samples: 6 }, { preset: 'paper' });
  const { rows, totals } = await runSearch(search, 3);
  expect(rows).toHaveLength(3 * 6 * 2);
  expect(search.problem.refinements).toEqual([]);
  expect(search.problem.evaluated).toHaveLength(totals.valid);
});

test("one run's library starts another, and a frozen one is used but never changes", async () => {
  const first = await runSearch(newSearch(), 5);
  const file = exportLibrary(first.library);
  const ideas = importLibrary(file, 'library.json');
  const frozen = await runSearch(newSearch({ frozen: true }), 3, { ideas });
  expect(frozen.rows[0].ideas.length).toBeGreaterThan(0);
  expect(exportLibrary(frozen.library)).toBe(file);
  expect(frozen.prompts.join()).not.toContain('Definition:');
  expect(exportLibrary((await runSearch(newSearch(), 3, { ideas })).library)).not.toBe(file);
});

test.each([
  [{ librarySize: 1 }, [idea('a'), idea('b')], 'room for 1'],
  [{ proposer: 'none' }, [idea('a')], 'Only a model'],
  [{ frozen: true }, [], 'would stay empty'],
])('a library that would be cut or ignored is refused: %j', async (settings, ideas, words) => {
  await expect(runSearch(newSearch(settings), 1, { ideas })).rejects.toThrow(words);
});

test('wrong settings are named', () => {
  expect(() => resolveSettings({ representations: ['prose'] })).toThrow(/must include code[^]*representations/);
  expect(() => resolveSettings({ proposer: 'none' }, 'paper')).toThrow('--llm');
});

test.each([
  {},
  { tree: [] },
  { tree: [2, 1], proposer: 'guided', representations: ['latex', 'code'] },
  { librarySize: 0 },
])('the most calls of a generation are known beforehand: %j', async (settings) => {
  // Every evaluation and refinement beats the last, so every call that can be made is made.
  const problem = wordGame({ starters: ['first'] });
  let count = 0;
  const better = () => ({ solution: String(++count), score: count, code: 'say', feedback: '', metrics: {} });
  problem.parse = (code) => (code === 'oops' ? { ok: false, reason: 'No.' } : { ok: true, solution: String(++count) });
  problem.evaluate = async () => ({ ok: true, ...better() });
  problem.refine = async () => [{ ...better(), parents: [0] }];
  const search = newSearch(settings, { problem });
  const isFirstTry = ({ messages }) => messages.length === 2 && messages[1].content.includes('Write one new solution');
  const chat = scriptedChat((request) => (isFirstTry(request) ? 'oops' : player(request).replace('oops', 'a')));
  expect((await runSearch(search, 1, { chat })).totals.calls).toBe(mostCallsPerGeneration(search.settings));
});

test.each([{ maxCalls: 150 }, { maxTotalTokens: 1800 }])('a cap only chooses where a run stops: %j', async (given) => {
  const [capped, whole] = [newSearch(), newSearch()];
  const caps = capSettings.parse(given);
  let last;
  do [last] = (await runSearch(capped, (last?.generation ?? -1) + 2)).summaries;
  while (!capReached(capped.settings, caps, last));
  expect(last.totals.calls).toBeLessThanOrEqual(150);
  expect(last.totals.calls).toBeGreaterThan(100);
  await Promise.all([runSearch(capped, 6), runSearch(whole, 6)]);
  expect(contents(capped.store)).toEqual(contents(whole.store));
});

test('a cap below one generation is refused', () => {
  expect(() => checkCaps(resolveSettings({}), { maxCalls: 5 })).toThrow(InputError);
});

test('a dry run shows the very requests that a run begins with', async () => {
  const search = newSearch({}, { problem: wordGame({ starters: ['say aaaaaaaaaa'] }) });
  const ideas = [idea('vowels')];
  const requests = await dryRun(search, ideas, embedder);
  expect(search.store.values.size).toBe(0);
  const chat = scriptedChat();
  await runSearch(search, 1, { chat, ideas });
  expect(requests).toHaveLength(16);
  expect(new Set(requests.filter((_, index) => index % 2 === 0))).toEqual(new Set(chat.requests.slice(0, 8)));
});
