// The files that a task's commands name, and so that decide a score.
import { posix } from 'node:path';

/** These run the first file that they are given. */
const RUNNER =
  /^(python[\d.]*|pypy3?|pytest|node|deno|bun|tsx|(ba|z|da)?sh|source|\.|ruby|perl|php|lua(jit)?|julia|Rscript)$/;
/** What may stand before a command's own name. */
const PREFIX = /^(\w+=.*|env|exec|time|timeout|nice|uv|poetry|run|npx|if|then|do|!|-.*|\d+\w?)$/;

export interface Harness {
  /** Those that a command runs. */
  scripts: string[];
  /** These too, and every other, such as a table of cases or a source that is compiled. */
  named: string[];
}

/** Each line is a shell command that starts in the task's folder. */
export function harnessOf(lines: string[], paths: Set<string>): Harness {
  const harness: Harness = { scripts: [], named: [] };
  for (const line of lines) {
    let folder = '.';
    for (const command of line.split(/[;&|()`\n]+/)) {
      const all = Array.from(command.matchAll(/"([^"]*)"|'([^']*)'|[^\s<>"']+/g), ([word, a, b]) => a ?? b ?? word);
      const [name = '', ...rest] = all.slice(
        Math.max(
          0,
          all.findIndex((word) => !PREFIX.test(word)),
        ),
      );
      const found = (words: string[]): string[] =>
        words.map((word) => posix.join(folder, word)).filter((path) => paths.has(path));
      const module = rest.includes('-m') ? (rest[rest.indexOf('-m') + 1] ?? '').replaceAll('.', '/') : undefined;
      const given = module === undefined ? rest : [`${module}.py`, `${module}/__main__.py`];
      const scripts = [...found([name]), ...(RUNNER.test(posix.basename(name)) ? found(given).slice(0, 1) : [])];
      harness.scripts.push(...scripts);
      harness.named.push(...scripts, ...found(all.flatMap((word) => [word, ...word.split(/[\s=]|::/)])));
      if (name === 'cd') folder = posix.join(folder, rest[0] ?? '.');
    }
  }
  return harness;
}
