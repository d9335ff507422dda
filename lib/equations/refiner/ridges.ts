// A test of symmetry: finds the one product of powers through which the inputs bend a target that is otherwise a power law.
import { Cholesky, dot } from '../numerics/linear-algebra.js';
import { meter } from '../numerics/tape.js';
import type { Site } from './screening.js';

/** Only a rough direction is needed, since it is rounded. */
const POWER_ITERATIONS = 12;
/** With fewer, the curvature would follow the noise. */
const MIN_ROWS_PER_TERM = 2;

/** The least-squares coefficients of these columns, each of which is weighed by the site's direction. */
export function coefficientsOf({ direction, residual }: Site, unweighted: Float64Array[]): number[] {
  const columns = [direction, ...unweighted.map((values) => direction.map((weight, i) => weight * values[i]))];
  const n = direction.length;
  const gram = columns.flatMap((a, i) => columns.map((b, j) => (j <= i ? dot(a, b, n) : 0)));
  return new Cholesky(gram, columns.length).solve(columns.map((column) => dot(column, residual, n)));
}

/**
 * If log y is linear in the logarithms of the inputs but for a function of b·log x, its Hessian is a multiple of bbᵀ.
 * So this fits a quadratic, and gives its leading eigenvector, scaled so that the largest entry is 1.
 */
export function ridgeOf(site: Site, logarithms: Float64Array[]): number[] | undefined {
  const pairs = logarithms.flatMap((_, i) => logarithms.slice(0, i + 1).map((__, j) => [i, j]));
  const [rows, terms] = [site.direction.length, 1 + logarithms.length + pairs.length];
  if (logarithms.length < 2 || rows < MIN_ROWS_PER_TERM * terms) return undefined;
  const centred = logarithms.map((values) => {
    const mean = values.reduce((a, b) => a + b) / rows;
    return values.map((value) => value - mean);
  });
  const products = pairs.map(([i, j]) => centred[i].map((value, row) => value * centred[j][row]));
  const curvatures = coefficientsOf(site, [...centred, ...products]).slice(1 + centred.length);
  meter.work += rows * terms * (10 + 0.5 * terms);
  const hessian = logarithms.map(() => logarithms.map(() => 0));
  pairs.forEach(([i, j], k) => (hessian[i][j] = hessian[j][i] = curvatures[k] * (i === j ? 2 : 1)));
  const largest = (vector: number[]): number => vector.reduce((a, b) => (Math.abs(b) > Math.abs(a) ? b : a));
  let ridge = hessian.map(largest);
  for (let step = 0; step < POWER_ITERATIONS; step++) {
    const next = hessian.map((row) => row.reduce((sum, entry, j) => sum + entry * ridge[j], 0));
    ridge = next.map((entry) => entry / largest(next));
  }
  return ridge.every(Number.isFinite) ? ridge : undefined;
}
