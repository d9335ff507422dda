// Simulates experiments, and counts how often the 95% intervals of a fit hold the truth.
import { settle, withoutStrays } from '../../../lib/equations/dynamics/fit.js';
import { forecast } from '../../../lib/equations/dynamics/paths.js';
import { report } from '../../../lib/equations/dynamics/result.js';
import { ownersOf, selectTrajectories, seriesOf } from '../../../lib/equations/dynamics/series.js';
import { joined, withConstants } from '../../../lib/equations/dynamics/system.js';
import type { Estimates } from '../../../lib/equations/fitting/inference.js';
import { readFormula } from '../../../lib/equations/fitting/fit.js';
import { constantNames } from '../../../lib/equations/fitting/model.js';
import { regress, type FitOptions } from '../../../lib/equations/fitting/regression.js';
import { valuesOf } from '../../../lib/equations/numerics/tape.js';
import { predict, type Prediction } from '../../../lib/equations/prediction.js';
import { withValues } from '../../../lib/equations/syntax/expression.js';
import { nameVariables } from '../../../lib/equations/syntax/names.js';
import { Random } from '../../../lib/random.js';
import { isWanted, type Benchmark, type Row } from '../benchmark.js';
import { linesOf, namesOf, simulate, systemOf } from './dynamics.js';

const FITS = 1000;
/** In an experiment with strays, one row in so many is off by this many standard deviations. */
const STRAYS = { every: 10, size: 20 };

interface Experiment {
  /** With a `start`, the rates of x0, x1 and so on, with `;` between them. */
  formula: string;
  start?: number[];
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
  system: { formula: 'x1; -a*sin(x0) - b*x1', start: [2, 0], truth: { a: 1, b: 0.2 }, rows: 20, noise: () => 0.05 },
  'system-relative': { formula: 'a*x0 - b*x0*x1; c*x0*x1 - d*x1', start: [30, 4], truth: { a: 0.6, b: 0.03, c: 0.02, d: 0.8 }, rows: 30, noise: (y) => 0.03 * y },
  'system-uncertainties': { formula: '-k*x0; k*x0 - r*x1', start: [9, 1], truth: { k: 0.7, r: 0.3 }, rows: 10, noise: (y) => 0.03 * Math.hypot(2, y), givesUncertainties: true },
  'system-shared': { formula: 'r*x0*(1 - x0/K)', start: [1], truth: { r: 0.8, K: 10 }, rows: 10, noise: () => 0.2, groups: 3, options: { shared: ['r'] } },
  'system-robust': { formula: 's - k*x0', start: [9], truth: { s: 1, k: 0.5 }, rows: 30, noise: () => 0.1, options: { robust: true } },
};

/** One simulated fit: its intervals, and its prediction at a place where the truth is `value`. */
type Trial = (trial: number) => {
  intervals: Estimates['intervals'];
  value: number;
  prediction: Omit<Prediction, 'outside'>;
  row: number;
};

const measured = ({ noise, options }: Experiment, exact: Float64Array, trial: number, random: Random): Float64Array =>
  exact.map((value, row) => {
    const stray = options?.robust && (row + trial) % STRAYS.every === 0 ? STRAYS.size : 0;
    return value + noise(value) * (random.normal() + stray);
  });

function equationTrials(experiment: Experiment, random: Random): Trial {
  const { formula, truth, rows, noise, givesUncertainties, groups = 1, options } = experiment;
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
  return (trial) => {
    const target = { name: 'y', values: measured(experiment, exact, trial, random) };
    const uncertainties = givesUncertainties ? exact.map(noise) : undefined;
    const { result, curves } = regress(
      { inputs: [{ name: 'x', values: x }], target, uncertainties, group },
      formula,
      options,
    );
    const { intervals } = result.groups?.[0] ?? result;
    const place = [Float64Array.of(10 * random.next())];
    return { intervals, value: valuesOf(law, place, 1)[0], prediction: predict(curves[0], place, 1), row: 0 };
  };
}

/** Each fit begins at the true constants, since the search for a start takes far longer and has no part in an interval. */
function systemTrials(experiment: Experiment, random: Random): Trial {
  const { formula, start = [], truth, rows, noise, givesUncertainties, groups = 1, options } = experiment;
  const form = systemOf(linesOf(formula.split(';')));
  const names = constantNames(joined(form));
  const law = withConstants(
    form,
    names.map((constant) => truth[constant]),
  );
  const one = simulate(law, start, rows);
  const course = seriesOf(one);
  const lists = Array.from({ length: groups }, () => [...one.columns[0].keys()]);
  const exact = selectTrajectories(one, lists);
  const states = exact.columns.slice(0, -1);
  const shared = options?.shared?.map((constant) => names.indexOf(constant));
  const rules = { shared, groups: shared && ownersOf(exact) };
  const layout = {
    kept: lists.map(() => rows),
    columns: namesOf(start.length).map((name) => ({ name, identifier: name })),
    labels: lists.map((_, group) => String(group)),
  };
  return (trial) => {
    const data = {
      ...exact,
      columns: exact.columns.map((values, i) => (states[i] ? measured(experiment, values, trial, random) : values)),
      uncertainties: givesUncertainties ? states.map((values) => values.map(noise)) : undefined,
    };
    const plain = settle(law, seriesOf(data), rules)!;
    const fit = options?.robust ? withoutStrays(plain, data, rules)! : plain;
    const result = report(fit, fit.system, { ...layout, data }, [], rules);
    // The first row is the start, which is given.
    const [state, row] = [random.int(start.length), 1 + random.int(rows - 1)];
    const prediction = forecast(result.curves.slice(0, 1), course, [start])[state];
    return { intervals: (result.groups?.[0] ?? result).intervals, value: states[state][row], prediction, row };
  };
}

function measure(name: string, experiment: Experiment): Row {
  const { truth, noise, start } = experiment;
  const random = new Random('coverage', name);
  const simulated = (start ? systemTrials : equationTrials)(experiment, random);
  const names = Object.keys(truth);
  const hits = { constants: names.map(() => 0), curve: 0, row: 0 };
  for (let trial = 0; trial < FITS; trial++) {
    const { intervals, value, prediction, row } = simulated(trial);
    names.forEach((constant, slot) => {
      const [low, high] = intervals[constant] ?? [NaN, NaN];
      hits.constants[slot] += Number(low <= truth[constant] && truth[constant] <= high);
    });
    const { values, curveMargins, rowMargins } = prediction;
    hits.curve += Number(Math.abs(value - values[row]) <= curveMargins[row]);
    hits.row += Number(Math.abs(value + noise(value) * random.normal() - values[row]) <= rowMargins[row]);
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
