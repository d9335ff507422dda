// Moves that replace a large part of an equation by a sum found by sparse regression.
import {
  add,
  call,
  constant,
  divide,
  factorsOf,
  inputsOf,
  literal,
  mul,
  negate,
  nodesOf,
  power,
  termsOf,
  times,
  usesInput,
  type Expression,
} from '../syntax/expression.js';
import { rangeOf } from '../numerics/rows.js';
import { eitherSign } from '../fitting/starts.js';
import { simplify } from '../syntax/simplification.js';
import { meter } from '../numerics/tape.js';
import type { Feature } from './features.js';
import { placesIn, put, type Context, type Move, type Place } from './places.js';
import { coefficientsOf, ridgeOf } from './ridges.js';
import { including, screen, type Linearization, type Site } from './screening.js';
import { bestSubset } from './subsets.js';

/** As in a generalised linear model: the function around a sum, its inverse, and its slope where its value is `u`. */
interface Link {
  wrap(sum: Expression): Expression;
  inverse(u: number): number;
  slope(u: number): number;
}

const RECIPROCAL: Link = { wrap: (sum) => power(sum, -1), inverse: (u) => 1 / u, slope: (u) => -u * u };
const IDENTITY: Link = { wrap: (sum) => sum, inverse: (u) => u, slope: () => 1 };
const EXPONENTIAL: Link = { wrap: (sum) => call('exp', sum), inverse: Math.log, slope: (u) => u };
const LINKS: Link[] = [
  RECIPROCAL,
  RECIPROCAL,
  IDENTITY,
  EXPONENTIAL,
  { wrap: (sum) => power(sum, 0.5), inverse: (u) => (u > 0 ? u * u : NaN), slope: (u) => 0.5 / u },
  { wrap: (sum) => power(sum, -0.5), inverse: (u) => (u > 0 ? u ** -2 : NaN), slope: (u) => -0.5 * u ** 3 },
];

/** With fewer, a regression would interpolate the rows. */
const MIN_ROWS_PER_TERM = 3;

/** Bounds the work on a wide table: a product of powers is sought among so many inputs. */
const MAX_POWERS = 9;

const termLimit = (wanted: number, { rows }: Context): number => Math.min(wanted, rows.count / MIN_ROWS_PER_TERM);

/** A random choice that favours the simple. */
function shortlist(features: Feature[], count: number, { random }: Context): Feature[] {
  return features
    .map((feature) => ({ feature, rank: feature.complexity + 5 * random.next() }))
    .sort((a, b) => a.rank - b.rank)
    .slice(0, count)
    .map(({ feature }) => feature);
}

/** Drops the terms in one input, or some at random, and finds the sum that best stands in for them. */
export const rebuildTerms: Move = (at, context) => {
  const { random, features, rows, pressure } = context;
  const root = at.fitted.expression;
  const index = random.int(rows.inputs.length);
  const share = random.pick([0, 0, 0.5, 1]);
  const usesOthers = (term: Expression): boolean => inputsOf(term).some((other) => other !== index);
  let next = Number(root.op === 'add');
  const terms = termsOf(root).map((term) => {
    const size = nodesOf(term).length;
    return { term, size, position: (next += size) - size, drop: !usesOthers(term) || random.next() < share };
  });
  const site = at.withoutTerms(terms.filter(({ drop }) => drop));
  const most = termLimit(2 + random.int(7), context);
  const chosen = bestSubset(
    site,
    shortlist(features.plain(), 170, context),
    most,
    Math.max(pressure, random.pick([0, 0.05, 0.15])),
    random,
  );
  const kept = terms.filter(({ drop }) => !drop).map(({ term }) => term);
  return [add(...kept, ...chosen.map(({ expression }) => times(0, expression)), constant(0))];
};

/** A node seen as `outside` × link(sum). Dividing by `outside` and inverting the link leaves `site`, a linear problem. */
interface Unwrapped {
  place: Place;
  outside: Expression;
  site: Site;
}

function unwrap(
  at: Linearization,
  link: Link,
  { random, features }: Context,
  factorFor: (own: Expression[]) => Expression[],
): Unwrapped {
  const places = placesIn(at, random, ({ depth, node }) => depth === 0 || (depth < 3 && usesInput(node)));
  const place = random.next() < 0.6 ? places.find(({ depth }) => depth === 0)! : places[0];
  // Keeps some factors at random, or all but those in one input alone.
  const index = random.next() < 0.5 ? random.pick(inputsOf(place.node)) : undefined;
  const keeps = (factor: Expression): boolean =>
    index === undefined ? random.next() < 0.5 : inputsOf(factor).some((other) => other !== index);
  const own = factorsOf(place.node).filter((factor) => usesInput(factor) && keeps(factor));
  const [factor] = features.from([mul(...factorFor(own))]);
  const wanted = at.wantedAt(place.position).map((value, i) => value / (factor?.values[i] ?? 1));
  const sign = Math.sign(wanted.reduce((sum, value) => sum + (Math.sign(value) || 0), 0.5));
  const direction = wanted.map(
    (value, i) => sign * at.adjoints[place.position][i] * (factor?.values[i] ?? 1) * link.slope(sign * value),
  );
  const residual = wanted.map((value, i) => direction[i] * link.inverse(sign * value));
  residual.forEach((value, i) => Number.isFinite(value) || (direction[i] = residual[i] = 0));
  return {
    place,
    outside: mul(literal(sign), factor?.expression ?? literal(1)),
    site: { direction, basis: [], residual },
  };
}

const columnOf = ({ direction }: Site, { values }: Feature): Float64Array =>
  direction.map((weight, i) => weight * values[i]);

