import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { scoreModel } from '../../../lib/searches/score/scoring.js';
import { openHome } from '../../../lib/home.js';
import { standingsOf } from '../../../lib/report/comparison/contest.js';
import { byRow } from '../../../lib/report/comparison/figures.js';
import { isBeyondNoise } from '../../../lib/searches/improve/report/page.js';
import { file, scratch } from '../../support/models.js';
import { evolveHere } from '../../support/search.js';
import { storedHome } from '../../support/stored.js';
import { completion, scriptedServer } from '../chat/scripted.js';
import { csvOf } from '../searches/discover/runs.js';
import { tableOf } from '../equations/tables.js';
import { canSandbox } from '../sandbox/users.js';
import { improveHere, marked, numberTask, reply } from '../programs/tasks.js';
import { discoverHere, pageOn, wordsOf } from './runs.js';

/** A page's words, and the figures that it marks as the best. */
async function compared(home, ...runs) {
  const page = await pageOn(home, ...runs);
  return { page, words: wordsOf(page), bold: [...page.matchAll(/class="best">([^<]*)/g)].map(([, text]) => text) };
}

function expectNoWinner({ words, bold }, why) {
  expect(words).toMatch(new RegExp(`There is no winner[^.]*${why}`));
  expect(words).not.toContain('has the best');
  expect(bold).toEqual([]);
}

describe('equations', () => {
  const sampled = (options) => csvOf(tableOf({ x: [1, 3], v: [1, 2] }, (x, v) => x * v, { noise: 0.02, ...options }));
  const table = sampled();
  const [right, wrong] = ['a*x*v', 'a*x'].map((guess) => ({ guess: [guess], generations: 1 }));

  test.each([{ seed: 4 }, { holdOut: 0.3 }])('runs that held out other rows by %o have no winner', async (split) => {
    const home = scratch();
    await discoverHere(home, 'right', table, right);
    await discoverHere(home, 'wrong', table, { ...wrong, ...split });
    const result = await compared(home, 'right', 'wrong');
    expectNoWinner(result, 'held-out rows of these runs differ');
    expect(result.words).toMatch(
      new RegExp(`Run\\|Seed\\|Size\\|Equation\\|right\\|0\\|.*wrong\\|${split.seed ?? 0}\\|`),
    );
    expect(result.page.match(/<math/g)).toHaveLength(2);
  });

  test('a run with fewer inputs is another method on the same rows, and loses', async () => {
    const home = scratch();
    await discoverHere(home, 'both', table, right);
    await discoverHere(home, 'one', table, { ...wrong, inputs: ['x'] });
    expect((await compared(home, 'one', 'both')).words).toContain('“both” has the best held-out NMSE');
  });

  test('test files are matched by their rows, whatever their names and order', async () => {
    const home = scratch();
    const [header, ...rows] = readFileSync(sampled({ rows: 30, noise: 0.03 }), 'utf8')
      .trim()
      .split('\n');
    const csv = (name, lines) => file(name, [header, ...lines].join('\n'));
    const first = { ...right, holdOut: 0, test: [csv('t.csv', rows)] };
    const other = { ...wrong, holdOut: 0 };
    await discoverHere(home, 'first', table, first);
    await discoverHere(home, 'reversed', table, { ...other, test: [csv('u.csv', rows.toReversed())] });
    await discoverHere(home, 'moved', table, { ...other, test: [csv('t.csv', rows.with(0, `9${rows[0]}`))] });
    expect((await compared(home, 'first', 'reversed')).words).toContain('“first” has the best held-out NMSE');
    expectNoWinner(await compared(home, 'first', 'moved'), 'rows of these runs differ');
  });

  test('one law fitted to two samples is two methods, and neither wins', async () => {
    const home = scratch();
    const options = { ...right, test: [sampled({ rows: 40, noise: 0.03 })] };
    await discoverHere(home, 'large', table, options);
    await discoverHere(home, 'small', sampled({ rows: 150, noise: 0.021 }), options);
    expectNoWinner(await compared(home, 'large', 'small'), 'more than chance');
  });

  test('a test file that repeats the training rows gives training figures', async () => {
    const home = scratch();
    await discoverHere(home, 'right', table, { ...right, holdOut: 0, test: [table] });
    await discoverHere(home, 'wrong', table, { ...wrong, holdOut: 0, test: [table] });
    expectNoWinner(await compared(home, 'right', 'wrong'), 'none of these runs has a held-out figure');
  });
});

