import { expect, test } from 'vitest';
import { readRequest } from '../../../../lib/searches/discover/request.js';
import { predictTable } from '../../../../lib/searches/predict.js';
import { file } from '../../../support/models.js';
import { finish, newRun } from './runs.js';

const rows = Array.from({ length: 60 }, (_, i) => [
  i % 2 ? 'old' : 'new',
  i / 10,
  (i % 2 ? 2.3 : 5.1) * Math.exp(-0.07 * i),
]);
const table = () => file('decay.csv', `batch,t (min),y (mV)\n${rows.join('\n')}\n`);

test("a stored run predicts each row with its group's constants, which have units", async () => {
  const { store, run } = await newRun(table(), { by: 'batch', guess: ['A*exp(-k*t)'], shared: ['k'], generations: 1 });
  const { best } = await finish({ store, run });
  expect(best.constants).toEqual({ k: expect.closeTo(0.7, 8) });
  expect(best.units).toEqual({ c1: 'mV', k: '1/min' });
  const { predictions } = await predictTable(store, run, file('new.csv', 'batch,t (min)\nold,0\nother,1\nnew,0\n'), {});
  expect(predictions).toEqual([expect.closeTo(2.3, 8), null, expect.closeTo(5.1, 8)]);
});

test.each([
  [{ shared: ['k'] }, /Name their column with --by/],
  [{ by: 'batch', shared: ['k'] }, /needs constants that have names/],
  [{ form: 'a*f(t)', guess: ['a*t'] }, /--guess is for a search without --form/],
  [{ form: 'a*f(t)', fitting: 'paper' }, /--form is for/],
  [{ form: 'z = a*f(t)' }, /has no column "z"/],
])('%j is refused before the search', async (options, message) => {
  await expect(readRequest(table(), options)).rejects.toThrow(message);
});

test('a test file with a new group is refused', async () => {
  const test = [file('test.csv', 'batch,t (min),y (mV)\nold,1,1\nother,2,1\n')];
  await expect(readRequest(table(), { by: 'batch', test })).rejects.toThrow(/has the group "other"/);
});
