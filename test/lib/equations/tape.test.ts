import { expect, test } from 'vitest';
import { valueAt, withValues } from '../../../lib/equations/expression.js';
import { UNARY } from '../../../lib/equations/functions.js';
import { weighRows } from '../../../lib/equations/rows.js';
import { BLOCK, Tape, valuesOf } from '../../../lib/equations/tape.js';
import { read, tableOf } from './tables.js';

const rowsOf = (rows) =>
  weighRows(
    tableOf({ x: [0.1, 1], v: [0.1, 1] }, () => 1, { rows }),
    false,
  );

test.each([
  ...Object.keys(UNARY).map((name) => `v*${name}(a*x)`),
  'a*x/(a + v) - b',
  '(a + x)**(b*v) + (x - a)**3 + sqrt(b + x) + (a + v)**-2',
  'max(a, x) * min(v, b)',
  'where(x < 0.5, a*v, log(b*(x - 0.5)))',
])('derivatives of %s match differences of its values', (formula) => {
  const rows = rowsOf(20);
  const expression = read(formula);
  const tape = new Tape(expression);
  const values = tape.start.map((_, slot) => 0.6 + 0.2 * slot);
  tape.run(rows, values);
  tape.differentiate(rows, 1);
  values.forEach((value, slot) => {
    const column = tape.column(slot, rows.count);
    for (let i = 0; i < rows.count; i++) {
      const at = (step) =>
        valueAt(
          withValues(expression, values.with(slot, value + step)),
          rows.inputs.map((input) => input[i]),
        );
      expect(column[i]).toBeCloseTo((at(1e-6) - at(-1e-6)) / 2e-6, 5);
    }
  });
});

test('a table of several blocks gets the value of every row', () => {
  const { inputs, count } = rowsOf(2 * BLOCK + 7);
  expect([...valuesOf(read('x*v + 1'), inputs, count)]).toEqual([...inputs[0].map((x, i) => x * inputs[1][i] + 1)]);
});

test('a tape is not misled by the buffers that another has used', () => {
  const rows = rowsOf(5);
  const tape = new Tape(read('a*exp(x)'));
  const before = tape.run(rows)[0];
  new Tape(read('7*v - 3*x')).run(rows);
  expect(tape.run(rows)[0]).toBe(before);
});
