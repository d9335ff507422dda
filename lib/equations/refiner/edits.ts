// Moves that rearrange what an equation already has.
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
  times,
  usesInput,
  type Expression,
} from '../syntax/expression.js';
import type { UnaryName } from '../syntax/functions.js';
import { rangeOf, weightedMean } from '../numerics/rows.js';
import { drawConstant, logUniform } from '../fitting/starts.js';
import { placesIn, put, varies, type Move } from './places.js';
import type { Linearization } from './screening.js';

/** Wraps a node in a function that starts close to the identity, or gives it a scale, an offset or an exponent to fit. */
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

/** Puts in a node's place the constant that best stands for it. */
export function withoutPart(at: Linearization, position: number): Expression {
  return replaceAt(
    at.fitted.expression,
    position,
    constant(weightedMean(at.values[position], at.adjoints[position]) || 0),
  );
}

/** Replaces a node by a line through something inside it. */
export const unwrapPart: Move = (at, { random }) =>
  placesIn(at, random, (place) => varies(place) && isOperation(place.node) && place.node.op !== 'add')
    .slice(0, 1)
    .map((place) => {
      const nodes = nodesOf(place.node);
      const inside = random.pick(nodes.flatMap((node, i) => (i > 0 && usesInput(node) ? [i] : [])).slice(0, 3));
      return unwrapped(at, place.position, place.position + inside);
    });

export function unwrapped(at: Linearization, position: number, inner: number): Expression {
  const { expression } = at.fitted;
  const [offset, slope] = at.match(position, at.values[inner], true);
  return replaceAt(expression, position, add(times(slope, nodesOf(expression)[inner]), constant(offset)));
}

/** Changes one symbol: an input, a function, an exponent or a constant. */
export const swapSymbol: Move = (at, { random, rows }) => {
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
export const factorOut: Move = (at, { random }) =>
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

export const multiplyOut: Move = (at, { random }) =>
  placesIn(at, random, ({ node }) => node.op === 'mul' && node.args.some(({ op }) => op === 'add'))
    .slice(0, 1)
    .map((place) => {
      const factors = factorsOf(place.node);
      const index = random.pick(factors.flatMap(({ op }, i) => (op === 'add' ? [i] : [])));
      return put(at, place, add(...termsOf(factors[index]).map((term) => mul(...factors.with(index, term)))));
    });

/** Joins the terms of two equations, for pruning to choose among. */
export const crossover: Move = (at, { random, donors }) =>
  random.indices(donors.length, 1).map((index) => {
    const terms = random.shuffled(termsOf(donors[index])).slice(0, 1 + random.int(3));
    return add(at.fitted.expression, ...terms.map((term) => times(0, term)));
  });
