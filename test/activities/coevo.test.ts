import { expect, test, vi } from 'vitest';
import { coevoChatActivities } from '../../activities/coevo.js';

vi.mock('../../activities/adapter.js', () => ({ activity: (work) => work }));

test('a second try of a unit that is still running joins the first', async () => {
  const model = { call: vi.fn(async () => undefined) };
  const { propose } = coevoChatActivities({ address: { home: 'home' } }, model);
  const unit = (island) => propose({ run: 'a', generation: 0, island });
  await Promise.all([unit(0), unit(0), unit(1)]);
  expect(model.call).toHaveBeenCalledTimes(2);
  await unit(0);
  expect(model.call).toHaveBeenCalledTimes(3);
});
