import { expect, test } from 'vitest';
import { approach, settle } from '../../../../lib/equations/dynamics/fit.js';
import { integrate } from '../../../../lib/equations/dynamics/integration.js';
import { sampleOf, seriesOf } from '../../../../lib/equations/dynamics/series.js';
import { valuesIn, withConstants } from '../../../../lib/equations/dynamics/system.js';
import { estimatesOf } from '../../../../lib/equations/fitting/inference.js';
import { meter } from '../../../../lib/equations/numerics/tape.js';
import { pendulum, simulate, systemOf, trajectoriesOf } from './systems.js';

function fit(text, names, ...tables) {
  const series = seriesOf(trajectoriesOf(...tables));
  return settle(approach(systemOf(text, ...names), sampleOf(series)), series);
}
const errorsOf = ({ values: [values], leeways, noise }) =>
  Object.values(estimatesOf([...values.keys()], values, leeways[0], noise).standardErrors);
const near = (values, digits) => values.map((value) => expect.closeTo(value, digits));

test('rows without noise give back the constants, also where time drives the system', () => {
  const rows = simulate((x, t) => [-0.7 * x + 1.3 * Math.cos(2 * t)], [2], { noise: 0 });
  expect(valuesIn(fit('dx/dt = -a*x + b*cos(2*t)', ['x', 't'], rows).system)).toEqual(near([0.7, 1.3], 6));
});

test('the standard errors match the scatter of repeated fits', () => {
  const truth = [2.2, 0.3];
  const system = withConstants(systemOf("x' = v; v' = -a*sin(x) - b*v", 'x', 'v', 't'), truth);
  const scores = Array.from({ length: 100 }, (_, seed) => {
    const rows = simulate(pendulum, [2, 0], { rows: 40, step: 0.2, noise: 0.05, seed });
    const fitted = settle(system, seriesOf(trajectoriesOf(rows)));
    return errorsOf(fitted).map((error, slot) => ((fitted.values[0][slot] - truth[slot]) / error) ** 2);
  }).flat();
  const variance = scores.reduce((a, b) => a + b) / scores.length;
  expect(variance).toBeGreaterThan(0.75);
  expect(variance).toBeLessThan(1.35);
});

test('constants that only act together have no standard error', () => {
  const rows = simulate((x) => [1 - 0.6 * x], [4]);
  expect(errorsOf(fit('dx/dt = c - a*b*x', ['x', 't'], rows)).map((error) => error === null)).toEqual([
    false,
    true,
    true,
  ]);
});

test('a chaotic system is fitted in stretches, and a missing term is noticed', () => {
  const lorenz = (x, y, z) => [10 * (y - x), x * (28 - z) - y, x * y - 2.5 * z];
  const rows = simulate(lorenz, [1, 5, 20], { rows: 1000, step: 0.05, noise: 0.2 });
  const chaotic = fit("x' = s*(y - x); y' = x*(r - z) - y; z' = x*y - b*z", ['x', 'y', 'z', 't'], rows);
  for (const [slot, truth] of [10, 28, 2.5].entries()) {
    const error = errorsOf(chaotic)[slot];
    expect(error).toBeLessThan(0.01 * truth);
    expect(Math.abs(valuesIn(chaotic.system)[slot] - truth)).toBeLessThan(4 * error);
  }
  expect(chaotic.series.spans.length).toBeGreaterThan(1);
  expect(chaotic.isExplained).toBe(true);
  expect(fit("x' = v; v' = -a*sin(x)", ['x', 'v', 't'], simulate(pendulum, [2, 0])).isExplained).toBe(false);
});

test('a system that blows up or is too stiff is given up after bounded work', () => {
  const course = seriesOf(trajectoriesOf(simulate((x) => [-x], [1])));
  for (const rate of ['x^2', '-1e12*(x - 2)', 'sqrt(-x)']) {
    const before = meter.work;
    const [path] = integrate(systemOf(`dx/dt = ${rate}`, 'x', 't'), course, [[1]]);
    expect([path[0], path.at(-1)]).toEqual([1, NaN]);
    expect(meter.work - before).toBeLessThan(5e8);
  }
});

test('the work of a fit grows no faster than the rows', () => {
  const system = withConstants(systemOf("x' = v; v' = a*(1 - x^2)*v - b*x", 'x', 'v', 't'), [0.8, 2]);
  const [small, large] = [300, 3000].map((rows) => {
    const series = seriesOf(trajectoriesOf(simulate((x, v) => [v, 0.8 * (1 - x * x) * v - 2 * x], [1, 0], { rows })));
    const before = meter.work;
    expect(settle(system, series).series.spans).toHaveLength(1);
    return meter.work - before;
  });
  expect(large / small).toBeLessThan(12);
});
