// A stored run holds seeds and not weights, so every kind of noise must go on meaning what it did.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listTensors, readFloats } from '../../../lib/model/safetensors.js';
import { start } from '../../support/cli.js';
import { scratch } from '../../support/models.js';
import { storedHome, tinyInCache } from '../../support/stored.js';

const near = (values, digits) => values.map((value) => expect.closeTo(value, digits));

test.each([
  [1, 'low-rank'],
  [1, 'dense'],
  [1, 'gains'],
  [2, 'guided'],
  [2, 'low-rank'],
  [2, 'dense'],
  [3, 'guided'],
  [3, 'sampled'],
])(
  'a run of format %i under %s noise exports the weights that it did, and extends as it would have',
  async (format, run) => {
    const [{ home, expected }, out] = [storedHome('noises', format), scratch()];
    const { result, weights, extended } = expected(run);
    const skerry = async (...args) => (await start([...args, '--home', home, '--json'], tinyInCache()).ended).json;
    expect(result.winner.kind).toBe('mean');
    expect(await skerry('status', run)).toMatchObject(result);

    await skerry('export', run, '--out', out);
    const tensors = await listTensors(join(out, 'model.safetensors'));
    expect(tensors.map(({ name }) => name).sort()).toEqual(Object.keys(weights).sort());
    for (const tensor of tensors) {
      expect([...(await readFloats(tensor)).slice(-4)], tensor.name).toEqual(near(weights[tensor.name], 6));
    }

    const means = (generations) => generations.map(({ mean }) => mean);
    const { generations } = await skerry('resume', run, '--generations', extended.length);
    expect(means(generations)).toEqual(near(means(extended), 3));
  },
);
