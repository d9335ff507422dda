import { expect, test } from 'vitest';
import { DEVICES, engineOf, logitsOf } from '../../../support/engines.js';
import { tiny } from '../../../support/models.js';

const prompt = [5, 9, 40, 7];
const request = (maxTokens) => ({ prompt, maxTokens, isFinished: () => false });
const members = (size, temperature, first = 0) => ({
  size,
  sampling: { temperature, seedOf: (member) => [first + member] },
});

test.each(DEVICES)('on %s, tokens are drawn as often as the model says', async (_, device) => {
  const { engine } = await engineOf(tiny(), device);
  const [[[logits]]] = await logitsOf(engine, { size: 1 }, [{ prompt, reply: [0] }]);
  const sorted = logits.toSorted((a, b) => b - a);
  const temperature = (sorted[0] - sorted[5]) / 2;
  const weights = sorted.slice(0, 50).map((logit) => Math.exp((logit - sorted[0]) / temperature));
  const drawn = (await engine.generate(members(1500, temperature), [request(1)])).map(([{ tokens }]) => tokens[0]);
  for (const rank of [0, 1, 5]) {
    const share = drawn.filter((token) => logits[token] === sorted[rank]).length / drawn.length;
    expect(Math.abs(share - weights[rank] / weights.reduce((a, b) => a + b))).toBeLessThan(0.04);
  }
});

test("a member's sample depends on its seed, and not on its batch", async () => {
  const { engine } = await engineOf(tiny());
  const all = await engine.generate(members(4, 1), [request(6)]);
  expect(new Set(all.map(([{ tokens }]) => String(tokens))).size).toBe(4);
  expect(await engine.generate(members(1, 1, 2), [request(6)])).toEqual([all[2]]);
});

test('a text may be longer than the estimate that sized the engine', async () => {
  const [small, large] = [await engineOf(tiny(), { longest: 6 }), await engineOf(tiny())];
  await small.engine.generate({ size: 1 }, [request(2)]);
  expect(await small.engine.generate({ size: 1 }, [request(12)])).toEqual(
    await large.engine.generate({ size: 1 }, [request(12)]),
  );
});
