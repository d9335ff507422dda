// Turns the paths and globs under `program` and `context` into the files that may change, and those that are only read.
import { join, posix } from 'node:path';
import { InputError } from '../../errors.js';
import { counted, listed } from '../../report/parts/words.js';
import { sum } from '../../statistics.js';
import { LISTED } from '../copy/notes.js';
import type { Task, TaskFolder } from '../folder.js';
import { Regions } from '../regions.js';
import type { Copy, TaskFile } from '../snapshot.js';
import { MOST_PROGRAM_BYTES, MOST_SHOWN_BYTES } from './codebase.js';
import { harnessOf } from './harness.js';
import { usersOf } from './mentions.js';
import { baseOf, isAmong, isHarness, isTest, matcherOf } from './paths.js';
import type { Files, Program } from './program.js';

const DATA = /\.(jsonl?|[ct]sv|txt|ya?ml|toml|xml|dat|in|out)$/i;

export interface Chosen {
  task: Task;
  start: Program;
  /** The first says what may change. */
  notes: string[];
}

/** `absent` are the paths that were kept out of the copy on purpose. */
export function chooseFiles(
  folder: string,
  read: Pick<TaskFolder, 'task' | 'programs' | 'context'>,
  copy: Copy,
  absent: string[],
): Chosen {
  const { task, programs = [task.program], context = [] } = read;
  const chooser = new Chooser(folder, copy, absent);
  const [program, ...others] = programs;
  const isSingle = others.length === 0 && chooser.isFile(program);
  const shown = chooser.context(context, programs);
  const chosen = isSingle ? chooser.single(task, program) : chooser.several(task, programs, Object.keys(shown));
  checkTotal({ ...shown, ...(chosen.task.sources?.files ?? { [program]: chosen.start as string }) });
  if (context.length === 0) return { ...chosen, notes: [...chosen.notes, ...chooser.notes] };
  const reading = `The model also reads ${listed(Object.keys(shown), LISTED)}.`;
  return { ...chosen, task: { ...chosen.task, context: shown }, notes: [...chosen.notes, reading, ...chooser.notes] };
}

class Chooser {
  readonly notes: string[] = [];
  private readonly files: Map<string, TaskFile>;

  constructor(
    private readonly folder: string,
    private readonly copy: Copy,
    private readonly absent: string[],
  ) {
    this.files = new Map(copy.files.map((file) => [file.path, file]));
  }

  isFile(path: string): boolean {
    return this.files.has(path);
  }

  /** A patch cannot pass through a link, so a program that is one stands for the file behind it. */
  single(task: Task, given: string): Chosen {
    const program = this.sourceOf(given);
    const start = this.textOf('program', program);
    if (!start.trim())
      throw this.refusal('program', program, 'is empty. Start from the simplest program that the evaluator accepts');
    const { isMarked, count } = new Regions(start, join(this.folder, program));
    const changing = isMarked ? `Its ${count === 1 ? 'marked region' : `${count} marked regions`}` : 'All of it';
    const inPlace = task.slot === given && { slot: program, ...this.aliasesOf([program]) };
    return { task: { ...task, program, ...inPlace }, start, notes: [`Improving ${program}. ${changing} may change`] };
  }

