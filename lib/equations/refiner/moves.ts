// The changes that the refiner makes to an equation. Each gives a few unfitted candidates.
import type { Random } from '../../random.js';
import {
  add,
  call,
  constant,
  factorsOf,
  isNumber,
  isOperation,
  literal,
  mul,
  nodesOf,
  power,
  replaceAt,
  shapeOf,
  termsOf,
  usesInput,
  type Expression,
  type Operation,
} from '../expression.js';
import type { UnaryName } from '../functions.js';
import { rangeOf, weightedMean, type Rows } from '../rows.js';
import { drawConstant, logUniform } from '../starts.js';
import type { Feature, Features } from './features.js';
import { extended, screen, type Linearization, type Site } from './screening.js';

export interface Context {
  rows: Rows;
  random: Random;
  features: Features;
  /** Other good equations, to take parts from. */
  donors: Expression[];
  pressure: number;
}

export type Move = (at: Linearization, context: Context) => Expression[];

interface Place {
  node: Expression;
  position: number;
  parent?: Operation;
  depth: number;
}

/** The nodes that pass a test, of which the shallow are likelier to come first. */
function placesIn({ fitted }: Linearization, random: Random, test: (place: Place) => boolean): Place[] {
  const places: Place[] = [];
  const visit = (node: Expression, depth: number, parent?: Operation): void => {
    places.push({ node, position: places.length, parent, depth });
    if (isOperation(node)) for (const arg of node.args) visit(arg, depth + 1, node);
  };
  visit(fitted.expression, 0);
  return places
    .filter(test)
    .map((place) => ({ place, rank: -Math.log(1 - random.next()) * (0.5 + Math.min(place.depth, 4)) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ place }) => place);
}

const varies = ({ node }: Place): boolean => usesInput(node);
const put = (at: Linearization, { position }: Place, node: Expression): Expression =>
  replaceAt(at.fitted.expression, position, node);
const times = (by: number, node: Expression): Expression => mul(constant(by), node);
const asFeature = (at: Linearization, { node, position }: Place): Feature => ({
  expression: node,
  complexity: 0,
  values: at.values[position],
});

/** Subexpressions, and products with one factor left out. */
function partsOf(expression: Expression, random: Random, count: number): Expression[] {
  const nodes = nodesOf(expression).filter(isOperation);
  return random.indices(nodes.length, count).map((index) => {
    const factors = factorsOf(nodes[index]).filter((factor) => !isNumber(factor));
    return mul(
      ...(factors.length > 1 && random.next() < 0.4 ? factors.toSpliced(random.int(factors.length), 1) : factors),
    );
  });
}

/** One family at a time, since shapes with unfitted constants would lose to plain features that they can beat. */
function someFeatures(at: Linearization, { random, features, donors }: Context): Feature[] {
  if (features.inputs.length === 0) return [];
  const kind = random.next();
  const index = random.int(features.inputs.length);
  if (kind < 0.15) return features.atoms();
  if (kind < 0.37) return features.plain().filter(({ complexity }) => complexity < 4 || random.next() < 0.5);
  if (kind < 0.67) return features.shapesOfInput(index);
  if (kind < 0.72) return features.wavesOfInput(index);
  if (kind < 0.85) {
    const sources = [at.fitted.expression, ...random.indices(donors.length, 4).map((i) => donors[i])];
    return features.from(sources.flatMap((source) => partsOf(source, random, 7)));
  }
  const [part] = random.next() < 0.5 ? features.from(partsOf(at.fitted.expression, random, 1)) : [];
  const base =
    part ??
    random.pick(features.plain().filter(({ expression, complexity }) => expression.op === 'mul' && complexity < 6)) ??
    features.inputs[index];
  return [...features.functionsOf(base), ...features.shapesOf(base, 24)];
}

/** The best feature, or now and then a runner-up, so that a walk does not retrace its steps. */
function choose(
  site: Site,
  features: Feature[],
  { random, pressure }: Context,
): { feature: Feature; cost: number } | undefined {
  const screened = screen(site, features, pressure);
  return screened[random.next() < 0.7 ? 0 : random.int(Math.min(screened.length, 5))];
}

/** Screens a few places, and keeps the one that promises most. */
function bestInsertion(
  places: Place[],
  siteAt: (place: Place) => Site,
  features: Feature[],
  context: Context,
): [Place, Expression][] {
  return places
    .slice(0, 1 + context.random.int(4))
    .flatMap((place) => {
      const best = choose(siteAt(place), features, context);
      return best ? [{ place, ...best }] : [];
    })
    .sort((a, b) => a.cost - b.cost)
    .slice(0, 1)
    .map(({ place, feature }) => [place, feature.expression]);
}

