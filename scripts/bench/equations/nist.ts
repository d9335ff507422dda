// Fits NIST's nonlinear regression problems from both given starts and from none. Their folder holds problems.json and a CSV for each.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fit } from '../../../index.js';
import { dataFolder, isWanted, type Benchmark } from '../benchmark.js';

interface Reference {
  equation: string;
  starts: Record<string, number>[];
  standardErrors: Record<string, number>;
  rss: number;
}

/** The certified values have eleven. */
const agreeingDigits = (found: number, certified: number): number =>
  Math.min(11, -Math.log10(Math.abs(found / certified - 1)));

export const nist: Benchmark = {
  about: "the digits of a fit that agree with NIST's certified values",
  async *run(options) {
    const folder = join(dataFolder(options), 'nist');
    const problems: Record<string, Reference> = JSON.parse(await readFile(join(folder, 'problems.json'), 'utf8'));
    for (const [problem, { equation, starts, standardErrors, rss }] of Object.entries(problems)) {
      if (!isWanted(options, problem)) continue;
      const file = join(folder, `${problem}.csv`);
      const [first, second, none] = await Promise.all(
        [...starts, undefined].map((start) => fit(file, { equation, start })),
      );
      const errors = Object.entries(standardErrors).map(([name, value]) =>
        agreeingDigits(second.standardErrors[name] ?? 0, value),
      );
      yield {
        Problem: problem,
        'RSS, start 1': agreeingDigits(first.rss, rss),
        'RSS, start 2': agreeingDigits(second.rss, rss),
        'RSS, no start': agreeingDigits(none.rss, rss),
        'Worst standard error, start 2': Math.min(...errors),
      };
    }
  },
};
