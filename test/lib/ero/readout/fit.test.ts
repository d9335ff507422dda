import { expect, test } from 'vitest';
import { readoutSpec } from '../../../../lib/ero/evolving.js';
import { decodeDirection, foldDirection } from '../../../../lib/ero/guided/direction.js';
import { activationsOf, fitReadout } from '../../../../lib/ero/readout/fit.js';
import { Random } from '../../../../lib/random.js';
import { mean } from '../../../../lib/statistics.js';
import { DEVICES, engineOf } from '../../../support/engines.js';
import { tiny } from '../../../support/models.js';

const random = new Random('readout');
const tokens = (count) => Array.from({ length: count }, () => 10 + random.int(80));
/** The last token of the prompt decides the label. */
const labelled = (count) =>
  Array.from({ length: count }, (_, index) => ({ prompt: [...tokens(3), 3 + (index % 3)], reply: [20 + (index % 3)] }));
const logProbabilities = async (engine, requests) =>
  (await engine.teacherForce({ size: 1 }, requests, ({ logProbability }) => logProbability)).flat(2);

async function fit(engine, lessons) {
  const direction = await fitReadout(engine, lessons, { ridge: 1, iterations: 20, mayRound: false, random });
  await foldDirection(engine, [readoutSpec(engine.architecture)], decodeDirection(direction), 1);
}

test.each([...DEVICES.map(([name, device]) => ['llama', name, device]), ['qwen2', 'cpu', {}], ['gemma3', 'cpu', {}]])(
  'on %s with %s, one fit teaches labels that hold for new prompts',
  async (family, _, device) => {
    const { engine } = await engineOf(tiny(family), device);
    const unseen = labelled(30);
    const before = mean(await logProbabilities(engine, unseen));
    await fit(
      engine,
      labelled(120).map((request) => ({ ...request, share: 0.98, weight: 1 })),
    );
    expect(mean(await logProbabilities(engine, unseen))).toBeGreaterThan(before + 1.5);
  },
);

test('anchors hold their own predictions while a task is learnt', async () => {
  const others = Array.from({ length: 6 }, () => ({ prompt: tokens(4), reply: tokens(2) }));
  const lessons = labelled(30).map((request) => ({ ...request, share: 0.98, weight: 1 }));
  const moved = async (isAnchored) => {
    const { engine } = await engineOf(tiny());
    const before = await logProbabilities(engine, others);
    const anchors = (await activationsOf(engine, others, false)).map((reply, index) => ({
      ...others[index],
      share: 0,
      weight: 4,
      references: reply.map(({ hidden }) => hidden),
    }));
    await fit(engine, isAnchored ? [...lessons, ...anchors] : lessons);
    return mean((await logProbabilities(engine, others)).map((value, index) => Math.abs(value - before[index])));
  };
  expect(await moved(true)).toBeLessThan(0.5 * (await moved(false)));
});
