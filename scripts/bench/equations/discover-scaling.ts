// What ten times the rows, the population or the generations costs a whole `discover` command.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Random } from '../../../lib/random.js';
import { toCsv } from '../../../lib/tables/csv.js';
import { isWanted, type Benchmark } from '../benchmark.js';
import { growthOf, usageOf, type Usage } from '../command.js';
import { inFreshHome } from '../searches.js';

const BASE = { rows: 20_000, population: 10, generations: 2 };

/** No short formula gives it, and it has noise, so that no search ends early. */
function table(rows: number): string {
  const random = new Random('scaling');
  const row = (): number[] => {
    const [x, v, t] = [random.next(), random.next(), random.next()];
    const y = Math.sin(5 * x * Math.exp(v)) / (1 + t * v) + Math.hypot(x - t, v - 0.4) ** 1.3;
    return [x, v, t, y + 0.02 * random.normal()];
  };
  return toCsv([['x', 'v', 't', 'y'], ...Array.from({ length: rows }, row)]);
}

export const discoverScaling: Benchmark = {
  about: 'ten times the rows, the population or the generations of discover',
  run: (options) =>
    inFreshHome(async function* (folder) {
      let base: Usage | undefined;
      for (const grown of [undefined, 'rows', 'population', 'generations'] as const) {
        if (grown && !isWanted(options, grown)) continue;
        const size = { ...BASE };
        if (grown) size[grown] *= 10;
        const { rows, population, generations } = size;
        const file = join(folder, 'rows.csv');
        await writeFile(file, table(rows));
        // A home of its own, so that each run starts its own server.
        const flags = { home: join(folder, grown ?? 'base'), population, generations };
        const usage = await usageOf([
          'discover',
          file,
          ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
        ]);
        base ??= usage;
        yield {
          Rows: rows,
          Population: population,
          Generations: generations,
          ...growthOf(usage, base),
        };
      }
    }),
};
