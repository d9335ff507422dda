import { expect, test } from 'vitest';
import { valueAt, withValues } from '../../../../lib/equations/syntax/expression.js';
import { UNARY } from '../../../../lib/equations/syntax/functions.js';
import { weighRows } from '../../../../lib/equations/numerics/rows.js';
import { BLOCK } from '../../../../lib/equations/numerics/simd/loops.js';
import { Tape, valuesOf } from '../../../../lib/equations/numerics/tape.js';
import { Random } from '../../../../lib/random.js';
import { read, tableOf } from '../tables.js';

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
  const rows = rowsOf(21);
  const expression = read(formula);
  const tape = new Tape(expression);
  const values = tape.start.map((_, slot) => 0.6 + 0.2 * slot);
  tape.run(rows, values);
  tape.differentiate(rows.count, 1);
  values.forEach((value, slot) => {
    const column = tape.column(slot, rows.count).values;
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

const EDGES = [
  0,
  5e-324,
  1e-310,
  1e-20,
  0.5,
  1,
  2,
  Math.PI,
  709.7,
  710,
  745,
  746,
  999_999.5,
  1e9,
  1e308,
  Infinity,
  NaN,
];

test.each(['exp', 'log', 'sin', 'cos', 'tanh'])('%s is within four units in the last place, at any scale', (name) => {
  const random = new Random(name);
  const drawn = Array.from({ length: 20_000 }, (_, i) => Math.exp(random.normal() * (i % 4 ? 2 : 100)));
  const x = Float64Array.from([...EDGES, ...drawn].flatMap((value) => [value, -value]));
  const wrong = [...valuesOf(read(`${name}(x)`), [x], x.length)].flatMap((value, i) => {
    const exact = Math[name](x[i]);
    const isClose = Math.abs(value - exact) <= Math.max(4 * 2 ** -53 * Math.abs(exact), 5e-324) && exact < Infinity;
    return isClose || Object.is(value, exact) ? [] : [[x[i], value, exact]];
  });
  expect(wrong.slice(0, 3)).toEqual([]);
});

test('a power of zero, of a negative number or of infinity is as in NumPy', () => {
  const pairs = [0, -2, 1, 2, Infinity].flatMap((base) => [0, 3, -1, 0.5].map((exponent) => [base, exponent]));
  const columns = [0, 1].map((k) => Float64Array.from(pairs, (pair) => pair[k]));
  expect([...valuesOf(read('x**v'), columns, pairs.length)].map((value) => value.toPrecision(14))).toEqual(
    pairs.map(([base, exponent]) => (base ** exponent).toPrecision(14)),
  );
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
