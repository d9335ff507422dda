import fc from 'fast-check';
import { expect, test } from 'vitest';
import { score } from '../../../../index.js';
import { passAtK } from '../../../../lib/searches/score/pass-at-k.js';
import { mean } from '../../../../lib/statistics.js';
import { file, scratch, tiny } from '../../../support/models.js';
import { completion, scriptedServer } from '../../chat/scripted.js';

const task = file(
  't.jsonl',
  ['a', 'b'].map((prompt) => ({ prompt, answer: prompt.toUpperCase() })),
);
const group = (...scores) => scores.map((score) => ({ score }));

test('pass@k is the share of all draws of k replies that hold one which passes', () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom(0, 0.5, 0.75, 2), { minLength: 1, maxLength: 7 }), (scores) => {
      const draws = scores.reduce((all, one) => [...all, ...all.map((draw) => [...draw, one])], [[]]);
      const found = passAtK([group(...scores)], 0.75);
      for (let k = 1; k <= scores.length; k++) {
        const passes = draws.filter(({ length }) => length === k).map((draw) => Number(Math.max(...draw) >= 0.75));
        expect(found[k]).toBeCloseTo(mean(passes), 12);
      }
    }),
  );
});

test('rounding fails no reply, one with no score does not pass, and an example with none is left out', () => {
  expect(passAtK([group(0.1 + 0.7, null), group(null, null)], 0.8)).toEqual({ 1: 0.5, 2: 1 });
});

test("a hosted model is asked once for each sample, and each example's replies are counted together", async () => {
  let asked = 0;
  const { baseUrl, calls } = await scriptedServer(({ messages: [{ content }] }) =>
    completion(content === 'a' && asked++ === 0 ? 'A' : 'no'),
  );
  const result = await score([task], { home: scratch(), llm: 'm', baseUrl, samples: 4, temperature: 0.7 });
  expect(result).toMatchObject({ mean: 1 / 8, passScore: 1, passAtK: { 1: 1 / 8, 2: 1 / 4, 4: 1 / 2 } });
  expect(result.items.map(({ id, sample }) => `${id.at(-1)}.${sample}`).join()).toBe('1.1,1.2,1.3,1.4,2.1,2.2,2.3,2.4');
  expect(calls.map(({ body }) => body.temperature)).toEqual(Array(8).fill(0.7));
  expect(new Set(calls.map(({ body }) => body.seed)).size).toBe(8);
});

test("a checkpoint's samples differ from each other and by seed, and are the same for one seed", async () => {
  const replies = async (options) =>
    (await score([task], { home: scratch(), model: tiny(), maxTokens: 6, ...options })).items.map(
      ({ output }) => output,
    );
  const first = await replies({ samples: 3 });
  expect(new Set(first).size).toBe(6);
  expect(await replies({ samples: 3 })).toEqual(first);
  expect(await replies({ samples: 3, seed: 1 })).not.toEqual(first);
  expect(await replies({ temperature: 1e-9 })).toEqual(await replies({}));
});

test.each([
  [{ samples: 2, temperature: 0 }, 'would be the same'],
  [{ seed: 1 }, '--seed is for sampled replies'],
  [{ passScore: 0.5 }, '--pass-score is for pass@k'],
  [{ scoreWeight: [2] }, '--score-weight is for'],
])('%j is refused', async (options, message) => {
  await expect(score([task], { home: scratch(), model: tiny(), ...options })).rejects.toThrow(message);
});
