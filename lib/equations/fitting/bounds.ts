import { Cholesky, zeros } from '../numerics/linear-algebra.js';

/** The least and greatest value of each constant, by slot. */
export type Bounds = [low: number, high: number][];

export function clamped(values: number[], bounds?: Bounds): number[] {
  return bounds ? values.map((value, slot) => Math.min(Math.max(value, bounds[slot][0]), bounds[slot][1])) : values;
}

export function isWithin(values: number[], bounds?: Bounds): boolean {
  return clamped(values, bounds).every((value, slot) => value === values[slot]);
}

/** Whether a constant lies on a bound, and a move in this direction would take it past. */
export function isBlocked(value: number, direction: number, [low, high]: Bounds[number]): boolean {
  return (value <= low && direction <= 0) || (value >= high && direction >= 0);
}

/** Solves normal equations, given by their lower triangle, with each unknown in its room. One that leaves it is fixed at its edge. */
export function boundedStep(gram: number[], gradient: number[], room: Bounds): number[] {
  const size = gradient.length;
  const [fixed, held] = [zeros(size), zeros(size)];
  for (;;) {
    const rest = gradient.map((slope, i) =>
      fixed.reduce((left, step, j) => left - step * gram[Math.max(i, j) * size + Math.min(i, j)], slope),
    );
    const steps = new Cholesky(gram, size, held).solve(rest).map((step, i) => step + fixed[i]);
    const within = clamped(steps, room);
    const excess = steps.map((step, i) => Math.abs(step - within[i]) * Math.sqrt(gram[i * size + i]) || 0);
    const worst = excess.indexOf(Math.max(...excess));
    if (excess[worst] === 0) return within;
    [fixed[worst], held[worst]] = [within[worst], Infinity];
  }
}
