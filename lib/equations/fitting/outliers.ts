// Finds outliers without any model, so that the search does not spend an equation's size on matching them.
import { normalized, rangeOf, selectRows, type Rows } from '../numerics/rows.js';

/** Enough rows to show the local spread, and few enough to be near. */
const NEIGHBOURS = 6;
/** An outlier lies this many times further from its neighbours than they lie from each other. */
const DISTANCE = 6;
/** If a larger share of the rows stands out, that is a feature of the data and none is dropped. */
const MAX_SHARE = 0.01;
/** Bounds the work: only so many inputs are compared. */
const MAX_INPUTS = 8;
/** This quantile of all neighbourhoods' spreads is the least that any counts as, since a few rows can agree by chance. */
const USUAL_QUANTILE = 0.75;

/** An outlier is a row whose target is far from those of all the nearest rows, where these agree. */
export function withoutOutliers(rows: Rows): Rows {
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
  const usual = gaps.map(({ spread }) => spread).sort((a, b) => a - b)[Math.floor(USUAL_QUANTILE * count)];
  const kept = gaps.filter(({ gap, spread }) => gap <= DISTANCE * Math.max(spread, usual)).map(({ row }) => row);
  return usual === 0 || kept.length < (1 - MAX_SHARE) * count ? rows : normalized(selectRows(rows, kept));
}
