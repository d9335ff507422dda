import { expect, test } from 'vitest';
import { easyTask } from '../../../support/cli.js';
import { file } from '../../../support/models.js';
import { plan } from '../../../support/search.js';

const task = file('easy.jsonl', easyTask());
const scored = (options) => plan(task, { score: 'levenshtein', population: undefined, ...options });

test.each([
  [{ layers: '1' }, 'low-rank'],
  [{ members: 'mirrored' }, 'low-rank'],
  [{ step: 0.1 }, 'low-rank'],
  [{ rank: 2 }, 'low-rank'],
  [{ sigmaGains: 0.1 }, 'low-rank'],
  [{ update: 'elite', elites: 2 }, 'low-rank'],
  [{ readout: false }, 'low-rank'],
  [{ population: 64, batch: 300 }, 'sampled'],
  [{ islands: 16 }, 'sampled'],
])('beside a score, %j takes effect under %s noise', async (options, noise) => {
  const { settings } = await scored(options);
  const batch = Math.min(settings.batch, options.batch ?? Infinity);
  expect(settings).toMatchObject({ ...options, batch, noise });
  expect(settings.population).toBeGreaterThanOrEqual(settings.islands);
});

test('sampled noise is refused without the readout, which is all that it changes', async () => {
  await expect(scored({ noise: 'sampled', readout: false })).rejects.toThrow(/--no-readout does not go with/);
});

test("a reward function gets all of a prompt's sampled replies in one call, or the run says that it does not", async () => {
  const score = file('reward.py', 'def reward(completions, **rest):\n    return [0.0] * len(completions)\n');
  const large = { population: 100_000, maxTokens: 900 };
  expect((await scored(large)).unitSizes.members).toBeLessThan(50_000);
  expect(await scored({ ...large, score })).toMatchObject({
    settings: { islands: 1 },
    unitSizes: { members: 100_000 },
  });
  expect((await scored({ score, islands: 2 })).notes.join()).toMatch(/one island's replies/);
});
