import { expect, test } from 'vitest';
import { fitEquation } from '../../../../lib/equations/fitting/regression.js';
import { descendJointly, leewayOf, partOf } from '../../../../lib/equations/fitting/joint.js';
import { weighRows } from '../../../../lib/equations/numerics/rows.js';
import { read, tableOf } from '../tables.js';

const tables = [2, 5].map((a) =>
  tableOf({ x: [0, 4] }, (x) => a * Math.exp(-0.7 * x), { rows: 20, noise: 0.05, seed: a }),
);
const partsOf = (formula) => tables.map((table) => partOf(read(formula), weighRows(table, false)));
const ones = (count) => tables.map(() => Array(count).fill(1));

test('groups that share a constant get the fit and the errors of one equation for all their rows', () => {
  const parts = partsOf('a*exp(-k*x)');
  const { values, error } = descendJointly(parts, ones(2), { shared: [1] });
  const leeway = leewayOf(parts, values, [1]);
  const errorOf = (part, slot) =>
    Math.sqrt(error / (40 - leeway.rank)) * Math.hypot(...leeway.parts[part].axes.map((axis) => axis[slot]));

  const joined = (name, pick) => ({
    name,
    values: Float64Array.from(tables.flatMap((table, at) => [...pick(table, at)])),
  });
  const { constants, standardErrors } = fitEquation(
    {
      inputs: [joined('x', ({ inputs }) => inputs[0].values), joined('v', (_, at) => Array(20).fill(at))],
      target: joined('y', ({ target }) => target.values),
    },
    '(a*(1 - v) + b*v)*exp(-k*x)',
  );
  const near = (numbers) => numbers.map((number) => expect.closeTo(number, 5));
  expect(values.flat()).toEqual(near([constants.a, constants.k, constants.b, constants.k]));
  expect([errorOf(0, 0), errorOf(1, 0), errorOf(1, 1)]).toEqual(
    near(['a', 'b', 'k'].map((name) => standardErrors[name])),
  );
});

test("a shared constant that each group's own can stand in for is confounded with them", () => {
  const parts = partsOf('a*b*exp(-k*x)');
  const { values } = descendJointly(parts, ones(3), { shared: [1] });
  expect(leewayOf(parts, values, [1])).toMatchObject({
    rank: 4,
    parts: [{ confounded: [[0, 1]] }, { confounded: [[0, 1]] }],
  });
});

test('a bound that binds gives the fit with the constant fixed there', () => {
  const bounds = [
    [0, Infinity],
    [0, 0.5],
  ];
  const { error } = descendJointly(partsOf('a*exp(-k*x)'), ones(2), { shared: [1], bounds });
  expect(error).toBeCloseTo(descendJointly(partsOf('a*exp(-0.5*x)'), ones(1)).error, 9);
});
