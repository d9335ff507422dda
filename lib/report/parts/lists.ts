// Keeps a page small, however long the run was.

/** At most so many items at even steps, with the first and the last. */
export function evenly<T>(items: readonly T[], most: number): T[] {
  return evenIndices(items.length, most).map((index) => items[index]);
}

export function evenIndices(total: number, most: number): number[] {
  const count = Math.min(total, most);
  return Array.from({ length: count }, (_, i) => Math.round((i * (total - 1)) / Math.max(1, count - 1)));
}

/** At most so many stretches of equal length. */
export function stretches<T>(items: readonly T[], most: number): T[][] {
  const size = Math.ceil(items.length / most) || 1;
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));
}

export function groupBy<T, Key>(items: readonly T[], keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
