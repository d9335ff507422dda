// Sorts runs into methods. Runs of one method differ only in their seed and their task.
import { flagOf } from '../../settings.js';
import { clip } from '../parts/markup.js';
import { settingText } from '../parts/page.js';
import { counted, lastPart, listed } from '../parts/words.js';

export interface Entrant {
  name: string;
  /** Equal for runs on the same data. */
  task: string;
  /** What the user calls that data. */
  label: string;
  /** The rows of the table in which it has a held-out figure. */
  heldOut: string[];
  settings: Record<string, unknown>;
}

export interface Method<E> {
  name: string;
  /** The settings that tell it from the other methods. */
  detail: string;
  runs: E[];
}

/** These choose how a run is served, and not what it finds. */
const NEUTRAL = ['seed', 'device', 'gpuMemory', 'memory', 'concurrency', 'timeout'];
/** So many settings fit under a column's name. */
const MOST_DETAILS = 3;

/**
 * `perTask` names the settings that a task decides, which count only between runs that meet in the table. Runs that learnt
 * from other data and were tested on the same rows are other methods.
 */
export function methodsOf<E extends Entrant>(entrants: E[], perTask: string[]): Method<E>[] {
  const differences = (a: E, b: E): string[] => {
    const meet = a.task === b.task || a.heldOut.some((row) => b.heldOut.includes(row));
    const settings = Object.keys({ ...a.settings, ...b.settings }).filter(
      (name) =>
        !NEUTRAL.includes(name) &&
        (meet || !perTask.includes(name)) &&
        JSON.stringify(a.settings[name]) !== JSON.stringify(b.settings[name]),
    );
    return meet && a.task !== b.task ? ['data', ...settings] : settings;
  };
  const valueOf = (run: E, name: string): unknown => (name === 'data' ? run.label : run.settings[name]);
  const groups: E[][] = [];
  for (const entrant of entrants) {
    const group = groups.find((runs) => runs.every((other) => differences(entrant, other).length === 0));
    if (!group?.push(entrant)) groups.push([entrant]);
  }
  const isShared = (name: string): boolean => groups.every(([run]) => valueOf(run, name) !== undefined);
  // A setting that only some methods have, such as a server's address, mostly follows from another.
  const telling = [...new Set(groups.flatMap(([a]) => groups.flatMap(([b]) => differences(a, b))))].sort(
    (a, b) => Number(isShared(b)) - Number(isShared(a)),
  );
  const names = groups.map(commonName);
  return groups.map((runs, index) => ({
    name: names.indexOf(names[index]) === names.lastIndexOf(names[index]) ? names[index] : runs[0].name,
    detail: [
      ...telling
        .filter((name) => (valueOf(runs[0], name) ?? false) !== false)
        .slice(0, MOST_DETAILS)
        .map((name) => describe(name, valueOf(runs[0], name))),
      ...(runs.length > 1 ? [counted(runs.length, 'run')] : []),
    ].join(', '),
    runs,
  }));
}

function describe(setting: string, value: unknown): string {
  const text = setting === 'model' ? lastPart(String(value)) : settingText(value);
  return flagOf(setting).slice(2) + (value === true ? '' : ` ${clip(text, 30)}`);
}

/** What the runs' names begin with, such as `arc` for `arc-1` and `arc-2`. */
function commonName(runs: Entrant[]): string {
  const [{ name }] = runs;
  if (runs.length === 1) return name;
  let length = name.length;
  while (!runs.every((run) => run.name.startsWith(name.slice(0, length)))) length--;
  const stem = name.slice(0, length).replace(/[-_.]\w?$|\d+$/, '');
  return stem.length > 1
    ? stem
    : listed(
        runs.map((run) => run.name),
        2,
      );
}
