// Fits generated problems that have many optima, with no start. A descent from the true constants is the reference.
import { fitFromStart, readFormula } from '../../../lib/equations/fitting/fit.js';
import { constantNames } from '../../../lib/equations/fitting/model.js';
import { fitEquation } from '../../../lib/equations/fitting/regression.js';
import { logUniform } from '../../../lib/equations/fitting/starts.js';
import { errorsOf, normalized, weighRows } from '../../../lib/equations/numerics/rows.js';
import { valuesOf } from '../../../lib/equations/numerics/tape.js';
import { withValues } from '../../../lib/equations/syntax/expression.js';
import { nameVariables } from '../../../lib/equations/syntax/names.js';
import { Random } from '../../../lib/random.js';
import { isWanted, processorSeconds, type Benchmark } from '../benchmark.js';

/** Draws a number between two others, evenly in its logarithm. */
type Draw = (low: number, high: number) => number;

export interface Family {
  formula: string;
  /** The natural constants, for rows from 0 to `span` that are `gap` apart on average. Features are about 1 high or more. */
  truth(draw: Draw, span: number, gap: number): Record<string, number>;
  /** The constants that mean the same from any origin. If there are some, the rows are given a far one. */
  free?: string[];
}

const PROBLEMS_PER_SEED = 10;
const ROWS: [number, number] = [60, 1500];
const NOISE: [number, number] = [0.005, 0.1];
/** A year, a Julian date and a Unix time, each with a span that such a table might have. */
const CLOCKS = [
  [1990, 30],
  [2460310.5, 3],
  [1.7e9, 86400],
];
/** The optimum is found if the error is within this factor of the reference's, which rounding at a far origin can cost. */
const FOUND = 1.001;
/** A natural constant is within so many standard errors of the true one. */
const NEAR = 6;

const phase = (draw: Draw): number => Math.log(draw(Math.exp(-2.8), Math.exp(2.8)));
const inside = (draw: Draw, span: number): number => span * (draw(1.2, 1.8) - 1);
const bell = (i: number): string => `A${i}*exp(-(x - m${i})^2/(2*s${i}^2))`;

// prettier-ignore
export const FAMILIES: Record<string, Family> = {
  wave: { formula: 'c + A*sin(2*pi*x/P + phi)', truth: (d, span, gap) => ({ c: d(1, 50), A: d(1, 3), P: d(2.5 * gap, span), phi: phase(d) }) },
  'dated wave': { formula: 'c + b*x + A*cos(w*x + phi)', free: ['A', 'w'], truth: (d, span, gap) => ({ c: d(1, 50), b: d(1, 9) / span, A: d(1, 3), w: d(12 / span, 2.5 / gap), phi: phase(d) }) },
  'two waves': { formula: 'A*sin(w*x + p) + B*sin(u*x + q)', truth: (d, span, gap) => ({ A: d(1, 3), w: d(6, 25) / span, p: phase(d), B: d(1, 3), u: d(35 / span, 2.5 / gap), q: phase(d) }) },
  ringing: { formula: 'A*exp(-x/tau)*cos(2*pi*f*x + phi) + c', free: ['tau', 'f'], truth: (d, span, gap) => ({ A: d(2, 9), tau: span * d(0.15, 1), f: d(3 / span, 0.3 / gap), phi: phase(d), c: d(1, 9) }) },
  decay: { formula: 'c + (a - c)*exp(-k*x)', free: ['k', 'c'], truth: (d, span) => ({ c: d(1, 9), a: d(12, 40), k: d(2, 15) / span }) },
  logistic: { formula: 'K/(1 + A*exp(-r*x))', free: ['K', 'r'], truth: (d, span) => ({ K: d(2, 9), A: d(5, 200), r: d(7, 20) / span }) },
  step: { formula: 'where(x > x0, b, a) + k*x', truth: (d, span) => ({ x0: inside(d, span), a: d(1, 2), b: d(3, 4), k: d(0.3, 3) / span }) },
  bend: { formula: 'a + b*x + c*max(x - x0, 0)', free: ['b', 'c'], truth: (d, span) => ({ a: d(1, 9), b: d(1, 3) / span, c: d(4, 12) / span, x0: inside(d, span) }) },
  'narrow peak': { formula: `${bell(1)} + a + b*x`, truth: (d, span, gap) => ({ A1: d(2, 9), m1: inside(d, span), s1: gap * d(1.5, 4), a: d(1, 9), b: d(1, 30) / span }) },
  'narrow dip': { formula: 'c - A/((x - m)^2 + g^2)', free: ['g', 'A'], truth: (d, span, gap) => ({ c: d(9, 20), A: d(20, 60) * gap ** 2, m: inside(d, span), g: gap * d(1.5, 3) }) },
  'three peaks': { formula: `${[1, 2, 3].map(bell).join(' + ')} + c`, truth: (d, span) => ({ A1: d(2, 9), m1: span * d(0.3, 0.33), s1: span * d(0.025, 0.045), A2: d(2, 9), m2: span * d(0.4, 0.44), s2: span * d(0.025, 0.045), A3: d(1, 9), m3: span * d(0.52, 0.85), s3: span * d(0.02, 0.04), c: d(1, 9) }) },
};

/** One generated problem: whether its optimum was found, and whether in the natural constants. */
export function attempt(
  { formula, truth, free }: Family,
  seed: number | string,
): { isFound: boolean; isNatural: boolean } {
  const random = new Random('optima', formula, seed);
  const draw: Draw = (low, high) => logUniform(random, low, high);
  const [origin, span] = free ? random.pick(CLOCKS) : [0, draw(1e-3, 1e5)];
  const [count, noise, isEven] = [Math.round(draw(...ROWS)), draw(...NOISE), random.next() < 0.5];
  const x = Float64Array.from({ length: count }, (_, row) => span * (isEven ? row / count : random.next())).sort();
  const constants = truth(draw, span, span / count);
  const form = readFormula(formula, nameVariables(['x'], 'y'));
  const law = withValues(
    form,
    constantNames(form).map((name) => constants[name]),
  );
  const target = { name: 'y', values: valuesOf(law, [x], count).map((value) => value + noise * random.normal()) };
  const reference = fitFromStart(law, normalized(weighRows({ inputs: [{ name: 'x', values: x }], target }, false)));
  const fit = fitEquation({ inputs: [{ name: 'x', values: x.map((value) => value + origin) }], target }, formula);
  const isNear = (name: string): boolean => {
    const [low, high] = fit.intervals[name] ?? [NaN, NaN];
    return Math.abs(fit.constants[name] - constants[name]) < (NEAR * (high - low)) / 4;
  };
  return {
    isFound: fit.mse <= FOUND * errorsOf(valuesOf(reference.expression, [x], count), target.values).mse,
    isNatural: (free ?? Object.keys(constants)).every(isNear) && !(Math.abs(fit.constants.phi) > Math.PI),
  };
}

export const optima: Benchmark = {
  about: 'how often a fit with no start finds the optimum, and gives it in the natural constants',
  async *run(options) {
    for (const [name, family] of Object.entries(FAMILIES).filter(([name]) => isWanted(options, name))) {
      const began = processorSeconds();
      const tries = Array.from({ length: PROBLEMS_PER_SEED * options.seeds }, (_, seed) => attempt(family, seed));
      yield {
        Family: name,
        Problems: tries.length,
        Found: tries.filter(({ isFound }) => isFound).length,
        Natural: tries.filter(({ isFound, isNatural }) => isFound && isNatural).length,
        'Processor seconds each': (processorSeconds() - began) / tries.length,
      };
    }
  },
};