  several(task: Task, entries: string[], context: string[]): Chosen {
    const { paths, reached, patterns, barred } = this.expand('program', entries);
    const harness = harnessOf(task, this.files);
    const [judges, scripts, named] = [harness.judges, harness.scripts, harness.named].map((all) =>
      all.map((path) => this.sourceOf(path)),
    );
    const script = paths.find((path) => judges.includes(path));
    if (script)
      throw this.refusal(
        'program',
        script,
        'is what a command runs to give the score, so it cannot change. List it under context',
      );
    // A new file beside the evaluator, or where its command starts, could be loaded in place of a module that it uses.
    const exposed = ['.', ...scripts.map((path) => posix.dirname(path))];
    const open = patterns.filter((pattern) => !exposed.some((place) => isAmong([baseOf(pattern)], place)));
    // In a folder that is set apart for the program, a source that a command names is only compiled or scored.
    const isApart = matcherOf(open);
    const isGuarded = (path: string): boolean =>
      isHarness(path) || (named.includes(path) && (!isApart(path) || DATA.test(path)));
    const free = reached.filter((path) => !context.includes(path));
    const guarded = free.filter(isGuarded);
    const files = this.textsOf(
      'program',
      paths,
      free.filter((path) => !isGuarded(path)),
    );
    const kept = `These cannot change, as they are tests, build files or named in a command: ${listed(guarded, LISTED)}. To let one change, list its own path under program.`;
    checkTotal(files);
    const all = Object.keys(files);
    if (all.length === 0)
      throw new InputError(
        [`No file of ${this.folder} may change.`, ...(guarded.length > 0 ? [kept] : []), ...this.notes].join(' '),
      );

    const doubtful = all.filter((path) => !paths.includes(path) && !isApart(path));
    this.checkUnused(doubtful, [...named, ...[...this.files.keys()].filter(isTest)], all);

    const marked = all.filter((path) => new Regions(files[path], join(this.folder, path)).isMarked);
    const size = `${counted(all.length, 'file')} (${kilobytes(bytesOf(files))})`;
    const changing = marked.length > 0 ? `In ${listed(marked, LISTED)} only marked regions` : 'All their lines';
    const notes = [
      `Improving ${size}: ${listed(all, LISTED)}. ${changing} may change`,
      open.length > 0 && `New files may be made in ${listed(open, LISTED)}.`,
      guarded.length > 0 && kept,
      open.length < patterns.length &&
        `No file may be made in ${listed(patterns.filter((pattern) => !open.includes(pattern)))}, where the evaluator could load it.`,
    ].filter((note) => note !== false);
    const sources = { files, patterns: open, closed: this.closedIn(open, files, barred) };
    return { task: { ...task, program: entries.join(', '), sources, ...this.aliasesOf(all) }, start: {}, notes };
  }

  /** A file that `program` names by its own path may change, even if a folder or a glob here reaches it. */
  context(entries: string[], programs: string[]): Files {
    const { paths, reached } = this.expand('context', entries);
    const changing = programs.filter((path) => this.isFile(path)).map((path) => this.sourceOf(path));
    const both = paths.find((path) => changing.includes(path));
    if (both) throw this.refusal('context', both, 'is under program too. Keep it in one of them');
    return this.textsOf(
      'context',
      paths,
      reached.filter((path) => !changing.includes(path)),
    );
  }

  /** Among the evaluator's own files, one that it uses may be the program or its helper, and only the user knows which. */
  private checkUnused(doubtful: string[], judges: string[], changing: string[]): void {
    const users = doubtful.length > 0 ? usersOf(doubtful, judges, changing, this.files) : new Map<string, string>();
    if (users.size === 0) return;
    const uses = Array.from(users, ([path, user]) => `${path} (in ${user})`);
    throw new InputError(
      `A folder or glob under program reaches files that the evaluator or a test uses: ${listed(uses, LISTED)}. A candidate could change its score through a helper. ` +
        "List each under program, by its own path or its own folder, if it should change. Otherwise list it under context, or take it out with '!PATH'.",
    );
  }

  /** The files that are named by their own `paths`, and those that folders and globs have `reached`. */
  private expand(key: string, entries: string[]): Record<'paths' | 'reached' | 'patterns' | 'barred', string[]> {
    const others = entries.filter((entry) => !this.isFile(entry));
    const barred = others.filter((entry) => entry.startsWith('!')).map((entry) => entry.slice(1));
    const patterns = others.filter((entry) => !entry.startsWith('!'));
    const paths = entries.filter((entry) => this.isFile(entry)).map((path) => this.sourceOf(path));
    const visible = this.copy.files
      .filter(({ path, heldOut }) => !heldOut && !/(^|\/)\./.test(path))
      .map(({ path }) => path);
    const idle = [...patterns, ...barred].find((pattern) => !visible.some(matcherOf([pattern])));
    if (idle !== undefined) throw this.refusal(key, idle, NOT_COPIED);
    const [matches, isBarred] = [matcherOf(patterns), matcherOf(barred)];
    const reached = visible.filter(
      (path) => matches(path) && !isBarred(path) && !paths.includes(path) && this.sourceOf(path) === path,
    );
    return { paths, reached, patterns, barred };
  }

