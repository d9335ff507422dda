// How many of the Feynman problems a search recovers, from clean rows and from noisy ones.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { readFormula } from '../../../lib/equations/fitting/fit.js';
import { selectRows, weighRows, type Measurements } from '../../../lib/equations/numerics/rows.js';
import { valuesOf } from '../../../lib/equations/numerics/tape.js';
import { nameVariables } from '../../../lib/equations/syntax/names.js';
import { InputError } from '../../../lib/errors.js';
import { Random } from '../../../lib/random.js';
import { mean } from '../../../lib/statistics.js';
import { chosen, dataFolder, type Benchmark } from '../benchmark.js';
import { inFreshHome, trial, writeTable } from '../searches.js';

export interface Problem {
  name: string;
  formula: string;
  ranges: Record<string, [low: number, high: number]>;
  target: string;
  units: Record<string, string>;
}

const ROWS = 1000;
/** For the test rows, each end of a range moves outwards by this share of itself. */
const WIDENING = 0.2;
/** Noise is a share of the target's root mean square. A law is found if its NMSE on the test rows is below `found`. */
const MODES = [
  { mode: 'clean', noise: 0, found: 1e-12 },
  { mode: 'noisy', noise: 0.01, found: 1e-4 },
  { mode: 'units', noise: 0, found: 1e-12, hasUnits: true },
  { mode: 'noisy-units', noise: 0.01, found: 1e-4, hasUnits: true },
];

/** Inputs are uniform in their ranges. A row where the law is undefined is left out. */
export function rowsOf({ name, formula, ranges, target }: Problem, widening: number, noise: number): Measurements {
  const random = new Random('feynman', name, widening);
  const names = Object.keys(ranges);
  const drawn = Object.values(ranges).map(([low, high]) => {
    const [from, to] = [low - widening * Math.abs(low), high + widening * Math.abs(high)];
    return Float64Array.from({ length: ROWS }, () => from + (to - from) * random.next());
  });
  const values = valuesOf(readFormula(formula, nameVariables(names, target)), drawn, ROWS);
  const named = (inputs: Float64Array[], targets: Float64Array): Measurements => ({
    inputs: inputs.map((column, index) => ({ name: names[index], values: column })),
    target: { name: target, values: targets },
  });
  const defined = [...values.keys()].filter((row) => Number.isFinite(values[row]));
  const rows = selectRows(weighRows(named(drawn, values), false), defined);
  const size = Math.sqrt(mean([...rows.target].map((value) => value ** 2)));
  return named(
    rows.inputs,
    rows.target.map((value) => value + noise * size * random.normal()),
  );
}

export const feynman: Benchmark = {
  about: `the Feynman problems; --only takes their names, and the modes ${MODES.map(({ mode }) => mode).join(', ')}`,
  isLong: true,
  run: (options) =>
    inFreshHome(async function* (home) {
      const all: Problem[] = JSON.parse(await readFile(join(dataFolder(options), 'feynman.json'), 'utf8'));
      const known = [...all.map(({ name }) => name), ...MODES.map(({ mode }) => mode)];
      const unknown = options.only?.find((name) => !known.includes(name));
      if (unknown) throw new InputError(`There is no problem or mode ${unknown}. There are: ${known.join(', ')}.`);
      const [table, test] = ['train.csv', 'test.csv'].map((name) => join(home, name));
      for (const { mode, noise, found, hasUnits } of chosen(options, MODES, (one) => one.mode)) {
        let count = 0;
        for (const [index, problem] of chosen(options, all, ({ name }) => name).entries()) {
          const { name, target, ranges } = problem;
          await writeTable(table, rowsOf(problem, 0, noise));
          await writeTable(test, rowsOf(problem, WIDENING, 0));
          const given = { home, target, inputs: Object.keys(ranges), test: [test], seed: 0, maxTime: options.time };
          const { best, seconds } = await trial(name, table, { ...given, ...(hasUnits && { units: problem.units }) });
          const nmse = best.tests[0].nmse ?? Infinity;
          count += Number(nmse < found);
          yield {
            Mode: mode,
            Problem: name,
            Found: nmse < found ? 'yes' : 'no',
            'Found so far': `${count} of ${index + 1}`,
            NMSE: nmse,
            Seconds: seconds,
            Pick: `\`${best.expression}\``,
          };
        }
      }
    }),
};
