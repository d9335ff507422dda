// What every move works with: its context, and the places in an equation that it can change.
import type { Random } from '../../random.js';
import {
  constant,
  isOperation,
  mul,
  replaceAt,
  usesInput,
  type Expression,
  type Operation,
} from '../syntax/expression.js';
import type { Rows } from '../numerics/rows.js';
import type { Features } from './features.js';
import type { Linearization } from './screening.js';

export interface Context {
  rows: Rows;
  random: Random;
  features: Features;
  /** Other good equations, to take parts from. */
  donors: Expression[];
  pressure: number;
}

/** Gives a few unfitted candidates. */
export type Move = (at: Linearization, context: Context) => Expression[];

export interface Place {
  node: Expression;
  position: number;
  parent?: Operation;
  depth: number;
}

/** The nodes that pass a test, of which the shallow are likelier to come first. */
export function placesIn({ fitted }: Linearization, random: Random, test: (place: Place) => boolean): Place[] {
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

export const varies = ({ node }: Place): boolean => usesInput(node);
export const put = (at: Linearization, { position }: Place, node: Expression): Expression =>
  replaceAt(at.fitted.expression, position, node);
export const times = (by: number, node: Expression): Expression => mul(constant(by), node);
