import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { describeEvolution } from '../../../../lib/searches/evolve/summary.js';
import { scoreModel } from '../../../../lib/searches/score/scoring.js';
import { shortOfCommonest } from '../../../../lib/searches/evolve/claims.js';
import { compare } from '../../../../lib/searches/evolve/outcome.js';
import { evolveNotes } from '../../../../lib/searches/evolve/status.js';
import { imputeUnscored, memberFitness } from '../../../../lib/ero/selection.js';
import { openHome } from '../../../../lib/home.js';
import { evolvePage } from '../../../../lib/searches/evolve/report/page.js';
import { easyTask } from '../../../support/cli.js';
import { file, scratch, tiny, user } from '../../../support/models.js';
import { evolveHere } from '../../../support/search.js';

const task = file('easy.jsonl', easyTask());
const module = (body) => file('score.mjs', `export default (reply, { prompt }) => ${body};`);
const codes = '[...reply].reduce((sum, c) => sum + (c.charCodeAt(0) % 97), 1)';
const judged = (scores) => scores.map((score) => (score === 'failed' ? { score: null, error: 'no' } : { score }));
const compared = (base, best, commonest) =>
  compare(
    base.map((_, index) => ({ messages: user(`${index}`) })),
    judged(base),
    judged(best),
    commonest && { answer: 'yes', replies: judged(commonest) },
  );
/** The summary and the report's page. */
const shown = async ({ home, run, result }) => [
  describeEvolution(result, home.store),
  JSON.stringify(await evolvePage(home.store, { run, result })),
];

describe('an example with no score', () => {
  test('is left out of a mean, while a failure counts as 0', async () => {
    const script = file(
      'none.cjs',
      `const said = ['1', '1', 'None', 'nan', '{"score": null}', '[None]'];
      process.stdin.on('data', (line) => console.log(said[JSON.parse(line).example.prompt.match(/\\d/)[0]]));`,
    );
    const score = (own) =>
      scoreModel(
        openHome({ home: scratch() }),
        [file('t.jsonl', easyTask(6))],
        { model: tiny(), maxTokens: 2, score: own },
        {},
      );
    expect(await score(`"${process.execPath}" "${script}"`)).toMatchObject({ mean: 2 / 3, failed: 1, unscored: 3 });
    await expect(score(module('null'))).rejects.toThrow('None or null to all 6 replies');
  });

  test('changes neither a gain nor its interval', () => {
    const { items, gain, interval } = compared([5, 'failed', 7], [6, 6, 9]);
    expect(compared([5, null, 'failed', 7], [6, null, 6, 9])).toMatchObject({ items, gain, interval });
  });

  test('is no way to beat the base', () => {
    expect(compared([1, 0.2, 0.2], [1, null, null])).toMatchObject({ items: 3, gain: 0, verdict: 'no gain' });
  });

  test('never lifts a member above one that has a score there', () => {
    const rows = fc.array(fc.array(fc.integer({ min: -5, max: 5 }), { minLength: 3, maxLength: 3 }), { minLength: 1 });
    const property = fc.property(rows, fc.subarray([0, 1, 2]), (members, hidden) => {
      const avoider = members[0].map((score, prompt) => (hidden.includes(prompt) ? 'unscored' : score));
      const measured = [avoider, ...members].map((row) => [...row, 'unscored']);
      const [avoiding, twin] = imputeUnscored(measured).map(memberFitness);
      expect(avoiding).toBeLessThanOrEqual(twin);
      expect(twin).toBe(memberFitness(members[0]));
    });
    fc.assert(property, { seed: 12 });
    expect(
      imputeUnscored([
        [1, null],
        [1, 'unscored'],
      ]).map(memberFitness),
    ).toEqual([null, 1]);
  });

  test.each(['low-rank', 'guided'])('leaves a search under %s noise learning from the others', async (noise) => {
    const score = module(`/[13579]\\?/.test(prompt) ? null : 1000 + ${codes}`);
    const evolved = await evolveHere(task, { score, noise, maxTokens: 4, validateEvery: 1, heldOut: 0.5 });
    const { base, best, generations, counts, comparison } = evolved.result;
    const figures = [base.train, base.heldOut, best.heldOut, ...generations.map(({ mean }) => mean)];
    expect(Math.min(...figures)).toBeGreaterThan(1000);
    expect(best.train).toBeGreaterThan(base.train);
    expect(counts.failed).toBe(0);
    expect(comparison.heldOut.items).toBeLessThan(15);
    for (const text of await shown(evolved)) expect(text).toMatch(/^(?![^]*NaN)[^]*which have no score/);
  });

  test('is no way to win validation', async () => {
    const [home, asking] = [openHome({ home: scratch() }), { score: module('0'), maxTokens: 4 }];
    const { items } = await scoreModel(home, [task], { model: tiny(), ...asking }, {});
    // Even items always score 1. An odd one scores 0.5 for the base's reply, and has no score for any other.
    const score = module(
      `((n) => (n % 2 === 0 ? 1 : reply === ${JSON.stringify(items.map(({ output }) => output))}[n] ? 0.5 : null))(prompt.match(/\\d+/)[0])`,
    );
    const { result } = await evolveHere(task, { ...asking, score, validateEvery: 1, sigma: 0.3 });
    expect(result.counts.unscored).toBeGreaterThan(0);
    expect(result.winner.kind).toBe('base');
  });
});

