// How often a walk makes each move. A move is listed as many times as its weight, so one uniform draw picks it.
import { bendPart, crossover, dropPart, factorOut, multiplyOut, swapSymbol, unwrapPart } from './edits.js';
import { addFactor, addTerm, mergeParts, replacePart, reshapePart } from './insertions.js';
import type { Move } from './places.js';
import { rebuildInside, rebuildProduct, rebuildRatio, rebuildTerms } from './rebuilds.js';

const repeated = (...weights: [Move, number][]): Move[] =>
  weights.flatMap(([move, weight]) => Array<Move>(weight).fill(move));

export const MOVES = repeated(
  [addTerm, 18],
  [addFactor, 17],
  [replacePart, 12],
  [mergeParts, 5],
  [reshapePart, 8],
  [rebuildTerms, 2],
  [rebuildInside, 3],
  [rebuildProduct, 3],
  [rebuildRatio, 1],
  [bendPart, 8],
  [dropPart, 8],
  [unwrapPart, 6],
  [swapSymbol, 8],
  [factorOut, 4],
  [multiplyOut, 2],
  [crossover, 4],
);

/** The first moves from a constant. Sparse regression gets furthest where there is nothing to edit. */
export const OPENINGS = repeated([rebuildProduct, 3], [rebuildInside, 3], [rebuildRatio, 1], [rebuildTerms, 1]);

/** A double step makes one of each, and only the result is judged. */
export const FIRST_MOVES = repeated(
  [dropPart, 8],
  [bendPart, 4],
  [addTerm, 1],
  [addFactor, 1],
  [replacePart, 1],
  [swapSymbol, 1],
);
export const SECOND_MOVES = repeated([addTerm, 1], [addFactor, 1]);
