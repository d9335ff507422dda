// Finds stray rows without any model, so that the search does not spend an equation's size on matching them.
import { normalized, rangeOf, selectRows, type Rows } from '../numerics/rows.js';

const NEIGHBOURS = 6;
/** A stray lies this many times further from its neighbours than they lie from each other. */
const DISTANCE = 6;
const MAX_SHARE = 0.01;
/** Bounds the work: only so many inputs are compared. */
const MAX_INPUTS = 8;

/** A stray is a row whose target is far from those of all the nearest rows, where these agree. */
export function withoutStrays(rows: Rows): Rows {
  const { count, inputs, target, weights } = rows;
  if (count * MAX_SHARE < 1 || inputs.length > MAX_INPUTS) return rows;
  const scaled = inputs.map((values) => {
    const [low, high] = rangeOf(values);
    return values.map((value) => (value - low) / (high - low || 1));
  });
  const distances = new Float64Array(count);
  const gaps = Array.from(target, (y, row) => {
    distances.fill(0)[row] = Infinity;
    for (const values of scaled) for (let i = 0; i < count; i++) distances[i] += (values[i] - values[row]) ** 2;
    const nearest: number[] = [];
    let reach = Infinity;
    for (let i = 0; i < count; i++) {
      if (distances[i] >= reach) continue;
      nearest.push(i);
      nearest.sort((a, b) => distances[a] - distances[b]).splice(NEIGHBOURS);
      if (nearest.length === NEIGHBOURS) reach = distances[nearest[NEIGHBOURS - 1]];
    }
    const [low, high] = rangeOf(Float64Array.from(nearest, (i) => target[i]));
    const weight = Math.min(weights[row], weights[nearest[0]]);
    return { row, gap: weight * Math.max(low - y, y - high), spread: weight * (high - low) };
  });
  const usual = gaps.map(({ spread }) => spread).sort((a, b) => a - b)[Math.floor(0.75 * count)];
  const kept = gaps.filter(({ gap, spread }) => gap <= DISTANCE * Math.max(spread, usual)).map(({ row }) => row);
  // Any more would be a feature of the data.
  return usual === 0 || kept.length < (1 - MAX_SHARE) * count ? rows : normalized(selectRows(rows, kept));
}
