import { expect, test } from 'vitest';
import { chooserOf } from '../../../../lib/coevo/spending/bandit.js';
import { usageOf } from '../../../../lib/coevo/usage.js';

/** How many of 100 samples go to the first of two models. */
function shareOfFirst(a, b) {
  const record = (model, own) =>
    usageOf(model, [{ model, proposals: 60, gains: 12, replyTokens: 100, cost: 1, ...own }]);
  const choose = chooserOf(['a', 'b'], { calls: 120, models: [record('a', a), record('b', b)] }, 0);
  return Array.from({ length: 100 }, (_, number) => choose(number)).filter((model) => model === 'a').length;
}

test.each([
  ['gains more often', { gains: 30 }, {}],
  ['costs less', { cost: 0.2, replyTokens: 900 }, {}],
  ['is dearer, and gains more than it costs', { cost: 2, gains: 40 }, { gains: 4 }],
  ["uses fewer tokens, where the other's cost is unknown", { cost: 9, replyTokens: 20 }, { cost: null }],
  ['is free', { cost: 0, gains: 3 }, {}],
])('most samples, but never all, go to a model that %s', (_, a, b) => {
  expect(shareOfFirst(a, b)).toBeGreaterThan(85);
  expect(shareOfFirst(a, b)).toBeLessThan(98);
});

test('equal models share the samples, and so do all while one is untried', () => {
  expect(Math.abs(shareOfFirst({}, {}) - 50)).toBeLessThan(12);
  expect(shareOfFirst({ gains: 60 }, { proposals: 0, gains: 0 })).toBe(50);
});
