// Shortens a front for showing, without losing an entry that stands out.
import { minBy } from '../../statistics.js';

/** Keeps the logarithm of an exact fit's error finite. */
const LEAST_ERROR = 1e-32;

/**
 * The indices to show, with the ends and the pick among them. On logarithmic axes a front is a staircase, and the
 * steps that enclose the least area go first. So a knee, which is a deep step or a long one, is the last to go.
 */
export function thinned(front: { complexity: number; error: number }[], pick: number, most: number): number[] {
  const shown = [...front.keys()];
  const height = (at: number): number => Math.log(front[shown[at]].error + LEAST_ERROR);
  const position = (at: number): number => Math.log(front[shown[at]].complexity);
  const area = (at: number): number => (height(at - 1) - height(at)) * (position(at + 1) - position(at));
  while (shown.length > most) {
    const inner = [...shown.keys()].slice(1, -1).filter((at) => shown[at] !== pick);
    shown.splice(minBy(inner, area), 1);
  }
  return shown;
}
