// Textbook laws for the benchmark. No law is zero in its ranges, so a relative error has a meaning everywhere.
type Ranges = [low: number, high: number][];

export interface Law {
  name: string;
  /** The inputs, then the target. */
  columns: string[];
  value(...inputs: number[]): number;
  /** The search sees `inside`. In `outside`, every input lies beyond that range. */
  ranges: { inside: Ranges; outside: Ranges };
}

// prettier-ignore
export const LAWS: Law[] = [
  {
    name: 'kepler', columns: ['a', 'M', 'T'],
    value: (a, M) => Math.sqrt(a ** 3 / M),
    ranges: { inside: [[0.4, 10], [0.5, 3]], outside: [[15, 40], [4, 8]] },
  },
  {
    name: 'gravitation', columns: ['m1', 'm2', 'r', 'F'],
    value: (m1, m2, r) => (6.674e-11 * m1 * m2) / r ** 2,
    ranges: { inside: [[1e22, 1e23], [1e3, 1e4], [2e6, 1e7]], outside: [[2e23, 5e23], [2e4, 5e4], [2e7, 5e7]] },
  },
  {
    name: 'ideal-gas', columns: ['n', 'T', 'V', 'P'],
    value: (n, T, V) => (8.314 * n * T) / V,
    ranges: { inside: [[0.5, 3], [200, 500], [0.01, 0.05]], outside: [[4, 8], [700, 1200], [0.08, 0.2]] },
  },
  {
    name: 'stefan-boltzmann', columns: ['A', 'T', 'P'],
    value: (A, T) => 5.67e-8 * A * T ** 4,
    ranges: { inside: [[0.1, 2], [300, 1500]], outside: [[3, 6], [2000, 4000]] },
  },
  {
    name: 'decay', columns: ['N0', 't', 'N'],
    value: (N0, t) => N0 * Math.exp(-0.231 * t),
    ranges: { inside: [[100, 1000], [0, 12]], outside: [[1500, 3000], [14, 24]] },
  },
  {
    name: 'michaelis-menten', columns: ['E', 'S', 'v'],
    value: (E, S) => (4.2 * E * S) / (1.7 + S),
    ranges: { inside: [[0.5, 3], [0.1, 8]], outside: [[4, 8], [12, 30]] },
  },
  {
    name: 'arrhenius', columns: ['T', 'k'],
    value: (T) => 3e7 * Math.exp(-5400 / T),
    ranges: { inside: [[280, 420]], outside: [[450, 600]] },
  },
  {
    name: 'projectile', columns: ['v', 'theta', 'R'],
    value: (v, theta) => (v ** 2 * Math.sin(2 * theta)) / 9.81,
    ranges: { inside: [[5, 30], [0.1, 1.1]], outside: [[40, 80], [1.15, 1.4]] },
  },
];
