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
