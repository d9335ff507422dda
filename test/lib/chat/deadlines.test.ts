import { afterEach, expect, test, vi } from 'vitest';
import { Deadlines } from '../../../lib/chat/deadlines.js';

vi.mock('../../../lib/process/clock.js', () => ({
  awakeTimeout(action, milliseconds) {
    const timer = setTimeout(action, milliseconds);
    return () => clearTimeout(timer);
  },
}));
afterEach(() => vi.useRealTimers());

test('the wait behind other calls is no timeout, and a call that is passed over still ends', () => {
  vi.useFakeTimers();
  const deadlines = new Deadlines(10, 4);
  let late;
  void deadlines.keep((signal) => new Promise(() => (late = signal)));
  const isLate = Array.from({ length: 5 }, () => {
    vi.advanceTimersByTime(9000);
    deadlines.advance();
    return late.aborted;
  });
  expect(isLate).toEqual([false, false, false, false, true]);
});