export const addTerm: Move = (at, context) => {
  const places = placesIn(
    at,
    context.random,
    ({ node, parent }) => parent?.op !== 'add' && (node.op !== 'literal' || !parent),
  );
  const offset = context.random.next() < 0.5 ? [constant(0)] : [];
  const siteAt = ({ position }: Place): Site => at.addingAt(position, offset.length > 0);
  return bestInsertion(places, siteAt, someFeatures(at, context), context).map(([place, feature]) =>
    put(at, place, add(place.node, times(0, feature), ...offset)),
  );
};

export const addFactor: Move = (at, context) => {
  const { random } = context;
  const places = placesIn(
    at,
    random,
    ({ node, parent }) => parent?.op !== 'mul' && (node.op !== 'literal' || parent?.op === 'add'),
  );
  return bestInsertion(places, ({ position }) => at.scalingAt(position), someFeatures(at, context), context).flatMap(
    ([place, feature]) => {
      // To first order these are all the same change.
      const line = add(constant(1), times(0, feature));
      const growth = feature.op === 'log' ? call('pow', feature.args[0], constant(0)) : call('exp', times(0, feature));
      const curved = random.pick([
        growth,
        growth,
        power(line, -1),
        power(line, -1),
        power(line, random.pick([0.5, -0.5, -2])),
      ]);
      const factors = random.next() < 0.3 ? [line, curved, times(1, feature)] : [line, curved];
      return factors.map((factor) => put(at, place, mul(factor, place.node)));
    },
  );
};

function replaceWith(at: Linearization, place: Place, features: Feature[], context: Context): Expression[] {
  const withOffset = context.random.next() < 0.6;
  const site = at.replacingAt(place.position, nodesOf(place.node).length, withOffset);
  const shape = shapeOf(place.node);
  const best = choose(
    site,
    features.filter(({ expression }) => expression.op !== place.node.op || shapeOf(expression) !== shape),
    context,
  );
  if (!best) return [];
  const [offset, slope] = at.match(place.position, best.feature.values, withOffset);
  return [put(at, place, add(times(slope, best.feature.expression), ...(withOffset ? [constant(offset)] : [])))];
}

const replacePart: Move = (at, context) =>
  placesIn(at, context.random, (place) => varies(place) && place.depth > 0)
    .slice(0, 1)
    .flatMap((place) => replaceWith(at, place, someFeatures(at, context), context));

/** Puts in a node's place another function of that node, or of something inside it. */
const reshapePart: Move = (at, context) => {
  const { random, features } = context;
  const [place] = placesIn(at, random, varies);
  if (!place) return [];
  const nodes = nodesOf(place.node);
  const inside = random.pick(
    nodes.flatMap((node, i) => (usesInput(node) && (i === 0 || random.next() < 0.6) ? [i] : [])),
  );
  const base = asFeature(at, { ...place, node: nodes[inside], position: place.position + inside });
  return replaceWith(at, place, [...features.functionsOf(base), ...features.shapesOf(base, 24)], context);
};

/** Adds several plain terms at once. Once the right ones are among them, pruning removes the others. */
export const addManyTerms: Move = (at, context) => {
  let site = at.addingAt(0, true);
  const terms = [at.fitted.expression, constant(0)];
  for (let left = Math.min(2 + context.random.int(7), context.rows.count / 4); left > 0; left--) {
    const feature = choose(site, context.features.plain(), context)?.feature;
    if (!feature) break;
    terms.push(times(0, feature.expression));
    site = extended(
      site,
      site.direction.map((weight, i) => weight * feature.values[i]),
    );
  }
  return [add(...terms)];
};

/** Bends a node by a function that starts out close to the identity, or frees a number that it implies. */
export const bendPart: Move = (at, { random }) =>
  placesIn(at, random, (place) => varies(place) && place.parent?.op !== 'abs')
    .slice(0, 1)
    .map((place) => {
      const { node, position } = place;
      const [low, high] = rangeOf(at.values[position]);
      const rate = logUniform(random, 0.2, 1.5) / Math.max(-low, high);
      const small = times(rate, node);
      const bends = [
        ...(['sin', 'tanh', random.pick<UnaryName>(['arctan', 'sinh', 'tan', 'arcsin'])] as const).map((name) =>
          times(1 / rate, call(name, small)),
        ),
        add(times(1 / rate, call('exp', small)), constant(-1 / rate)),
        times(1 / rate, call('log', add(literal(1), small))),
        mul(node, power(add(constant(1), times(0, node)), -1)),
        add(times(1, node), constant(0)),
        ...(low >= 0 ? [1, 1, 1].map((exponent) => times(1, call('pow', node, constant(exponent)))) : []),
      ];
      return put(at, place, random.pick(bends));
    });

