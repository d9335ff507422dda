import { median } from '../statistics.js';

/** Over the median input's mean square. An input that no anchor excites may still be used elsewhere. */
const LEAST_ACTIVITY = 0.3;

/** A scale for each input of a matrix, by which a fit prefers those that the anchors leave quiet. */
export function quietness(anchors: Float32Array[], width: number): number[] {
  const squares = new Array<number>(width).fill(0);
  for (const inputs of anchors) for (let at = 0; at < width; at++) squares[at] += inputs[at] ** 2;
  const floor = LEAST_ACTIVITY * median(squares) || 1;
  return squares.map((square) => 1 / Math.sqrt(1 + square / floor));
}
