export interface Embedder {
  /** One vector of unit length for each text, whatever texts come with it. */
  embed(texts: string[]): Promise<Float32Array[]>;
}

export function cosineDistance(a: Float32Array, b: Float32Array): number {
  return Math.max(0, 1 - a.reduce((sum, value, i) => sum + value * b[i], 0));
}

/**
 * DBSCAN, where a core point has `minPoints` points within `radius`, itself included. Returns each point's cluster.
 * An outlier gets a cluster to itself, since an idea unlike any other is worth showing.
 */
export function dbscan(points: Float32Array[], radius: number, minPoints: number): number[] {
  const near = points.map((a) => points.flatMap((b, j) => (cosineDistance(a, b) <= radius ? [j] : [])));
  const isCore = (point: number): boolean => near[point].length >= minPoints;
  const labels = new Map<number, number>();
  let clusters = 0;
  for (const first of points.keys()) {
    if (labels.has(first) || !isCore(first)) continue;
    // A Set's iterator visits what is added on the way.
    const reached = new Set([first]);
    for (const point of reached) {
      if (labels.has(point)) continue;
      labels.set(point, clusters);
      if (isCore(point)) near[point].forEach((neighbour) => reached.add(neighbour));
    }
    clusters++;
  }
  return points.map((_, point) => labels.get(point) ?? clusters++);
}
