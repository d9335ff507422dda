import { expect, test } from 'vitest';
import { z } from 'zod';
import { exportRun, fit, previewDiscovery, resume, score, worker } from '../../index.js';
import { nameUnused, only, refuseUnused } from '../../lib/conditions.js';
import { openHome } from '../../lib/home.js';
import { Run } from '../../lib/store/run.js';
import { easyTask, skerry } from '../support/cli.js';
import { file, scratch, tiny } from '../support/models.js';
import { plan } from '../support/search.js';

const task = file('easy.jsonl', easyTask());
const table = file('line.csv', `x,u,y\n${Array.from({ length: 30 }, (_, x) => `${x},0.1,${2 * x + 1}`).join('\n')}`);
const idle = (flag) => ({ name: 'InputError', message: expect.stringMatching(`^${flag} is for .*no effect`) });

test('a condition follows its setting into other schemas, and leaves the original free', () => {
  const free = z.object({ depth: z.number().default(1).describe('how deep') });
  const bound = z.object({ ...only({ isFor: 'water', holds: ({ isWet }) => isWet }, free.shape) }).extend({});
  expect(bound.shape.depth.description).toBe('how deep');
  expect(() => refuseUnused(bound, { depth: 2 }, { isWet: false })).toThrow('--depth is for water');
  const notes = [];
  for (const [schema, given, isWet] of [
    [free, { depth: 2 }, false],
    [bound, { depth: 2 }, true],
    [bound, { depth: 0 }, false],
    [bound, { depth: 3 }, false],
  ])
    nameUnused(schema, given, { isWet }, (note) => notes.push(note));
  expect(notes).toEqual(['--depth is not used, since it is for water.']);
});

test.each([
  ['--elites', { elites: 3 }],
  ['--step', { update: 'elite', step: 2 }],
  ['--rank', { noise: 'dense', rank: 2 }],
  ['--sigma', { noise: 'gains', sigma: 0.1 }],
  ['--epsilon', { sigma: 0.1, sigmaGains: 0.1, epsilon: 0.1 }],
  ['--held-out', { test: [file('other.jsonl', [{ prompt: 'new?', answer: 'k' }])], heldOut: 0.3 }],
  ['--arc-prompt', { arcPrompt: 'Solve it.' }],
  ['--score-timeout', { score: 'exact', scoreTimeout: 3 }],
])('evolve refuses an idle %s', (flag, options) => expect(plan(task, options)).rejects.toMatchObject(idle(flag)));

test('a flag chooses the noise that it needs, and a preset’s idle values are not the user’s', async () => {
  expect((await plan(task, { rank: 1 })).settings.noise).toBe('low-rank');
  expect((await plan(task, { preset: 'paper', update: 'weighted' })).settings.update).toBe('weighted');
});

test.each([
  ['--top-p', { model: tiny(), topP: 0.5 }],
  ['--base-url', { model: tiny(), baseUrl: 'http://127.0.0.1:1/v1' }],
  ['--memory', { model: tiny(), device: 'webgpu', memory: 2 }],
  ['--memory', { llm: 'm', baseUrl: 'http://127.0.0.1:1/v1', memory: 2 }],
])('score refuses an idle %s', (flag, options) =>
  expect(score([task], { ...options, home: scratch() })).rejects.toMatchObject(idle(flag)),
);

test.each([
  ['--about', { about: 'a line' }],
  ['--max-calls', { maxCalls: 5 }],
  ['--samples', { samples: 2 }],
  ['--migrants', { islands: 1, migrants: 2 }],
  ['--eviction', { llm: 'm', librarySize: 0, eviction: 'age' }],
  ['--similar-ideas', { llm: 'm', tree: [2], similarIdeas: 2 }],
  ['--device', { llm: 'm', device: 'cpu' }],
])('discover refuses an idle %s', (flag, options) =>
  expect(previewDiscovery(table, options)).rejects.toMatchObject(idle(flag)),
);

test('fit, worker, resume and export refuse idle flags', async () => {
  const home = scratch();
  const { store } = openHome({ home });
  await Run.create(store, { name: 'r' }, { kind: 'evolve', generations: 4, plan: await plan(task, {}, { store }) });
  await expect(fit(table, { equation: 'a*x', uncertainty: 'u', error: 'relative' })).rejects.toMatchObject(
    idle('--error'),
  );
  await expect(worker({ home, store: scratch(), serve: ['compute'], model: ['m'] })).rejects.toMatchObject(
    idle('--model'),
  );
  await expect(resume('r', { home, patience: 3 })).rejects.toMatchObject(idle('--patience'));
  await expect(exportRun('r', { home, out: scratch(), entry: 2 })).rejects.toMatchObject(idle('--entry'));
});

test.each([
  ['--system', ['score', task, '--system', 'a', '--system=b']],
  ['--llm', ['score', task, '--llm', 'a', '--llm', 'b']],
  ['--niches', ['discover', table, '--niches', '--no-niches']],
  ['--home', ['runs', '--home', 'a', '--home', 'b']],
])('a second %s is refused', async (flag, args) => {
  expect(await skerry(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(`${flag} is given twice`) });
});
