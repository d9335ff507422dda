import { expect, test, vi } from 'vitest';
import { coevoChatActivities, coevoComputeActivities } from '../../activities/coevo.js';

vi.mock('../../activities/adapter.js', () => ({ activity: (work) => work }));
const clock = vi.hoisted(() => ({ suspended: 0 }));
vi.mock('../../lib/process/clock.js', () => ({ watchSuspensions: () => () => clock.suspended }));

test("a suspension is left out of a run's time, once", async () => {
  const cores = { call: vi.fn(async () => ({})) };
  const { updatePopulation } = coevoComputeActivities({ address: {}, openedAt: 0 }, cores);
  clock.suspended = 35_000;
  await updatePopulation({ run: 'a', generation: 0, seconds: 37 });
  await updatePopulation({ run: 'a', generation: 1, seconds: 3 });
  expect(cores.call.mock.calls.map((args) => args.at(-1))).toEqual([2, 3]);
});

test('a second try of a unit that is still running joins the first', async () => {
  const model = { call: vi.fn(async () => undefined) };
  const { propose } = coevoChatActivities({ address: { home: 'home' } }, model);
  const unit = (island) => propose({ run: 'a', generation: 0, island });
  await Promise.all([unit(0), unit(0), unit(1)]);
  expect(model.call).toHaveBeenCalledTimes(2);
  await unit(0);
  expect(model.call).toHaveBeenCalledTimes(3);
});