export const dropPart: Move = (at, { random }) =>
  placesIn(at, random, (place) => varies(place) && place.depth > 0)
    .slice(0, 1)
    .map((place) => withoutPart(at, place.position));

export function withoutPart(at: Linearization, position: number): Expression {
  return replaceAt(
    at.fitted.expression,
    position,
    constant(weightedMean(at.values[position], at.adjoints[position]) || 0),
  );
}

/** Replaces a node by a line through something inside it. */
const unwrapPart: Move = (at, { random }) =>
  placesIn(at, random, (place) => varies(place) && isOperation(place.node) && place.node.op !== 'add')
    .slice(0, 1)
    .map((place) => {
      const nodes = nodesOf(place.node);
      const inside = random.pick(nodes.flatMap((node, i) => (i > 0 && usesInput(node) ? [i] : [])).slice(0, 3));
      const [offset, slope] = at.match(place.position, at.values[place.position + inside], true);
      return put(at, place, add(times(slope, nodes[inside]), constant(offset)));
    });

/** Changes one symbol: an input, a function, an exponent or a constant. */
const swapSymbol: Move = (at, { random, rows }) => {
  const [place] = random.shuffled(
    placesIn(at, random, ({ node }) => node.op !== 'add' && node.op !== 'mul' && node.op !== 'where'),
  );
  const { node, parent } = place;
  if (node.op === 'input') return [put(at, place, { op: 'input', index: random.int(rows.inputs.length) })];
  if (isNumber(node) && parent?.op === 'pow')
    return [node.value + random.pick([-2, -1, 1, 2])].map((value) => put(at, place, literal(value)));
  if (node.op === 'literal') return [put(at, place, constant(node.value))];
  if (node.op === 'constant') return [put(at, place, constant(drawConstant(at.fitted.expression, node, rows, random)))];
  const [argument, exponent] = node.args;
  if (node.op === 'pow' && isNumber(exponent)) {
    const isSigned = at.values[place.position + 1].some((value) => value < 0) && exponent.value % 2 === 0;
    return [put(at, place, call('pow', isSigned ? call('abs', argument) : argument, constant(exponent.value)))];
  }
  return [
    put(
      at,
      place,
      random.next() < 0.2
        ? power(argument, 2)
        : call(random.pick(['sin', 'cos', 'tanh', 'exp', 'log', 'abs']), argument),
    ),
  ];
};

/** Takes a factor of one term out of two, or out of the whole sum. */
const factorOut: Move = (at, { random }) =>
  placesIn(at, random, ({ node }) => node.op === 'add' && node.args.filter(usesInput).length > 1)
    .slice(0, 1)
    .map((place) => {
      const terms = random.shuffled(termsOf(place.node));
      const factor = random.pick(factorsOf(terms.find(usesInput)!).filter(usesInput));
      const indexIn = (term: Expression): number =>
        factorsOf(term).findIndex((other) => shapeOf(other) === shapeOf(factor));
      const sharing = terms.filter((term) => indexIn(term) >= 0);
      const inside =
        sharing.length > 1 ? sharing : terms.filter((term, i) => indexIn(term) >= 0 || i < 2 || random.next() < 0.5);
      const rests = inside.map((term) =>
        indexIn(term) < 0 ? term : mul(...factorsOf(term).toSpliced(indexIn(term), 1)),
      );
      return put(at, place, add(mul(add(...rests), factor), ...terms.filter((term) => !inside.includes(term))));
    });

const multiplyOut: Move = (at, { random }) =>
  placesIn(at, random, ({ node }) => node.op === 'mul' && node.args.some(({ op }) => op === 'add'))
    .slice(0, 1)
    .map((place) => {
      const factors = factorsOf(place.node);
      const index = random.pick(factors.flatMap(({ op }, i) => (op === 'add' ? [i] : [])));
      return put(at, place, add(...termsOf(factors[index]).map((term) => mul(...factors.with(index, term)))));
    });

/** Joins the terms of two equations, for pruning to choose among. */
const cross: Move = (at, { random, donors }) =>
  random.indices(donors.length, 1).map((index) => {
    const terms = random.shuffled(termsOf(donors[index])).slice(0, 1 + random.int(3));
    return add(at.fitted.expression, ...terms.map((term) => times(0, term)));
  });

const WEIGHTS: [Move, number][] = [
  [addTerm, 18],
  [addFactor, 20],
  [replacePart, 16],
  [reshapePart, 10],
  [addManyTerms, 2],
  [bendPart, 8],
  [dropPart, 6],
  [unwrapPart, 4],
  [swapSymbol, 8],
  [factorOut, 4],
  [multiplyOut, 2],
  [cross, 2],
];

/** Each move as often as its weight. */
export const MOVES: Move[] = WEIGHTS.flatMap(([move, weight]) => Array<Move>(weight).fill(move));
