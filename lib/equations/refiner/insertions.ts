// Moves that put a feature into an equation, chosen by screening many.
import type { Random } from '../../random.js';
import {
  add,
  call,
  constant,
  factorsOf,
  inputsOf,
  isNumber,
  isOperation,
  literal,
  mul,
  nodesOf,
  power,
  shapeOf,
  times,
  usesInput,
  type Expression,
  type Operation,
} from '../syntax/expression.js';
import type { Feature } from './features.js';
import { placesIn, put, varies, type Context, type Move, type Place } from './places.js';
import { screen, Linearization, type Site } from './screening.js';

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

/** The features of one random family. Mixed with plain features, shapes would lose only because they are not fitted yet. */
function someFeatures(at: Linearization, { random, features, donors }: Context): Feature[] {
  if (features.inputs.length === 0) return [];
  const kind = random.next();
  const index = random.int(features.inputs.length);
  if (kind < 0.13) return features.atoms();
  if (kind < 0.3) return features.plain().filter(({ complexity }) => complexity < 4 || random.next() < 0.5);
  if (kind < 0.55) return features.shapesOfInput(index);
  if (kind < 0.58) return features.localShapes(index, at.worstRow());
  if (kind < 0.63) return features.sinusoidsOfInput(index);
  if (kind < 0.75) {
    const sources = [at.fitted.expression, ...random.indices(donors.length, 4).map((i) => donors[i])];
    return features.from(sources.flatMap((source) => partsOf(source, random, 7)));
  }
  const [part] = random.next() < 0.35 ? features.from(partsOf(at.fitted.expression, random, 1)) : [];
  const base = part ?? features.combination() ?? features.inputs[index];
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

/** Tries the best few features of different shapes, since a shape is screened before its constants are fitted. */
function replaceWith(at: Linearization, place: Place, features: Feature[], context: Context, count = 2): Expression[] {
  const withOffset = context.random.next() < 0.6;
  const site = at.replacingAt(place.position, nodesOf(place.node).length, withOffset);
  const shapes = new Set([shapeOf(place.node)]);
  const chosen: Feature[] = [];
  for (const { feature } of screen(site, features, context.pressure)) {
    const shape = shapeOf(feature.expression);
    if (!shapes.has(shape) && context.random.next() < 0.8 && chosen.push(feature) === count) break;
    shapes.add(shape);
  }
  return chosen.map(({ expression, values }) => {
    const [offset, slope] = at.match(place.position, values, withOffset);
    return put(at, place, add(times(slope, expression), ...(withOffset ? [constant(offset)] : [])));
  });
}

/** Replaces by one shape several terms of a sum, or factors of a product, that depend on the same inputs. */
export const mergeParts: Move = (at, context) => {
  const { random, features, rows } = context;
  const [place] = placesIn(
    at,
    random,
    ({ node }) => (node.op === 'add' || node.op === 'mul') && node.args.filter(usesInput).length > 1,
  );
  if (!place) return [];
  const { op, args } = place.node as Operation;
  const inputs = inputsOf(random.pick(args.filter(usesInput)));
  const inside = args.filter((arg) => inputsOf(arg).every((index) => inputs.includes(index)) && random.next() < 0.9);
  if (!inside.some(usesInput)) return [];
  const node = (op === 'add' ? add : mul)(...inside);
  const regrouped = put(
    at,
    place,
    call(op, node, ...args.filter((arg) => !inside.includes(arg)), literal(op === 'add' ? 0 : 1)),
  );
  const from = new Linearization({ ...at.fitted, expression: regrouped }, rows);
  const base = inputs.length > 1 ? features.combination() : undefined;
  const index = features.inputs.findIndex(
    ({ expression }) => expression.op === 'input' && expression.index === inputs[0],
  );
  const shapes = base ? features.shapesOf(base, 30) : index < 0 ? [] : features.shapesOfInput(index);
  return replaceWith(from, { ...place, node, position: place.position + 1 }, shapes, context, 4);
};

export const replacePart: Move = (at, context) =>
  placesIn(at, context.random, (place) => varies(place) && place.depth > 0)
    .slice(0, 1)
    .flatMap((place) => replaceWith(at, place, someFeatures(at, context), context));

/** Puts in a node's place another function of that node, or of something inside it. */
export const reshapePart: Move = (at, context) => {
  const { random, features } = context;
  const [place] = placesIn(at, random, varies);
  if (!place) return [];
  const nodes = nodesOf(place.node);
  const inside = random.pick(
    nodes.flatMap((node, i) => (usesInput(node) && (i === 0 || random.next() < 0.6) ? [i] : [])),
  );
  const base = { expression: nodes[inside], complexity: 0, values: at.values[place.position + inside] };
  return replaceWith(at, place, [...features.functionsOf(base), ...features.shapesOf(base, 24)], context);
};
