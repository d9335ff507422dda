// How often a system that was found from one noisy trajectory is right from another start, and what more rows cost.
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { discover } from '../../../index.js';
import { followNew } from '../../../lib/equations/dynamics/held-out.js';
import { integrate } from '../../../lib/equations/dynamics/integration.js';
import { seriesOf, type Trajectories } from '../../../lib/equations/dynamics/series.js';
import { parseRates, type System } from '../../../lib/equations/dynamics/system.js';
import { errorsOf } from '../../../lib/equations/numerics/rows.js';
import { Random } from '../../../lib/random.js';
import { mean, minBy, spread, sum } from '../../../lib/statistics.js';
import { toCsv } from '../../../lib/tables/csv.js';
import { baseline, dataFolder, isWanted, type Benchmark, type BenchOptions } from '../benchmark.js';
import { growthOf, usageOf, type Usage } from '../command.js';
import { inFreshHome } from '../searches.js';

const [ROWS, DURATION] = [150, 10];
/** A share of each state's root mean square. */
const NOISE = 0.01;
const LEAST_R_SQUARED = 0.9;

export const namesOf = (states: number): string[] => [
  ...Array.from({ length: states }, (_, state) => `x${state}`),
  't',
];
export const linesOf = (rates: string[]): string => rates.map((rate, state) => `dx${state}/dt = ${rate}`).join('\n');

export function systemOf(text: string): System {
  const columns = namesOf(text.split('\n').length).map((name) => ({ name, identifier: name }));
  const parsed = parseRates(text, columns);
  if (!parsed.ok) throw new Error(parsed.reason);
  return [...parsed.solution.values()];
}

export function simulate(system: System, start: number[], rows = ROWS, duration = DURATION): Trajectories {
  const clock = Float64Array.from({ length: rows }, (_, row) => (duration * row) / (rows - 1));
  const frame: Trajectories = { columns: [...start.map(() => clock), clock], states: start.length, spans: [[0, rows]] };
  return { ...frame, columns: [...integrate(system, seriesOf(frame), [start]), clock] };
}

function withNoise(data: Trajectories, random: Random): Trajectories {
  const noisy = (values: Float64Array): Float64Array => {
    const size = Math.sqrt(mean(Array.from(values, (value) => value ** 2)));
    return values.map((value) => value + NOISE * size * random.normal());
  };
  return { ...data, columns: data.columns.map((values, index) => (index < data.states ? noisy(values) : values)) };
}

function write(file: string, { columns, states }: Trajectories): Promise<void> {
  return writeFile(
    file,
    toCsv([namesOf(states), ...Array.from(columns[0], (_, row) => columns.map((values) => values[row]))]),
  );
}

/** Pooled over the states. NaN where the system blows up. */
function rSquared(system: System, truth: System, start: number[]): number {
  const [found, wanted] = [system, truth].map((one) => simulate(one, start).columns.slice(0, -1));
  const errors = wanted.map((values, state) => errorsOf(found[state], values).mse);
  return 1 - sum(errors) / sum(wanted.map((values) => spread([...values]) ** 2));
}

/** PySINDy with its defaults, and of its models over a grid of settings the one whose integrated trajectory has the best BIC. */
async function sindy(options: BenchOptions, data: Trajectories): Promise<[plain: System, tuned: System]> {
  const columns = data.columns.map((values) => [...values]);
  const job = { times: columns.at(-1), states: columns.slice(0, -1) };
  const [plain, ...models] = await baseline<{ rates: string[]; terms: number }[]>(options, 'sindy.py', job);
  const judged = [...new Map(models.map(({ rates, terms }) => [linesOf(rates), terms]))].map(([text, terms]) => {
    const system = systemOf(text);
    const logarithms = followNew(system, data).map((path, state) => Math.log(errorsOf(path, data.columns[state]).mse));
    return { system, bic: ROWS * sum(logarithms) + terms * Math.log(ROWS * data.states) || Infinity };
  });
  return [systemOf(linesOf(plain.rates)), minBy(judged, ({ bic }) => bic).system];
}

export const odebench: Benchmark = {
  about: "ODEBench's systems from one trajectory with 1% noise, judged from another start, beside PySINDy",
  isLong: true,
  run: (options) =>
    inFreshHome(async function* (home) {
      const problems: { id: number; rates: string[]; starts: number[][] }[] = JSON.parse(
        await readFile(join(dataFolder(options), 'odebench.json'), 'utf8'),
      );
      const right = { skerry: 0, plain: 0, tuned: 0, of: 0 };
      for (const { id, rates, starts } of problems.filter((one) => isWanted(options, String(one.id)))) {
        // The data's formulas use cot, which NumPy and so the parser lack.
        const truth = systemOf(linesOf(rates).replace(/\bcot\((\w+)\)/g, '(1/tan($1))'));
        const data = withNoise(simulate(truth, starts[0]), new Random('odebench', id));
        const file = join(home, 'rows.csv');
        await write(file, data);
        const began = performance.now();
        // The second start is what is held out.
        const { best, reason, generations } = await discover(file, {
          home,
          dynamics: 't',
          holdOut: 0,
          maxTime: options.time,
        });
        if (!best) throw new Error(`System ${id} failed: ${reason}`);
        const seconds = (performance.now() - began) / 1000;
        const [ours, plain, tuned] = [systemOf(best.expression), ...(await sindy(options, data))].map((system) =>
          rSquared(system, truth, starts[1]),
        );
        right.of++;
        right.skerry += Number(ours > LEAST_R_SQUARED);
        right.plain += Number(plain > LEAST_R_SQUARED);
        right.tuned += Number(tuned > LEAST_R_SQUARED);
        yield {
          System: id,
          'R²': ours,
          "Tuned PySINDy's R²": tuned,
          'Right so far': `${right.skerry} of ${right.of}`,
          'PySINDy, tuned': right.tuned,
          'PySINDy, defaults': right.plain,
          Generations: generations.length,
          'Time, s': seconds,
          Found: `\`${best.expression.replaceAll('\n', '; ')}\``,
        };
      }
    }),
};

const SCALING = { rows: 2000, rowsPerTime: 15, rates: ['x1', '0.8*(1 - x0^2)*x1 - 2*x0'], start: [1, 0] };

export const dynamicsScaling: Benchmark = {
  about: 'ten times the rows of fit --dynamics and discover --dynamics',
  run: (options) =>
    inFreshHome(async function* (folder) {
      const commands = {
        fit: ['--equation', linesOf(['x1', 'a*(1 - x0^2)*x1 - b*x0'])],
        discover: ['--generations=1'],
      };
      for (const [command, flags] of Object.entries(commands).filter(([name]) => isWanted(options, name))) {
        let base: Usage | undefined;
        for (const rows of [SCALING.rows, 10 * SCALING.rows]) {
          const file = join(folder, 'rows.csv');
          const clean = simulate(systemOf(linesOf(SCALING.rates)), SCALING.start, rows, rows / SCALING.rowsPerTime);
          await write(file, withNoise(clean, new Random('scaling')));
          const usage = await usageOf([
            command,
            file,
            '--dynamics=t',
            `--home=${join(folder, command + rows)}`,
            ...flags,
          ]);
          base ??= usage;
          yield {
            Command: command,
            Rows: rows,
            ...growthOf(usage, base),
          };
        }
      }
    }),
};
