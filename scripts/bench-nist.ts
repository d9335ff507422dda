// Fits NIST's nonlinear regression problems from both given starts and from none.
// Usage: node dist/scripts/bench-nist.js FOLDER, where FOLDER holds problems.json and a CSV for each problem.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { fitEquation } from '../lib/equations/fit.js';

interface Reference {
  equation: string;
  starts: Record<string, number>[];
  standardErrors: Record<string, number>;
  rss: number;
}

const folder = process.argv[2];
if (!folder) throw new Error('Name the folder that holds problems.json.');
const read = (file: string): string => readFileSync(join(folder, file), 'utf8');
const agreeingDigits = (found: number, certified: number): number =>
  Math.min(11, -Math.log10(Math.abs(found / certified - 1)));

const problems = Object.entries(JSON.parse(read('problems.json')) as Record<string, Reference>);
const reached = [0, 0, 0];
console.log('Digits that agree with the certified values\n');
console.log(
  '| Problem | RSS, start 1 | RSS, start 2 | RSS, no start | Worst standard error, start 2 |\n| --- | --- | --- | --- | --- |',
);
for (const [problem, { equation, starts, standardErrors, rss }] of problems) {
  const [header, ...rows]: string[][] = parse(read(`${problem}.csv`));
  const columns = header.map((name, i) => ({ name, values: Float64Array.from(rows, (row) => Number(row[i])) }));
  const data = { inputs: columns.slice(0, -1), target: columns.at(-1)! };
  const fits = [...starts, undefined].map((start) => fitEquation(data, equation, { start }));
  const digits = fits.map((fit) => agreeingDigits(fit.rss, rss));
  digits.forEach((count, i) => (reached[i] += Number(count >= 6)));
  const errors = Object.entries(standardErrors).map(([name, value]) =>
    agreeingDigits(fits[1].standardErrors[name] ?? 0, value),
  );
  console.log(`| ${problem} | ${[...digits, Math.min(...errors)].map((count) => count.toFixed(1)).join(' | ')} |`);
}
console.log(`| At least 6 digits | ${reached.map((count) => `${count} of ${problems.length}`).join(' | ')} | |`);
