// The terms that a rate is first assembled from. The constants inside them are only starts, which shooting then moves.
import { mean, spread } from '../../statistics.js';
import type { Random } from '../../random.js';
import { rangeOf } from '../numerics/rows.js';
import {
  add,
  call,
  constant,
  divide,
  forbiddenFunction,
  input,
  literal,
  mul,
  power,
  subtract,
  times,
  type Expression,
} from '../syntax/expression.js';
import type { FunctionName } from '../syntax/functions.js';
import { simplify } from '../syntax/simplification.js';

/** The work of a regression grows with the square of its terms, so each draws at most so many that are not polynomial. */
const MOST_CURVED_TERMS = 400;
/** With more states, cubic products would outnumber the rows. */
const MOST_STATES_FOR_CUBICS = 6;
/** Where a curve bends, as multiples of its state's typical size. Each draw moves them by up to their ratio. */
const BENDS = { at: [0.1, 0.4, 1.6], ratio: 4 };

const hasOneSign = (values: Float64Array): boolean => values.every((value) => value * values[0] > 0);

function monomials(states: Expression[], degree: number): Expression[] {
  if (degree === 0) return [literal(1)];
  return states.flatMap((state, index) => monomials(states.slice(index), degree - 1).map((rest) => mul(state, rest)));
}

/** Functions of one state: periodic, singular, saturating and exponential. */
function curvesOf(x: Expression, values: Float64Array, random: Random): Expression[] {
  const [low] = rangeOf(values);
  const size = Math.sqrt(mean(Array.from(values, (value) => value ** 2)));
  const jitter = BENDS.ratio ** (random.next() - 0.5);
  const bends = BENDS.at.map((bend) => bend * jitter * size);
  const rate = jitter / spread([...values]);
  return [
    ...(['sin', 'cos', 'abs'] as const).map((name) => call(name, x)),
    ...[1, -1].flatMap((sign) => [call('exp', mul(literal(sign), x)), call('exp', times(sign * rate, x))]),
    call('sin', times(rate, x)),
    call('tanh', times(rate, x)),
    ...(hasOneSign(values) ? [power(x, -1), power(x, -2)] : []),
    ...(low > 0 ? [call('log', x), power(x, 0.5), call('pow', x, constant(1.5 * jitter))] : []),
    ...bends.flatMap((bend) => {
      const [first, second] = [add(x, constant(bend)), add(power(x, 2), constant(bend ** 2))];
      return [
        ...(low > -bend ? [divide(x, first), power(first, -1)] : []),
        divide(power(x, 2), second),
        power(second, -1),
      ];
    }),
  ];
}

/** Every product of the states up to a degree. */
export function polynomialTerms(count: number, most: number): Expression[] {
  const states = Array.from({ length: count }, (_, index) => input(index));
  return Array.from({ length: most + 1 }, (_, degree) => monomials(states, degree))
    .flat()
    .map(simplify);
}

/** Every low power and product of the states, and a share of the other terms. */
export function drawTerms(
  paths: Float64Array[],
  share: number,
  functions: readonly FunctionName[],
  random: Random,
): Expression[] {
  const states = paths.map((_, index) => input(index));
  const waves = states.flatMap((x) => [call('sin', x), call('cos', x)]);
  const factors = [...states, ...states.filter((_, index) => hasOneSign(paths[index])).map((x) => power(x, -1))];
  const curved = [
    ...states.flatMap((x) => [power(x, 4), power(x, 5)]),
    ...states
      .flatMap((x, index) => curvesOf(x, paths[index], random))
      .flatMap((curve) => [curve, ...factors.map((x) => mul(x, curve))]),
    ...monomials(waves, 2),
    ...states.flatMap((x, index) => states.slice(0, index).map((other) => call('sin', subtract(x, other)))),
  ].filter((term) => !forbiddenFunction(term, functions));
  return [
    ...polynomialTerms(states.length, states.length > MOST_STATES_FOR_CUBICS ? 2 : 3),
    ...random.shuffled(curved).slice(0, Math.min(MOST_CURVED_TERMS, share * curved.length)),
  ].map(simplify);
}
