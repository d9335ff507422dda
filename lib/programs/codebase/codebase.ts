// The files of a task that may change, whether one or several, and the programs that can be made of them.
import type { Parsed } from '../../coevo/problem.js';
import { clipped, paragraphs } from '../../strings.js';
import type { Task } from '../folder.js';
import { failure } from '../measurement.js';
import { plain, Regions } from '../regions.js';
import { filesInListing, listingOf } from './listing.js';
import { isAmong, isHarness, matcherOf } from './paths.js';
import { byPath, overlayOf, type Program } from './program.js';

/** Of one file. It is more than a model can be shown twice and write again. */
export const MOST_PROGRAM_BYTES = 256 * 1024;
/** Of all the files that a model is shown: about 500,000 tokens, which only the longest contexts hold. */
export const MOST_SHOWN_BYTES = 2 * 1024 * 1024;
/** No change that a person would review adds more. */
const MOST_NEW_FILES = 100;

/** Names that every system and shell takes, and none of them hidden. */
const NEW_PATH = /^(?!.{200})[\p{L}\p{N}_][\p{L}\p{N}_.+-]*(\/[\p{L}\p{N}_][\p{L}\p{N}_.+-]*)*$/u;
const UNCHANGED = 'No file differs from the starting program.';
/** The characters of a path that a refusal quotes. */
const MAX_QUOTED = 200;

export interface Change {
  path: string;
  /** Undefined for a new file. */
  before?: string;
  /** Undefined for a file that only the earlier program has. */
  after?: string;
}

export class Codebase {
  private readonly regions: Map<string, Regions>;
  private readonly isOpen: (path: string) => boolean;

  constructor(
    private readonly task: Pick<Task, 'program' | 'sources'>,
    readonly start: Program,
  ) {
    const { files, patterns = [], closed = [] } = task.sources ?? { files: overlayOf(start, task.program) };
    const matches = matcherOf(patterns);
    this.regions = new Map(byPath(Object.entries(files)).map(([path, text]) => [path, new Regions(text, path)]));
    this.isOpen = (path) => matches(path) && !isAmong(closed, path) && !isHarness(path);
  }

  /** Whether the task is one file, and a program is that file's text. */
  get isSingle(): boolean {
    return this.task.sources === undefined;
  }

  /** Of the files that may change, as the task began. */
  get paths(): string[] {
    return [...this.regions.keys()];
  }

  /** A new file has no marked regions, and all of it may change. */
  regionsOf(path: string): Regions {
    return this.regions.get(path) ?? new Regions('', path);
  }

  /** Every file that may change, as that program has it, with its own line ends. */
  filesOf(program: Program): Map<string, string> {
    const first = Array.from(this.regions, ([path, { start }]): [string, string] => [path, start]);
    return new Map(byPath(new Map([...first, ...Object.entries(overlayOf(program, this.task.program))])));
  }

  changesOf(program: Program, from = this.start): Change[] {
    const [before, after] = [this.filesOf(from), this.filesOf(program)];
    return byPath(new Map([...before, ...after]))
      .map(([path]) => ({ path, before: before.get(path), after: after.get(path) }))
      .filter(({ before, after }) => before !== after);
  }

  /** Whether a model may change or make the file. */
  mayWrite(path: string): boolean {
    return this.regions.has(path) || (NEW_PATH.test(path) && this.isOpen(path));
  }

  /** The parent with these files written anew. Each code is a whole file, or its marked regions alone. */
  fill(written: Iterable<[path: string, code: string]>, parent = this.start): Parsed<Program> {
    const files = this.filesOf(parent);
    for (const [path, code] of written) {
      const filled = this.fillFile(path, code, files);
      if (!filled.ok) return filled;
      files.set(path, filled.solution);
    }
    if (this.isSingle) return { ok: true, solution: files.get(this.task.program)! };
    const changed = byPath(files).filter(([path, text]) => text !== this.regions.get(path)?.start);
    const bytes = changed.reduce((total, [, text]) => total + Buffer.byteLength(text), 0);
    if (bytes > MOST_SHOWN_BYTES || files.size > this.regions.size + MOST_NEW_FILES) {
      return failure('unreadable', 'The program is too long, or has too many new files.');
    }
    return { ok: true, solution: Object.fromEntries(changed) };
  }

  /** The program as one text, for records and tables. Of several files, it lists those that have changed. */
  codeOf(program: Program): string {
    return typeof program === 'string' ? plain(program) : listingOf(byPath(Object.entries(program))) || UNCHANGED;
  }

  /** The inverse of `codeOf`. */
  parse(code: string): Parsed<Program> {
    if (!code.trim()) return failure('unreadable', 'The reply held no code.');
    const files: [string, string][] = this.isSingle ? [[this.task.program, code]] : filesInListing(code);
    if (files.length > 0 || code === UNCHANGED) return this.fill(files);
    return failure('unreadable', 'Put each file in a block of its own, under a line "File: PATH".');
  }

  /** Each file in a fence under its path. Beside a program that has been shown, only the files that differ from it. */
  show(program: Program, beside?: Program): string {
    if (beside === undefined) {
      // Unchanged files come first, so that a server's cache holds them for other parents too.
      const rank = ([path, text]: [string, string]): number => Number(text !== this.regions.get(path)?.start);
      return listingOf([...this.filesOf(program)].sort((a, b) => rank(a) - rank(b)));
    }
    const changes = this.changesOf(program, beside);
    const lacking = changes.filter(({ after }) => after === undefined).map(({ path }) => path);
    return paragraphs(
      listingOf(changes.flatMap(({ path, after }) => (after === undefined ? [] : [[path, after] as [string, string]]))),
      lacking.length > 0 && `It does not have ${lacking.join(', ')}.`,
      'Every other file is as in the first program shown.',
    );
  }

  private fillFile(path: string, code: string, files: Map<string, string>): Parsed<string> {
    const name = clipped(path, MAX_QUOTED);
    if (
      !files.has(path) &&
      (!this.mayWrite(path) || clashes(path, [...files.keys(), ...(this.task.sources?.closed ?? [])]))
    ) {
      return failure('region', `${name} is not among the files that may be changed or made.`);
    }
    if (Buffer.byteLength(code) > MOST_PROGRAM_BYTES) {
      return failure('unreadable', `${this.isSingle ? 'The program' : name} is too long.`);
    }
    const filled = this.regionsOf(path).fill(code);
    // A patch without git's own header cannot make an empty file.
    if (filled.ok && !this.regions.has(path)) return { ok: true, solution: filled.solution || '\n' };
    return filled.ok || this.isSingle ? filled : { ...filled, reason: `${name}: ${filled.reason}` };
  }
}

/** A name cannot be both a file's and a folder's, and some systems do not tell upper case from lower. */
function clashes(path: string, others: string[]): boolean {
  const own = path.toLowerCase();
  return others.map((other) => other.toLowerCase()).some((other) => isAmong([other], own) || isAmong([own], other));
}
