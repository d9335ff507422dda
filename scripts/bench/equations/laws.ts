// How often a short search recovers a textbook law from noisy rows.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { predict } from '../../../index.js';
import { Random } from '../../../lib/random.js';
import { mean, median } from '../../../lib/statistics.js';
import { toCsv } from '../../../lib/tables/csv.js';
import { isWanted, type Benchmark, type Row } from '../benchmark.js';
import { inFreshHome, trial } from '../searches.js';
import { LAWS, type Law } from './textbook-laws.js';

type Part = keyof Law['ranges'];

const ROWS = 200;
const NOISE = 0.05;
/** A law is recovered if its root mean square relative error, against the noiseless law, is below these. */
const MOST_ERROR = { inside: 0.02, outside: 0.05 };

/** Writes rows of a law, with each input uniform in its range, and gives their targets. */
async function writeRows(file: string, law: Law, part: Part, noise: number, seed: number): Promise<number[]> {
  const random = new Random('law', law.name, part, noise, seed);
  const inputs = Array.from({ length: ROWS }, () =>
    law.ranges[part].map(([low, high]) => low + (high - low) * random.next()),
  );
  const targets = inputs.map((row) => law.value(...row) * (1 + noise * random.normal()));
  await writeFile(file, toCsv([law.columns, ...inputs.map((row, index) => [...row, targets[index]])]));
  return targets;
}

async function recover(law: Law, seeds: number, home: string): Promise<Row> {
  const file = join(home, 'rows.csv');
  const errorOf = async (run: string, part: Part): Promise<number> => {
    const targets = await writeRows(file, law, part, 0, 0);
    const { predictions } = await predict(run, file, { home });
    return Math.sqrt(mean(predictions.map((value, row) => ((value ?? Infinity) / targets[row] - 1) ** 2)));
  };
  const found: (Record<Part, number> & { expression: string })[] = [];
  for (let seed = 0; seed < seeds; seed++) {
    await writeRows(file, law, 'inside', NOISE, seed);
    const { run, best } = await trial(law.name, file, { home, seed, generations: 2 });
    const [inside, outside] = [await errorOf(run, 'inside'), await errorOf(run, 'outside')];
    found.push({ inside, outside, expression: best.expression });
  }
  const recovered = found.filter(({ inside, outside }) => inside < MOST_ERROR.inside && outside < MOST_ERROR.outside);
  const percent = (part: Part): string => `${(100 * median(found.map((one) => one[part]))).toPrecision(2)}%`;
  return {
    Law: law.name,
    Recovered: `${recovered.length} of ${seeds}`,
    'Error inside': percent('inside'),
    'Error outside': percent('outside'),
    "The median seed's equation": `\`${found.toSorted((a, b) => a.outside - b.outside)[seeds >> 1].expression}\``,
  };
}

export const laws: Benchmark = {
  about: 'textbook laws, from 200 rows with 5% noise',
  isLong: true,
  run: (options) =>
    inFreshHome(async function* (home) {
      for (const law of LAWS) if (isWanted(options, law.name)) yield recover(law, options.seeds, home);
    }),
};