describe('models', () => {
  const quiz = (count, topic = 'a') => Array.from({ length: count }, (_, i) => ({ prompt: topic + i, answer: 'yes' }));
  /** The model is right about the first `known` questions. */
  async function score(home, name, task, known, options) {
    const answer = ({ messages }) => completion(Number(messages.at(-1).content.slice(1)) < known ? 'yes' : 'no');
    const { baseUrl } = await scriptedServer(answer);
    await scoreModel(openHome({ home }), [task], { llm: name, baseUrl, name, ...options }, {});
  }

  test('examples are matched by content, and a lead must be more than chance', async () => {
    const home = scratch();
    await score(home, 'wise', file('q.jsonl', quiz(20)), 20);
    await score(home, 'poor', file('renamed.jsonl', quiz(20).toReversed()), 2, { system: 'Be brief.' });
    await score(home, 'close', file('q.jsonl', quiz(20)), 19);
    await score(home, 'other', file('q.jsonl', quiz(20, 'b')), 2);
    const won = await compared(home, 'poor', 'wise', 'other');
    expect(won.words).toContain(
      '“wise” has the best held-out exact match on the rows that runs share, 1.000. “other” has no held-out figure',
    );
    expect(won.bold).toEqual(['1.000']);
    expectNoWinner(await compared(home, 'wise', 'close', 'poor'), 'more than chance');
    const apart = await compared(home, 'wise', 'other');
    expectNoWinner(apart, 'share no task');
    expect(apart.words).toContain('q.jsonl 20 items, in wise|1.000|–|q.jsonl 20 items, in other|–|0.100|');
  });

  test.each([
    ['module', 's.mjs', (value) => `export default (reply) => (reply === 'yes' ? ${value} : 0);`, (path) => path],
    [
      'command',
      's.sh',
      (value) => `while read -r line; do case $line in *'"no"'*) echo 0;; *) echo ${value};; esac; done`,
      (path) => `sh ${path}`,
    ],
  ])('a %s that was edited between two runs is another measure', async (_, name, source, flag) => {
    const [home, task, path] = [scratch(), file('q.jsonl', quiz(20)), file(name, source(1))];
    await score(home, 'wise', task, 20, { score: flag(path) });
    await score(home, 'poor', task, 2, { score: flag(path) });
    writeFileSync(path, source(100));
    await score(home, 'inflated', task, 15, { score: flag(path) });
    expect((await compared(home, 'wise', 'poor')).words).toContain('“wise” has the best');
    expectNoWinner(await compared(home, 'wise', 'inflated'), 'the same measure');
  });

  test('evolved models on other tasks or other splits have no winner, and the page gives their seeds', async () => {
    const home = openHome({ home: scratch() });
    const quick = { population: 2, generations: 1, maxTokens: 2, score: 'levenshtein' };
    const task = file('q.jsonl', quiz(20));
    await evolveHere(task, quick, { home, name: 'first' });
    await evolveHere(task, { ...quick, population: 4, seed: 7 }, { home, name: 'split' });
    await evolveHere(file('q.jsonl', quiz(20, 'b')), { ...quick, population: 4 }, { home, name: 'other' });
    expectNoWinner(await compared(home.folder, 'first', 'other'), 'share no task');
    const result = await compared(home.folder, 'first', 'split');
    expectNoWinner(result, 'held-out rows of these runs differ');
    expect(result.words).toContain('split|evolve|completed|7|');
  });
});

test.skipIf(!canSandbox)('programs are compared under the same evaluator and held-out command only', async () => {
  const home = openHome({ home: scratch() });
  const improve = (name, value, argument) => {
    const heldOut = `heldOut:\n  evaluate: node evaluate.mjs ${argument}\n  files: [a.txt, b.txt]`;
    const task = numberTask(heldOut, { 'a.txt': '10', 'b.txt': '100' });
    return improveHere(
      task,
      [reply(marked(`export default ${value};`))],
      { samples: value, repeats: 0 },
      { home, name },
    );
  };
  await improve('three', 3, 'a.txt');
  await improve('two', 2, 'a.txt');
  await improve('easy', 2, 'b.txt');
  expect((await compared(home.folder, 'two', 'three')).bold).toEqual(['30']);
  expectNoWinner(await compared(home.folder, 'three', 'easy'), 'held-out rows of these runs differ');
});

test.each(['evolve', 'discover'])('%s runs stored in format 1 can be compared', async (kind) => {
  const { home } = storedHome(kind);
  expectNoWinner(await compared(home, `${kind}-finished`, `${kind}-paused`), 'of these runs has a held-out figure');
});

test('a method wins only if all its seeds are ahead, by more than the noise of a measurement', () => {
  const measure = {
    format: String,
    isClear: (ahead, behind) => isBeyondNoise(ahead.value - behind.value, [ahead.noise, behind.noise]),
  };
  const winner = (noise, ...methods) => {
    const column = (values) => ({
      figures: byRow(values.map((value) => ({ row: 'r', value, noise, isTraining: false }))),
    });
    return standingsOf(methods.map(column), measure).rows.get('r').winner;
  };
  expect(winner(0, [1, 2], [3, 9])).toBe(1);
  expect(winner(0, [1, 4], [3, 9])).toBeUndefined();
  expect(winner(1, [1], [3])).toBeUndefined();
});
