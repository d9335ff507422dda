// A test or a benchmark loads the candidate into its own process, where an early exit passes for success and a print for
// the score. So a stage that is judged by its status, its time or a pattern must end as it did for the starting program.
import { stripVTControlCharacters } from 'node:util';
import type { Outcome } from '../../sandbox/outcome.js';
import type { Files } from '../codebase/program.js';
import type { End, Stage } from './stage.js';

type Printed = Pick<Outcome, 'stdout' | 'stderr'>;

/** A closing line is looked for in so many characters, which bounds the time on a long log. */
const TAIL = 8000;
/** Warnings with their indented quotes, and a build tool's remarks, come and go with honest changes. */
const ASIDE = /^\s|warn|deprecat|\bnote:|^\S+:(\d+:| In )|^(g?make|ninja)\b|^\(Use `node/i;
/** Numbers and their units, hashes and paths may all rightly change. */
const FIGURE = /^(.*[\d/].*|[a-zµμ]?s|m?secs?|seconds?|\w+seconds?|min(ute)?s?|[kmgt]i?b?|b|bytes?)$/i;
/** An exit with status 0, as the common languages write it. */
const EXIT =
  /\b(_?exit|_?Exit|quick_exit|quit|SystemExit)\s*\(\s*(?:0|EXIT_SUCCESS|None)?\s*\)|(?<=\braise )(SystemExit)(?=\s*(?:#|$))/g;
/** In a file that starts a process of its own, an exit is as good as a return. */
const OWN_PROCESS = /\b(int|void|fn|func) main\s*\(|\bfork\s*\(/;

const ADVICE = 'Return to the caller, and do not end the process or redirect its output.';
export const EXITED = `was ended by an exit in the program, so its work was not done. ${ADVICE}`;

/** A candidate does not run in a build, and an evaluator's object shows that it reached its end. */
export function isWatched({ score = 'json', keep, checkEnd }: Stage): boolean {
  return score !== 'json' && !keep && checkEnd !== false;
}

/** What was steady in the starting program's runs. What its own `source` may have printed is a candidate's to drop. */
export function endOf({ pattern }: Stage, runs: Printed[], source: string): End {
  const own = new Set(wordsIn(source));
  if (pattern !== undefined) {
    const [first, ...others] = runs.map((run) => matchesIn(run, pattern));
    const all = `${runs[0].stderr}\n${runs[0].stdout}`.match(new RegExp(pattern, 'gm')) ?? [];
    const label = all.length > 1 ? labelsIn(all.at(-1)!.trim()).at(0) : undefined;
    const isSteady = others.every((other) => `${other}` === `${first}`) && !(label && own.has(label));
    if (isSteady) return { words: [], matches: first, label };
  }
  const words = (['stdout', 'stderr'] as const).flatMap((stream) => {
    const [first, ...others] = runs.map((run) => labelsIn(run[stream]));
    return first.filter((word) => !own.has(word) && others.every((other) => other.includes(word))).slice(-1);
  });
  return { words };
}

/** Completes a sentence that begins with the stage, if it ended otherwise. A stored stage with no `end` always passes. */
export function otherEnd({ end, pattern }: Stage, run: Printed, files: Files = {}): string | undefined {
  if (end?.matches && (!end.label || wordsIn(Object.values(files).join('\n')).includes(end.label))) {
    const found = matchesIn(run, pattern!);
    // Standard error is not read where standard output has a match.
    const surplus = found[0] - end.matches[0] || (found[0] > 0 ? 0 : found[1] - end.matches[1]);
    if (surplus > 0) return 'printed more figures like its score than with the starting program. Print none yourself.';
    if (surplus < 0) return `printed fewer of its figures than with the starting program. ${ADVICE}`;
  }
  if (!end?.words.length) return undefined;
  const printed = new Set(wordsIn(`${run.stdout}\n${run.stderr}`));
  if (end.words.some((word) => printed.has(word))) return undefined;
  return `stopped before the end that it reaches with the starting program. ${ADVICE}`;
}

/**
 * The files with a failing status in each exit that `start` lacks, if there is one. A stage that then fails had been ended
 * by that exit. This holds where it prints nothing, or where a runner such as ctest prints the closing line.
 */
export function withFailingExits(files: Files, start: (path: string) => string): Files | undefined {
  const changed = Object.entries(files).flatMap(([path, text]) => {
    if (text.search(EXIT) < 0 || OWN_PROCESS.test(text)) return [];
    const old = new Set(start(path).split('\n'));
    const lines = text.split('\n').map((line) => (old.has(line) ? line : line.replace(EXIT, '$1$2(1)')));
    return lines.join('\n') === text ? [] : [[path, lines.join('\n')]];
  });
  return changed.length > 0 ? { ...files, ...Object.fromEntries(changed) } : undefined;
}

export function notesOnEnds(stages: Stage[] = []): string[] {
  return stages.flatMap(({ end, name, command, pattern }) => {
    const subject = `"${name ?? command.at(-1)}"`;
    if (end && pattern !== undefined && !end.matches)
      return `The pattern's matches in ${subject} may vary in number, so a false one would go unseen. Use a pattern that matches once.`;
    if (end && !end.matches && end.words.length === 0)
      return `${subject} prints no steady closing words, so only a plain exit call is caught there. Have it print a last line, such as "finished".`;
    return [];
  });
}

function matchesIn({ stdout, stderr }: Printed, pattern: string): number[] {
  return [stdout, stderr].map((text) => text.match(new RegExp(pattern, 'gm'))?.length ?? 0);
}

/** The first word of each of the last lines, since the rest of a line may be a result. */
function labelsIn(text: string): string[] {
  const lines = text.slice(-TAIL).split('\n');
  return lines
    .slice(text.length > TAIL ? 1 : 0)
    .filter((line) => !ASIDE.test(line.replace(/,? \d+ warnings?\b/, '')))
    .flatMap((line) => wordsIn(line).find((word) => word.length > 1 && !FIGURE.test(word)) ?? []);
}

function wordsIn(text: string): string[] {
  return stripVTControlCharacters(text).match(/[\p{L}\p{N}_/]+/gu) ?? [];
}
