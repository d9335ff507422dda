import { expect, test, vi } from 'vitest';
import { lookingAhead } from '../../../../../lib/searches/evolve/work/look-ahead.js';
import { openHome } from '../../../../../lib/home.js';
import { Run } from '../../../../../lib/store/run.js';
import { scratch } from '../../../../support/models.js';

async function watched({ generations = 5, stopsAt = Infinity, failsOnce = '' } = {}) {
  const settings = { seed: 0, batch: 1, population: 2, islands: 2 };
  const plan = { settings, examples: { train: { length: 3 } }, unitSizes: { members: 1 } };
  const run = await Run.create(
    openHome({ home: scratch() }).store,
    { name: 'r' },
    { kind: 'evolve', generations, plan },
  );
  const calls = [];
  const work = {
    width: 1,
    prepare: async () => void calls.push('prepare'),
    async evaluate(generation, island) {
      const name = `${generation}/${island}`;
      calls.push(name);
      if (name === failsOnce && calls.indexOf(name) === calls.length - 1) throw new Error('lost');
    },
    aggregate(generation) {
      calls.push(`sum ${generation}`);
      return run
        .generation(generation)
        .once('summary', () => ({ stop: generation === stopsAt ? 'enough' : undefined }));
    },
  };
  const ahead = lookingAhead(work, run);
  const generation = async (number) => {
    await Promise.all([0, 1].map((island) => ahead.evaluate(number, island, 0)));
    await ahead.aggregate(number);
  };
  const settled = async (last) => {
    await vi.waitFor(() => expect(calls).toContain(last), 60_000);
    await new Promise((resolve) => setTimeout(resolve, 200));
    return calls;
  };
  return { ahead, generation, settled };
}

test('the next generation is evaluated unasked, no further one is, and no unit is done twice', async () => {
  const { ahead, generation, settled } = await watched();
  await ahead.prepare();
  expect(await settled('0/1')).toEqual(['prepare', '0/0', '0/1']);
  await generation(0);
  expect(await settled('1/1')).toEqual(['prepare', '0/0', '0/1', 'sum 0', '1/0', '1/1']);
});

test.each([{ generations: 1 }, { stopsAt: 0 }])('nothing is begun past the end of a run with %o', async (end) => {
  const { generation, settled } = await watched(end);
  await generation(0);
  expect(await settled('sum 0')).toEqual(['0/0', '0/1', 'sum 0']);
});

test('a unit that failed early is tried again by its activity', async () => {
  const { generation, settled } = await watched({ failsOnce: '1/1' });
  await generation(0);
  await settled('1/1');
  await generation(1);
  expect((await settled('2/1')).filter((name) => name === '1/1')).toHaveLength(2);
});
