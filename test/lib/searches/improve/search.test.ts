// The search's rules, with a function in the evaluator's place.
import { afterEach, expect, test, vi } from 'vitest';
import { standingAfter } from '../../../../lib/searches/improve/winner.js';
import { Run } from '../../../../lib/store/run.js';
import { Bench } from '../../../../lib/programs/bench.js';
import { Random } from '../../../../lib/random.js';
import { scratch } from '../../../support/models.js';
import { MemoryStore } from '../../coevo/word-game.js';
import { edit, improveHere, marked, numberTask, reply } from '../../programs/tasks.js';

vi.mock('../../../../lib/programs/held-out-check.js', () => ({ checkHeldOut() {} }));
afterEach(() => vi.restoreAllMocks());

/** Returns the list of what gets measured. `scoreOf` gives null for a crash. */
function evaluator(scoreOf = (value) => value) {
  const measured = [];
  const measure = async (program, side) => {
    const value = Number(/default (\S+);/.exec(program)[1]);
    const score = scoreOf(value, measured.filter((other) => other === value).length, side);
    measured.push(value);
    if (score === null) return { ok: false, kind: 'crash', reason: `Choked on ${value}.` };
    return { ok: true, score, metrics: {}, feedback: `It gave ${score}.` };
  };
  vi.spyOn(Bench, 'open').mockImplementation(async (_, side) => ({
    measure: (code) => measure(code, side),
    learnEnds: async (_, work) => [await work(), []],
    close() {},
  }));
  return measured;
}

const exporting = (...values) => values.map((value) => reply(`export default ${value};`));

test('an unchanged or repeated program is not evaluated, even on another island', async () => {
  const measured = evaluator();
  const replies = [...exporting(0, 1), reply(marked('\nexport default 0;  '))];
  const { totals, improved } = await improveHere(numberTask(), replies, { islands: 2, samples: 3, generations: 2 });
  expect(measured).toEqual([1, 1, 0]);
  expect([totals.valid, totals.new, improved]).toEqual([12, 1, false]);
});

test('a minimised score is reported as the evaluator gave it', async () => {
  evaluator();
  const { base, best, generations } = await improveHere(numberTask('minimize: true'), exporting(5, -3, 0.5));
  expect([base.score, best.score, generations[0].score]).toEqual([1, -3, -3]);
});

test('an error goes back to the model, which can mend its attempt with an edit', async () => {
  evaluator((value) => (value === 13 ? null : value));
  const replies = ['1. Idea', ...exporting(13), '1. Idea', edit('export default 13;', 'export default 12;')];
  const { best, prompts, totals } = await improveHere(numberTask(), replies, { tree: [1, 1], samples: 1 });
  expect(prompts[2]).toContain('Choked on 13.');
  expect([best.program, totals.failures]).toEqual([marked('export default 12;'), { crash: 1 }]);
});

test('a change outside the region and an edit that fits nowhere are counted, and never evaluated', async () => {
  const measured = evaluator();
  const replies = [edit('// EVOLVE-BLOCK-END', '// EVOLVE-BLOCK-END\ncheat();'), edit('absent', 'export default 9;')];
  const { totals } = await improveHere(numberTask(), replies, { samples: 2, repair: false });
  expect([totals.failures, measured]).toEqual([{ region: 1, unreadable: 1 }, [1, 1]]);
});

test('a failed edit is repaired from the nearest real lines, unless the cap leaves no room for that', async () => {
  evaluator();
  const replies = [edit('export default one;', 'export default 2;'), edit('export default 1;', 'export default 2;')];
  const { best, totals, prompts } = await improveHere(numberTask(), replies, { samples: 1 });
  expect([best.score, totals.calls, totals.repaired]).toEqual([2, 2, 1]);
  expect(prompts[1]).toMatch(/nearest lines[^]*export default 1;/);
  expect((await improveHere(numberTask(), replies, { samples: 1, maxCalls: 1 })).totals.calls).toBe(1);
});