test('a score that tells no members apart says so, and claims no certainty', async () => {
  const evolved = await evolveHere(task, { score: module('0.25'), maxTokens: 2, generations: 2 });
  for (const text of await shown(evolved)) expect(text).toMatch(/told no members apart.*0\.25.*partial credit/);
  expect(evolved.result.comparison.heldOut.interval).toBeNull();
});

test.each([[[1, 1, 1, 1]], [[0, 0, 0, 0]], [[0.2, 0.4, 0.4, 0.9]]])(
  'no change in %j has an interval with width',
  (scores) => {
    const [low, high] = compared(scores, scores).interval;
    expect(Math.min(-low, high)).toBeGreaterThan(0.1);
  },
);

test('a model that learns only the commonest answer is said not to beat it', async () => {
  const records = easyTask(40).map((record, index) => (index % 5 ? record : { ...record, answer: 'j' }));
  const test = file(
    'test.jsonl',
    [...'jkkkkkkkkj'].map((answer, index) => ({ prompt: `item ${50 + index}?`, answer })),
  );
  const evolved = await evolveHere(file('t.jsonl', records), { test: [test], population: 128, generations: 12 });
  expect(evolved.result).toMatchObject({ base: { heldOut: 0 }, baselines: { commonest: 0.8 }, noSignal: null });
  expect(evolved.result.best.heldOut).toBeGreaterThan(0);
  for (const text of await shown(evolved))
    expect(text).toMatch(/does not beat always replying \S+k\S+ the commonest.*0\.800/);
});

test('only a clear lead over the commonest answer goes without a caveat', () => {
  const right = (count) => Array.from({ length: 40 }, (_, index) => Number(index < count));
  expect(shortOfCommonest(compared(right(0), right(21), right(20)))).toMatch(/^Chance could explain/);
  expect(shortOfCommonest(compared(right(0), right(38), right(20)))).toBeUndefined();
});

test('an open-ended run of sampled noise is described with no σ, no agreement and no total', async () => {
  const evolved = await evolveHere(task, {
    score: module('0.25'),
    maxTokens: 2,
    population: 2,
    generations: undefined,
  });
  const notes = (await evolveNotes(evolved.run)).join('\n');
  expect(notes).toMatch(/sampled noise[^]*until the validation score stops improving/);
  for (const text of [notes, ...(await shown(evolved))]) expect(text).not.toMatch(/σ|sigma|undefined|1000000|Noise:/);
  expect(evolved.result.noSignal).toContain('raise --population');
});