/** The constant term, then each feature's coefficient. */
function regress(site: Site, features: Feature[]): number[] {
  return coefficientsOf(
    site,
    features.map(({ values }) => values),
  );
}

/** Monomials, plain features, or monomials with and without one function of an input. */
function termsToTry(context: Context): Feature[] {
  const { random, features } = context;
  const kind = random.next();
  if (kind < 0.65) return shortlist(kind < 0.35 ? features.monomials() : features.plain(), 90, context);
  const monomials = shortlist(features.monomials(), 45, context);
  const atom = random.pick(
    features.atoms().filter(({ expression }) => ['sin', 'cos', 'exp', 'log'].includes(expression.op)),
  );
  return atom
    ? [atom, ...monomials, ...features.from(monomials.map(({ expression }) => mul(expression, atom.expression)))]
    : monomials;
}

/** Replaces a node u by N/(1 + D), which is linear in both sums when written as u = N − u·D. */
export const rebuildRatio: Move = (at, context) => {
  const { random, features, pressure } = context;
  const { place, outside, site } = unwrap(at, IDENTITY, context, (own) => (random.next() < 0.3 ? own : []));
  const above = shortlist(features.monomials(), 40, context);
  const below = shortlist(features.monomials(), 80, context).map((feature) => ({
    ...feature,
    values: feature.values.map((value, i) => (-value * site.residual[i]) / site.direction[i] || 0),
  }));
  const chosen = bestSubset(
    including(site, [site.direction]),
    [...above, ...below],
    termLimit(2 + random.int(4), context),
    pressure,
    random,
  );
  const [offset, ...slopes] = regress(site, chosen);
  const termsAmong = (side: Feature[]): Expression[] =>
    chosen.flatMap((feature, k) => (side.includes(feature) ? [times(slopes[k], feature.expression)] : []));
  return [
    put(
      at,
      place,
      mul(outside, divide(add(...termsAmong(above), constant(offset)), add(literal(1), ...termsAmong(below)))),
    ),
  ];
};

/** Replaces a node by a factor times a function of a sum, such as x/(a + b·y) or x·exp(a·y + b·z). */
export const rebuildInside: Move = (at, context) => {
  const { random, features, pressure } = context;
  if (features.inputs.length === 0) return [];
  const link = random.pick(LINKS);
  const simple = (): Expression[] => shortlist(features.monomials(), 1, context).map(({ expression }) => expression);
  const { place, outside, site } = unwrap(at, link, context, (own) =>
    random.pick([() => [], () => own, simple, simple])(),
  );
  const candidates = termsToTry(context);
  const chosen = bestSubset(
    including(site, [site.direction]),
    candidates,
    termLimit(1 + random.int(5), context),
    pressure,
    random,
  );
  const [offset, ...slopes] = regress(site, chosen);
  const sum = add(...chosen.map(({ expression }, k) => times(slopes[k], expression)), constant(offset));
  return [put(at, place, mul(outside, link.wrap(sum)))];
};

/** For the features that keep one sign: each made positive, with the values of its logarithm. */
function logarithmsOf(features: Feature[]): Feature[] {
  return features.flatMap(({ expression, complexity, values }) => {
    const [low, high] = rangeOf(values);
    if (!(low * high > 0)) return [];
    meter.work += 15 * values.length;
    return [
      {
        expression: low > 0 ? expression : negate(expression),
        complexity,
        values: values.map((value) => Math.log(Math.abs(value))),
      },
    ];
  });
}

/** The product of whole powers of the inputs along which a site bends most. `inputs` hold their logarithms. */
function bendingProduct(site: Site, inputs: Feature[], { random, features }: Context): Feature | undefined {
  const ridge = ridgeOf(
    site,
    inputs.map(({ values }) => values),
  );
  if (!ridge) return undefined;
  // The test gives the ratios of the exponents, so the largest is a guess.
  const largest = random.pick([1, 1, 1, 2]) * eitherSign(random);
  const powers = inputs.map(({ expression }, k) => power(expression, Math.round(largest * ridge[k])));
  return features.from([simplify(mul(...powers))])[0];
}

/** Replaces a node by a product of powers of the inputs and of a few features, which is a sum in logarithms. */
export const rebuildProduct: Move = (at, context) => {
  const { random, features, rows, pressure } = context;
  if (features.inputs.length === 0) return [];
  const { place, outside, site } = unwrap(at, EXPONENTIAL, context, (own) => (random.next() < 0.5 ? own : []));
  const inputs = logarithmsOf(random.shuffled(features.inputs).slice(0, Math.min(MAX_POWERS, rows.count / 4)));
  const kind = random.next();
  const base = kind < 0.6 ? (kind < 0.3 && bendingProduct(site, inputs, context)) || features.combination() : undefined;
  const shapes = base
    ? [...features.functionsOf(base), ...features.shapesOf(base, 40)]
    : shortlist(features.shapesOfInput(random.int(features.inputs.length)), 60, context);
  const candidates = logarithmsOf([
    ...shapes,
    ...(random.next() < 0.5 ? shortlist(features.plain(), 60, context) : []),
  ]);
  const rest = including(site, [site.direction, ...inputs.map((feature) => columnOf(site, feature))]);
  const alone = screen(rest, candidates, pressure)
    .slice(0, 5)
    .map(({ feature }) => [feature]);
  const choices = [
    ...random.shuffled(alone).slice(0, 2),
    bestSubset(rest, candidates, 1 + random.int(3), pressure, random),
  ];
  return choices.map((chosen) => {
    const [offset, ...exponents] = regress(site, [...inputs, ...chosen]);
    const powers = [...inputs, ...chosen].map(({ expression }, k) => call('pow', expression, constant(exponents[k])));
    return put(at, place, mul(constant(Math.exp(offset)), outside, ...powers));
  });
};
