import { nameVariables } from '../../../lib/equations/syntax/names.js';
import { parseEquation } from '../../../lib/equations/syntax/parser.js';
import { Random } from '../../../lib/random.js';

/** Rows drawn uniformly from each input's range, with relative noise on the target `y`. */
export function tableOf(ranges, law, { rows = 200, noise = 0, seed = 1 } = {}) {
  const random = new Random('table', seed);
  const inputs = Object.entries<number[]>(ranges).map(([name, [low, high]]) => ({
    name,
    values: Float64Array.from({ length: rows }, () => low + (high - low) * random.next()),
  }));
  const values = inputs[0].values.map(
    (_, i) => law(...inputs.map((column) => column.values[i])) * (1 + noise * random.normal()),
  );
  return { inputs, target: { name: 'y', values } };
}

export const XV = nameVariables(['x', 'v'], 'y');

export function read(text, variables = XV) {
  const parsed = parseEquation(text, variables);
  if (!parsed.ok) throw new Error(parsed.reason);
  return parsed.solution;
}
