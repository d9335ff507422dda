// The time and memory of a grouped fit, at a usual size and at ten times as many groups, or rows in each.
import { fitEquation } from '../../../lib/equations/fitting/regression.js';
import { Random } from '../../../lib/random.js';
import { isWanted, processorSeconds, type Benchmark } from '../benchmark.js';

/** Plates of wells, smallest table first, since a process's peak memory never falls. */
const SIZES = [
  [96, 20],
  [96, 200],
  [960, 20],
];
const NOISE = 0.05;

export const groups: Benchmark = {
  about: 'how a grouped fit grows with its groups and rows',
  async *run(options) {
    for (const [count, rows] of SIZES.filter(([count]) => isWanted(options, String(count)))) {
      const random = new Random('groups');
      const heights = Array.from({ length: count }, () => 2 + 5 * random.next());
      const x = Float64Array.from({ length: count * rows }, (_, row) => (10 * (row % rows)) / rows);
      const group = {
        name: 'well',
        labels: heights.map((_, at) => `w${at}`),
        values: x.map((_, row) => Math.floor(row / rows)),
      };
      const y = x.map(
        (value, row) => heights[group.values[row]] * Math.exp(-0.4 * value) + 1 + NOISE * random.normal(),
      );
      const data = { inputs: [{ name: 'x', values: x }], target: { name: 'y', values: y }, group };
      const [shared, alone] = [['k'], []].map((names) => {
        const began = processorSeconds();
        fitEquation(data, 'a*exp(-k*x) + c', { shared: names });
        return processorSeconds() - began;
      });
      yield {
        Groups: count,
        Rows: x.length,
        'Shared, processor s': shared,
        'Alone, processor s': alone,
        'Peak memory, MB': Math.round(process.resourceUsage().maxRSS / 1024),
      };
    }
  },
};
