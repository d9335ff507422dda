// What every move works with: its context, and the places in an equation that it can change.
import type { Random } from '../../random.js';
import { isOperation, replaceAt, usesInput, type Expression, type Operation } from '../syntax/expression.js';
import type { Rows } from '../numerics/rows.js';
import type { Features } from './features.js';
import type { Linearization } from './screening.js';

/** Nodes below this depth are all as likely to be chosen, so that the deepest still get their turn. */
const MAX_WEIGHTED_DEPTH = 4;

export interface Context {
  rows: Rows;
  random: Random;
  features: Features;
  /** Other good equations, to take parts from. */
  donors: Expression[];
  /** The parsimony pressure: the share of the error that a unit of complexity must remove. */
  pressure: number;
}

/**
 * A mutation, which gives a few unfitted candidates. The odds and counts inside a move only set how often it tries each
 * variant. They decide nothing about which equation wins, which is left to `Cost`.
 */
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
  return random.shuffledByRarity(places.filter(test), ({ depth }) => 0.5 + Math.min(depth, MAX_WEIGHTED_DEPTH));
}

export const varies = ({ node }: Place): boolean => usesInput(node);
export const put = (at: Linearization, { position }: Place, node: Expression): Expression =>
  replaceAt(at.fitted.expression, position, node);
