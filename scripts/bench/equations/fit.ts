// One fit of ten constants to 10,000 rows, beside SciPy's, from the same start.
import { constantsOf, withValues } from '../../../lib/equations/syntax/expression.js';
import { fitFromStart, readFormula } from '../../../lib/equations/fitting/fit.js';
import { fitEquation } from '../../../lib/equations/fitting/regression.js';
import { nameVariables } from '../../../lib/equations/syntax/names.js';
import { errorsOf, normalized, weighRows } from '../../../lib/equations/numerics/rows.js';
import { valuesOf } from '../../../lib/equations/numerics/tape.js';
import { Random } from '../../../lib/random.js';
import { median, spread } from '../../../lib/statistics.js';
import { baseline, isWanted, timed, times, type Benchmark, type BenchOptions, type Row } from '../benchmark.js';

const ROWS = 10_000;
/** As a share of the target's standard deviation. */
const NOISE = 0.02;
/** Each constant starts up to this share away from its true value. */
const START_SPREAD = 0.25;
/** Each fitter repeats its fit for so long, and its median time counts. */
const SECONDS = 0.5;

interface Case {
  /** Valid Python too, and written as NumPy runs it fastest. The constants are c0 to c9. */
  formula: string;
  constants: number[];
  ranges: Record<string, [low: number, high: number]>;
}

// prettier-ignore
const CASES: Record<string, Case> = {
  peaks: {
    formula: 'c0*exp(-c1*(x - c2)**2) + c3*exp(-c4*(x - c5)**2) + c6*exp(-c7*x) + c8*x + c9',
    constants: [4, 1.5, 2.5, 3, 0.8, 6.5, 5, 0.9, 0.2, 1], ranges: { x: [0, 10] },
  },
  oscillator: {
    formula: 'c0*sin(c1*t + c2) - c3*v*v*v - c4*x*exp(c5*x) - c6*tanh(c7*v) + c8*x*v + c9',
    constants: [0.8, 1.3, 0.4, 0.5, 2, 0.5, 0.6, 3, 0.7, 0.1], ranges: { t: [0, 6], x: [-1, 1], v: [-1.5, 1.5] },
  },
  growth: {
    formula: 'c0*b**c1*s/(c2 + s)*exp(-c3*(p - c4)**2)/(1 + exp(c5*(t - c6)))/(1 + exp(c7*(c8 - t))) + c9',
    constants: [2, 0.8, 1.5, 0.15, 6.5, 0.5, 36, 0.3, 18, 0.05], ranges: { b: [0.1, 3], s: [0, 8], p: [3, 10], t: [5, 45] },
  },
  hardening: {
    formula: '(c0 + c1*x**c2)*(1 + c3*log(r + c4))*(1 - c5*t**c6)*tanh(c7*x) + c8*exp(-c9*t)',
    constants: [3, 2, 0.5, 0.2, 0.5, 0.7, 1.8, 25, 1.5, 6], ranges: { x: [0.001, 0.6], r: [0, 10], t: [0.01, 1] },
  },
  rational: {
    formula: '(c0 + c1*x + c2*v + c3*x*v + c4*x*x)/(1 + c5*x + c6*v + c7*x*x + c8*v*v) + c9*v',
    constants: [1, 3, -2, 1.5, 0.7, 0.4, -0.5, 0.9, 0.6, 0.3], ranges: { x: [-2, 3], v: [-2, 3] },
  },
};

interface Outcome {
  seconds: number;
  mse: number;
}

async function compare(name: string, { formula, constants, ranges }: Case, options: BenchOptions): Promise<Row> {
  const random = new Random('fit', name);
  const inputs = Object.entries(ranges).map(([name, [low, high]]) => ({
    name,
    values: Float64Array.from({ length: ROWS }, () => low + (high - low) * random.next()),
  }));
  const columns = inputs.map(({ values }) => values);
  const parsed = readFormula(formula, nameVariables(Object.keys(ranges), 'y'));
  const names = constantsOf(parsed).map(({ name }) => name!);
  const exact = valuesOf(withValues(parsed, constants), columns, ROWS);
  const noise = NOISE * spread([...exact]);
  const data = { inputs, target: { name: 'y', values: exact.map((value) => value + noise * random.normal()) } };
  const values = constants.map((value) => value * (1 + START_SPREAD * (2 * random.next() - 1)));
  const start = Object.fromEntries(names.map((name, slot) => [name, values[slot]]));

  const rows = normalized(weighRows(data, false));
  let fitted = parsed;
  const repeats: number[] = [];
  for (const end = performance.now() + 1000 * SECONDS; repeats.length < 3 || performance.now() < end;)
    repeats.push(await timed(() => (fitted = fitFromStart(withValues(parsed, values), rows).expression)));
  const ours = { seconds: median(repeats), ...errorsOf(valuesOf(fitted, columns, ROWS), rows.target) };
  const searching = await timed(() => fitEquation(data, formula, { start }));

  const { bfgs, trf, lm } = await baseline<Record<'bfgs' | 'trf' | 'lm', Outcome>>(options, 'fit.py', {
    formula,
    start,
    inputs: Object.fromEntries(inputs.map(({ name, values }) => [name, [...values]])),
    target: [...rows.target],
    seconds: SECONDS,
  });
  const quicker = lm.seconds < trf.seconds ? lm : trf;
  return {
    Equation: name,
    'Skerry, ms': 1000 * ours.seconds,
    'BFGS, ms': 1000 * bfgs.seconds,
    '`least_squares`, ms': 1000 * quicker.seconds,
    'Against BFGS': times(bfgs.seconds / ours.seconds),
    'Against `least_squares`': times(quicker.seconds / ours.seconds),
    'Our MSE over their least': (ours.mse / Math.min(bfgs.mse, trf.mse, lm.mse)).toFixed(9),
    'With the search for starts, ms': Math.round(1000 * searching),
  };
}

export const fit: Benchmark = {
  about: 'one fit of ten constants to 10,000 rows, against SciPy',
  async *run(options) {
    for (const [name, one] of Object.entries(CASES)) if (isWanted(options, name)) yield compare(name, one, options);
  },
};