test('a small model is shown the region alone, and its reply is begun with the signature', async () => {
  evaluator();
  const program = (value) => `fixed();\n${marked(`function f() {\n  default ${value};\n}`)}`;
  const script = ({ opening }) => `${opening}\n  default 2;\n}\n`;
  const { best, prompts } = await improveHere(numberTask('', { 'program.mjs': program(1) }), script, {
    proposer: 'guided',
  });
  expect(best.program).toBe(program(2));
  expect(prompts.join()).not.toContain('fixed()');
});

test.each([
  ['is lucky once', (count) => (count === 0 ? 100 : 0)],
  ['is lucky twice', (count) => (count < 2 ? 100 : 0)],
  ['fails now and then', (count) => (count === 3 ? null : 100)],
])('a candidate that %s does not win', async (_, luck) => {
  evaluator((value, count) => (value === 7 ? luck(count) : value));
  expect((await improveHere(numberTask(), exporting(7, 2))).best).toMatchObject({ score: 2, standardError: null });
});

test('a run that has not ended shows the standard error that its leader was measured with', async () => {
  const home = { folder: scratch(), store: new MemoryStore() };
  evaluator((value, before) => value + (before % 2));
  await improveHere(numberTask(), exporting(5), {}, { home });
  const { best } = await standingAfter(await Run.open(home.store, 'a'), 1);
  expect([best.score, best.standardError]).toEqual([5.5, expect.closeTo(0.5 / Math.sqrt(3))]);
});

test('noise alone seldom gives a winner, and a real gain is found and reported without the luck', async () => {
  const values = Array.from({ length: 20 }, (_, index) => index + 2);
  const runs = async (gain) => {
    const results = [];
    for (let seed = 0; seed < 8; seed++) {
      evaluator((value, count) => (value === 9 ? gain : 0) + new Random(seed, value, count).normal());
      results.push(await improveHere(numberTask(), exporting(...values), { samples: 20 }));
    }
    return results;
  };
  expect((await runs(0)).filter(({ improved }) => improved).length).toBeLessThanOrEqual(1);
  const found = (await runs(3)).filter(({ best }) => best.program.includes(' 9;'));
  expect(found.length).toBeGreaterThanOrEqual(7);
  expect(found.reduce((sum, { best }) => sum + best.score, 0) / found.length).toBeCloseTo(3, 0);
});

test('the held-out score neither reaches the model nor picks the winner', async () => {
  evaluator((value, _, side) => (side === 'search' ? value : value === 3 ? null : 4321));
  const task = numberTask('heldOut: { evaluate: x, files: [] }');
  const { base, best, prompts } = await improveHere(task, exporting(2, 3), { generations: 2 });
  expect([base.heldOut, best.score, best.heldOut, best.heldOutError]).toEqual([4321, 3, null, 'Choked on 3.']);
  expect(prompts.join()).not.toContain('4321');
});

test('nothing held out is scored until the last call, and a broken held-out evaluator loses no result', async () => {
  const events = [];
  evaluator((value, _, side) => (events.push(side), side === 'search' ? value : null));
  const script = () => (events.push('call'), exporting(2)[0]);
  const task = numberTask('heldOut: { evaluate: x, files: [] }');
  const { base, best } = await improveHere(task, script, { generations: 2 });
  expect(events.indexOf('held-out')).toBeGreaterThan(events.lastIndexOf('call'));
  expect([base.heldOutError, best.score, best.heldOut]).toEqual(['Choked on 1.', 2, null]);
});

test('a broken evaluator costs no call', async () => {
  evaluator(() => null);
  const script = vi.fn();
  await expect(improveHere(numberTask(), script)).rejects.toThrow(/cannot score the starting program[^]*Choked/);
  expect(script).not.toHaveBeenCalled();
});

test('a machine that can no longer score the starting program stops the run, and blames no candidate', async () => {
  const measured = evaluator((value) => (measured.length < 2 ? value : null));
  await expect(improveHere(numberTask(), exporting(2))).rejects.toThrow('no longer scores');
});
