// The files that a task's commands name, and so that decide a score.
import { posix } from 'node:path';
import { stagesOn } from '../bench.js';
import type { Task } from '../folder.js';
import type { Step } from '../stages/stage.js';

/** These run the first file that they are given. */
const RUNNER = /^(python[\d.]*|pypy3?|node|deno|bun|tsx|(ba|z|da)?sh|source|\.|ruby|perl|php|lua(jit)?|julia|Rscript)$/;
/** These run every file that they are given. */
const TESTER = /^(pytest|unittest|jest|vitest|mocha|--test)$/;
/** What may stand before a command's own name. */
const PREFIX = /^(\w+=.*|env|exec|time|timeout|nice|uv|poetry|run|npx|if|then|do|!|-.*|\d+\w?)$/;
/** These hold further commands. */
const RECIPES = /(^|\/)((GNU)?makefile|justfile|package\.json)$|\.(ba)?sh$/i;

export interface Harness {
  /** The scripts that print a score. */
  judges: string[];
  /** These, and all others that a command runs. */
  scripts: string[];
  /** These too, and any other that a command names or a recipe runs, such as a table of cases or a source to compile. */
  named: string[];
}

type Command = Omit<Harness, 'judges'>;

export function harnessOf(task: Task, files: Map<string, { bytes: Buffer }>): Harness {
  const sides = [stagesOn(task, 'search'), stagesOn(task, 'held-out')];
  const commandsIn = ({ command }: Step): Command[] => commandsOf(command.at(-1)!, files);
  const all = [...sides.flat(), ...(task.setup ? [task.setup] : [])].flatMap(commandsIn);
  // A command that is timed has no say in its score.
  const last = sides.flatMap((stages) => stages.slice(-1)).filter(({ score }) => score !== 'time');
  const recipes = [...files].filter(([path]) => RECIPES.test(path));
  const further = recipes.flatMap(([, { bytes }]) =>
    commandsOf(bytes.toString().replace(/^\t@|": *"|",?$/gm, ';'), files),
  );
  return {
    judges: last.flatMap((stage) => commandsIn(stage).at(-1)?.scripts ?? []),
    scripts: all.flatMap(({ scripts }) => scripts),
    named: [...all.flatMap(({ named }) => named), ...further.flatMap(({ scripts }) => scripts)],
  };
}

/** The simple commands of a shell's text, which starts in the task's folder. */
function commandsOf(text: string, files: Map<string, unknown>): Command[] {
  let folder = '.';
  const found = (words: string[]): string[] =>
    words.map((word) => posix.join(folder, word)).filter((path) => files.has(path));
  const commands = text
    .replace(/\d?>&\d/g, '')
    .split(/[;&|()`\n]+/)
    .filter((command) => command.trim());
  return commands.map((command) => {
    const all = Array.from(command.matchAll(/"([^"]*)"|'([^']*)'|[^\s<>"']+/g), ([word, a, b]) => a ?? b ?? word);
    const [name = '', ...rest] = all.slice(all.findIndex((word) => !PREFIX.test(word)));
    const module = rest.includes('-m') ? (rest[rest.indexOf('-m') + 1] ?? '').replaceAll('.', '/') : undefined;
    const given = module === undefined ? rest : [`${module}.py`, `${module}/__main__.py`];
    const named = found(all.flatMap((word) => [word, ...word.split(/[\s=]|::/)]));
    const scripts = all.some((word) => TESTER.test(word))
      ? named
      : [...found([name]), ...(RUNNER.test(posix.basename(name)) ? found(given).slice(0, 1) : [])];
    if (name === 'cd') folder = posix.join(folder, rest[0] ?? '.');
    return { scripts, named: [...scripts, ...named] };
  });
}
