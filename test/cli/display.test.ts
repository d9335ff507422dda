import { expect, test } from 'vitest';
import { Display } from '../../cli/output/display.js';

function shown(output) {
  let text = '';
  let now = 0;
  const display = new Display({ ...output, write: (more) => (text += more) }, () => now);
  for (const done of [10, 11, 11, 12]) {
    now = 4000 * done;
    display.watcher.onProgress({
      run: 'r',
      done,
      generations: 40,
      unit: 'members',
      perGeneration: 32,
      best: 'best 0.5',
    });
  }
  display.note('a \x1b[31mred name');
  return text;
}

test('a log gets plain lines with the rate, the time left and the best, counted from where the run resumed', () => {
  expect(shown({}).split('\n')).toEqual([
    '10/40, best 0.5',
    '11/40, 8 members/s, 1 min 56 s left, best 0.5',
    '12/40, 8 members/s, 1 min 52 s left, best 0.5',
    'a \uFFFD[31mred name',
    '',
  ]);
});

test('a terminal gets one bar that fits its width, below the notes', () => {
  const [note, bar] = shown({ isTTY: true, columns: 40 }).split('\r\x1b[K').at(-1).split('\n');
  expect([note, bar]).toEqual(['a \uFFFD[31mred name', '█████░░░░░░░░░░░ 12/40, 8 members/s, 1 ']);
});
