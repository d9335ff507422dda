export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function mean(values: readonly number[]): number {
  return sum(values) / values.length;
}

/** The standard deviation of the values themselves. Exactly 0 when they are equal, however their mean rounds. */
export function spread(values: readonly number[]): number {
  if (values.every((value) => value === values[0])) return 0;
  const centre = mean(values);
  return Math.sqrt(mean(values.map((value) => (value - centre) ** 2)));
}

/**
 * A 95% interval for the mean of paired differences, or null for fewer than two groups. The differences in one group,
 * such as repeats of a prompt, are not independent. As in Bonett and Price's interval for paired proportions, one
 * made-up gain and one loss join the variance, so that a few equal differences do not look like certainty. They are as
 * large as the largest difference, or as `possible` if that is larger. If both are 0, nothing gives the interval a
 * width, and it is null.
 */
export function pairedInterval(groups: number[][], possible = 0): [number, number] | null {
  if (groups.length < 2) return null;
  const differences = groups.flat();
  const size = differences.length / groups.length;
  const largest = differences.reduce((most, difference) => Math.max(most, Math.abs(difference)), possible);
  if (largest === 0) return null;
  const padded = [
    ...groups.map((group) => [sum(group), group.length]),
    [largest * size, size],
    [-largest * size, size],
  ];
  const count = differences.length + 2 * size;
  const centre = sum(differences) / count;
  const error = Math.sqrt(sum(padded.map(([total, items]) => (total - items * centre) ** 2))) / count;
  const half = studentQuantile(groups.length + 1) * error;
  // No mean lies past what a difference can be.
  const bound = possible > 0 ? largest : Infinity;
  return [Math.max(-bound, centre - half), Math.min(bound, centre + half)];
}

/** The 97.5% quantile of Student's t. From three degrees of freedom it is the Cornish-Fisher series, which is within 0.03%. */
export function studentQuantile(freedom: number): number {
  if (freedom < 3) return freedom < 2 ? Math.tan(0.475 * Math.PI) : 0.95 * Math.sqrt(2 / (1 - 0.95 ** 2));
  return [1.959964, 2.372271, 2.822499, 2.55585, 1.589534, 0.732898].reduceRight((rest, term) => term + rest / freedom);
}

/** The commonest item, where each occurrence counts for its weight. */
export function commonest<T>(items: T[], weight: (item: T, index: number) => number = () => 1): T {
  const totals = new Map<T, number>();
  items.forEach((item, index) => totals.set(item, (totals.get(item) ?? 0) + weight(item, index)));
  return [...totals].sort((a, b) => b[1] - a[1])[0]?.[0];
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** The first of the items with the least value. There must be one, and a NaN never displaces another value. */
export function minBy<T>(items: readonly T[], valueOf: (item: T) => number): T {
  return items.reduce((best, item) => (valueOf(item) < valueOf(best) ? item : best));
}
