// Trajectories from a plain Runge-Kutta method, which shares no code with the one that is tested.
import { parseRates } from '../../../../lib/equations/dynamics/system.js';
import { Random } from '../../../../lib/random.js';

export const columnsOf = (...names) => names.map((name) => ({ name, identifier: name }));
export const systemOf = (text, ...names) => [...parseRates(text, columnsOf(...names)).solution.values()];

/** Rows of the states and then the time, at uneven steps. */
export function simulate(rates, start, { rows = 80, step = 0.1, noise = 0.01, seed = 0, parts = 20 } = {}) {
  const random = new Random('rows', seed, ...start);
  const along = (x, slope, by) => x.map((value, i) => value + by * slope[i]);
  let [x, t] = [start, 0];
  return Array.from({ length: rows }, () => {
    const row = [...x.map((value) => value + noise * random.normal()), t];
    const h = (step * (0.3 + 1.4 * random.next())) / parts;
    for (let part = 0; part < parts; part++, t += h) {
      const a = rates(...x, t);
      const b = rates(...along(x, a, h / 2), t + h / 2);
      const c = rates(...along(x, b, h / 2), t + h / 2);
      const d = rates(...along(x, c, h), t + h);
      x = x.map((value, i) => value + (h / 6) * (a[i] + 2 * b[i] + 2 * c[i] + d[i]));
    }
    return row;
  });
}

export function trajectoriesOf(...tables) {
  const rows = tables.flat();
  let end = 0;
  return {
    columns: rows[0].map((_, column) => Float64Array.from(rows, (row) => row[column])),
    states: rows[0].length - 1,
    spans: tables.map(({ length }) => [end, (end += length)]),
  };
}

export const pendulum = (x, v) => [v, -2.2 * Math.sin(x) - 0.3 * v];
