// Finds the rows that lie nearest to a row, with each input scaled to its range.
import { rangeOf, type Rows } from '../numerics/rows.js';

/** Enough rows to show the local spread, and few enough to be near. */
const NEIGHBOURS = 6;

/** Gives a row's nearest rows, nearest first, among the first `among`. */
export function neighboursIn({ inputs, count }: Rows, among: number = count): (row: number) => number[] {
  const scaled = inputs.map((values) => {
    const [low, high] = rangeOf(values);
    return values.map((value) => (value - low) / (high - low || 1));
  });
  const distances = new Float64Array(among);
  return (row) => {
    distances.fill(0);
    for (const values of scaled) for (let i = 0; i < among; i++) distances[i] += (values[i] - values[row]) ** 2;
    const nearest: number[] = [];
    let reach = Infinity;
    for (let i = 0; i < among; i++) {
      if (distances[i] >= reach || i === row) continue;
      nearest.push(i);
      nearest.sort((a, b) => distances[a] - distances[b]).splice(NEIGHBOURS);
      if (nearest.length === NEIGHBOURS) reach = distances[nearest[NEIGHBOURS - 1]];
    }
    return nearest;
  };
}