  /** A file that was named must be fit to show. One that was only reached is passed over, with a note. */
  private textsOf(key: string, paths: string[], reached: string[]): Files {
    const unfit = new Set(reached.filter((path) => this.faultOf(key, path)));
    if (unfit.size > 0) {
      this.notes.push(
        `Passed over in ${key}, as not UTF-8 text, over ${kilobytes(MOST_PROGRAM_BYTES)} or holding a key: ${listed([...unfit], LISTED)}.`,
      );
    }
    const all = [...paths, ...reached.filter((path) => !unfit.has(path))].sort();
    return Object.fromEntries(all.map((path) => [path, this.textOf(key, path)]));
  }

  private textOf(key: string, path: string): string {
    const fault = this.faultOf(key, path);
    if (fault) throw this.refusal(key, path, fault);
    return this.files.get(path)!.bytes.toString();
  }

  private faultOf(key: string, path: string): string | undefined {
    const { bytes, heldOut } = this.files.get(path)!;
    if (heldOut) return NOT_COPIED;
    if (/\p{Cc}/u.test(path)) return 'has a control character in its name. Rename it';
    if (bytes.length > MOST_PROGRAM_BYTES) {
      return `is over ${kilobytes(MOST_PROGRAM_BYTES)}, and a model is shown all of it. Move the part that matters to a file of its own`;
    }
    // A patch against any other text would not apply.
    if (!bytes.equals(Buffer.from(bytes.toString())) || bytes.includes(0)) return 'is not UTF-8. Save it as UTF-8';
    if (key === 'program' && this.copy.blanked.includes(path)) return 'holds an api_key. Move that to another file';
    return undefined;
  }

  /** All else that is on the disk where these patterns reach. A patch that made one of them anew would not apply. */
  private closedIn(patterns: string[], files: Files, barred: string[]): string[] {
    const { leftOut, ignored, links } = this.copy;
    const bases = patterns.map(baseOf);
    const others = [...this.files.keys()].filter((path) => !Object.hasOwn(files, path));
    return [...others, ...leftOut, ...ignored, ...links, ...this.absent, ...barred].filter(
      (path) => isAmong(bases, path) || bases.some((base) => isAmong([path], base)),
    );
  }

  private aliasesOf(paths: string[]): Pick<Task, 'aliases'> {
    const aliases = [...this.copy.sources].filter(([path, source]) => path !== source && paths.includes(source));
    return aliases.length > 0 ? { aliases: Object.fromEntries(aliases) } : {};
  }

  private sourceOf(path: string): string {
    return this.copy.sources.get(path) ?? path;
  }

  private refusal(key: string, path: string, cause: string): InputError {
    return new InputError(`The ${key} ${join(this.folder, path)} ${cause}.`);
  }
}

const NOT_COPIED =
  'is not among the files that are copied. Name what is in the folder and is not hidden, ignored by git, excluded or held out';

const bytesOf = (files: Files): number => sum(Object.values(files).map((text) => Buffer.byteLength(text)));
const kilobytes = (bytes: number): string => `${Math.ceil(bytes / 1024)} kB`;

function checkTotal(files: Files): void {
  if (bytesOf(files) <= MOST_SHOWN_BYTES) return;
  const largest = Object.keys(files).sort((a, b) => files[b].length - files[a].length);
  throw new InputError(
    `The files under program and context have ${kilobytes(bytesOf(files))}, and a model can be shown ${kilobytes(MOST_SHOWN_BYTES)}. ` +
      `Name only those that matter: the evaluator still gets the rest. The largest are ${listed(largest.slice(0, 3))}.`,
  );
}
