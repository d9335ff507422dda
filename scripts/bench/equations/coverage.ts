// Simulates experiments, and counts how often the 95% intervals of a fit hold the truth.
import { readFormula } from '../../../lib/equations/fitting/fit.js';
import { constantNames } from '../../../lib/equations/fitting/model.js';
import { regress, type FitOptions } from '../../../lib/equations/fitting/regression.js';
import { valuesOf } from '../../../lib/equations/numerics/tape.js';
import { predict } from '../../../lib/equations/prediction.js';
import { withValues } from '../../../lib/equations/syntax/expression.js';
import { nameVariables } from '../../../lib/equations/syntax/names.js';
import { Random } from '../../../lib/random.js';
import { isWanted, type Benchmark, type Row } from '../benchmark.js';

const FITS = 1000;
/** In an experiment with strays, one row in so many is off by this many standard deviations. */
const STRAYS = { every: 10, size: 20 };

interface Experiment {
  formula: string;
  truth: Record<string, number>;
  /** In each group. The input runs evenly from 0 to 10. */
  rows: number;
  /** The standard deviation of a measurement of this value. */
  noise(value: number): number;
  givesUncertainties?: boolean;
  groups?: number;
  options?: FitOptions;
}

// prettier-ignore
const EXPERIMENTS: Record<string, Experiment> = {
  line: { formula: 'a*x + b', truth: { a: 2, b: 1 }, rows: 5, noise: () => 1 },
  uncertainties: { formula: 'a*exp(-k*x) + c', truth: { a: 9, k: 0.5, c: 2 }, rows: 12, noise: (y) => 0.03 * Math.hypot(2, y), givesUncertainties: true },
  relative: { formula: 'a*exp(k*x)', truth: { a: 3, k: 0.8 }, rows: 20, noise: (y) => 0.02 * y, options: { relative: true } },
  saturation: { formula: 'V*x/(K + x)', truth: { V: 10, K: 2 }, rows: 12, noise: () => 0.3 },
  wave: { formula: 'A*sin(w*x + phi)', truth: { A: 2, w: 3, phi: 1 }, rows: 30, noise: () => 0.4 },
  peak: { formula: 'A*exp(-(x - m)^2/(2*s^2)) + c', truth: { A: 5, m: 4, s: 0.8, c: 1 }, rows: 30, noise: () => 0.3 },
  shared: { formula: 'a*exp(-k*x)', truth: { a: 5, k: 0.3 }, rows: 6, noise: () => 0.15, groups: 3, options: { shared: ['k'] } },
  robust: { formula: 'a*x + b', truth: { a: 2, b: 1 }, rows: 30, noise: () => 0.5, options: { robust: true } },
};

function measure(
  name: string,
  { formula, truth, rows, noise, givesUncertainties, groups = 1, options }: Experiment,
): Row {
  const random = new Random('coverage', name);
  const form = readFormula(formula, nameVariables(['x'], 'y'));
  const names = constantNames(form);
  const law = withValues(
    form,
    names.map((constant) => truth[constant]),
  );
  const x = Float64Array.from({ length: rows * groups }, (_, row) => (10 * (row % rows)) / (rows - 1));
  const exact = valuesOf(law, [x], x.length);
  const labels = Array.from({ length: groups }, (_, group) => String(group));
  const group = groups > 1 ? { name: 'group', labels, values: x.map((_, row) => Math.floor(row / rows)) } : undefined;
  const hits = { constants: names.map(() => 0), curve: 0, row: 0 };
  for (let trial = 0; trial < FITS; trial++) {
    const stray = (row: number): number => (options?.robust && (row + trial) % STRAYS.every === 0 ? STRAYS.size : 0);
    const target = {
      name: 'y',
      values: exact.map((value, row) => value + noise(value) * (random.normal() + stray(row))),
    };
    const uncertainties = givesUncertainties ? exact.map(noise) : undefined;
    const { result, curves } = regress(
      { inputs: [{ name: 'x', values: x }], target, uncertainties, group },
      formula,
      options,
    );
    const { intervals } = result.groups?.[0] ?? result;
    names.forEach((constant, slot) => {
      const [low, high] = intervals[constant] ?? [NaN, NaN];
      hits.constants[slot] += Number(low <= truth[constant] && truth[constant] <= high);
    });
    const place = [Float64Array.of(10 * random.next())];
    const [value] = valuesOf(law, place, 1);
    const { values, curveMargins, rowMargins } = predict(curves[0], place, 1);
    hits.curve += Number(Math.abs(value - values[0]) <= curveMargins[0]);
    hits.row += Number(Math.abs(value + noise(value) * random.normal() - values[0]) <= rowMargins[0]);
  }
  const share = (count: number): string => `${((100 * count) / FITS).toFixed(1)}%`;
  return {
    Experiment: name,
    Constants: names.map((constant, slot) => `${constant} ${share(hits.constants[slot])}`).join(', '),
    Curve: share(hits.curve),
    'New row': share(hits.row),
  };
}

export const coverage: Benchmark = {
  about: `how often 95% intervals hold the truth, in ${FITS} simulated fits`,
  async *run(options) {
    for (const [name, experiment] of Object.entries(EXPERIMENTS))
      if (isWanted(options, name)) yield measure(name, experiment);
  },
};
