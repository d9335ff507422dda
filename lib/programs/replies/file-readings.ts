// What the pieces of a reply make of one file.
import { MOST_READINGS, type Parsed } from '../../coevo/problem.js';
import { MOST_PROGRAM_BYTES } from '../codebase/codebase.js';
import { failure, type Failure } from '../measurement.js';
import { essenceOf, MARKER, split, withoutBlankEnds, type Parts } from '../regions.js';
import { boundIn, completed, type Completed, type Elsewhere } from './completion.js';
import { tiersOf } from './diffs.js';
import { applyEdits, isFound, type Edit } from './edits.js';
import { isElision, leftOut } from './elisions.js';
import { isBlank, shiftedTo, squeezed } from './indents.js';
import { regionsIn, withMoved } from './marked.js';
import { definitionsIn, isNamed, mentionsIn, outline } from './outline.js';
import type { Code, Piece } from './pieces.js';
import { familyOf, hasBraces, syntaxFault, type Family } from './syntax.js';

/** Each block is parsed, so of very many only the last are read, which are the corrections. */
const MAX_STEPS = 8;
/** Names on a fence for what is never a program's own code, unless the file is of that language. */
const OUTPUT = ['text', 'txt', 'plaintext', 'output', 'console', 'sh', 'bash', 'shell', 'json', 'latex', 'tex', 'math'];

/** A longer block that repeats only lines of another is a shorter version of it. */
const MOST_QUOTED = 3;

export interface File {
  path: string;
  /** As the task began, and as the parent has it. Both have plain line ends, and are empty for a new file. */
  start: string;
  text: string;
  elsewhere: Elsewhere;
}

/** Whole texts of the file, first as written and then by likelihood. With a fault, they are broken as far as can be told. */
export interface Texts {
  texts: string[];
  fault?: Failure;
}

/** A block of code, or a run of edits. */
type Step = { edits: Edit[] } | Code;

export function textsOf(file: File, pieces: Piece[]): Texts {
  const reader = new FileReader(file);
  const { steps, helpers } = reader.stepsIn(pieces);
  let [latest, others] = [[file.text], [] as string[]];
  let failed: (Texts & { step: Step }) | undefined;
  let asWritten: string[] = [];
  let hasStood = false;
  const defined = new Set<string>();
  for (const step of steps.slice(-MAX_STEPS)) {
    // An edit may mend a broken draft, and a correction may be written for the parent and not for its draft.
    const bases = [...new Set([...('edits' in step ? (failed?.texts.slice(0, 1) ?? []) : []), latest[0], file.text])];
    const tried = bases.map((base) => ({ base, ...reader.apply(step, base, helpers) }));
    const result = tried.find(({ fault }) => !fault);
    if (!result) {
      // Beside edits or a whole file, a broken block is a sketch. Beside a part, it is another part.
      if (!hasStood) failed = { ...tried.at(-1)!, step };
      continue;
    }
    if (result.texts.every((text) => essenceOf(text) === essenceOf(file.text)) && (failed || latest[0] !== file.text))
      continue;
    const isWhole = 'code' in step && reader.isWhole(step, result.texts[0]);
    if (failed && (isWhole || result.base === failed.texts[0] || reader.supersedes(step, failed.step)))
      failed = undefined;
    hasStood ||= isWhole || 'edits' in step;
    const isAgain = 'code' in step && reader.definedBy(step.code).some((name) => defined.has(name));
    if (latest[0] !== file.text && (isWhole || isAgain || undoes(file.text, latest[0], result.texts[0])))
      others = [...latest, ...others];
    if ('code' in step) reader.definedBy(step.code).forEach((name) => defined.add(name));
    latest = result.texts;
    // A document's readings differ only in where its block ends.
    asWritten = 'code' in step && reader.family !== 'text' ? latest.filter((text) => reader.isWhole(step, text)) : [];
  }
  if (failed) return { texts: latest[0] === file.text ? failed.texts : [], fault: failed.fault };
  const keyOf = (text: string): string => (hasBraces(reader.family) ? squeezed(text) : essenceOf(text));
  const texts = [...asWritten, ...latest, ...others];
  const keys = texts.map(keyOf);
  return { texts: texts.filter((_, index) => keys.indexOf(keys[index]) === index).slice(0, MOST_READINGS) };
}

/** Whether the later text lacks a change that the earlier one made, and so is another answer and not a further step. */
function undoes(parent: string, earlier: string, later: string): boolean {
  const [before, between, after] = [parent, earlier, later].map((text) => new Set(essenceOf(text).split('\n')));
  return (
    [...between].some((line) => !before.has(line) && !after.has(line)) ||
    [...before].some((line) => !between.has(line) && after.has(line))
  );
}

class FileReader {
  readonly family: Family;
  private readonly names: Set<string>;
  private isCheckable?: boolean;

  constructor(private readonly file: File) {
    this.family = familyOf(file.path);
    this.names = new Set(this.definedBy(file.text));
  }

  /** Leaves out examples of use, printed output and quotations. `helpers` only add imports or definitions. */
  stepsIn(pieces: Piece[]): { steps: Step[]; helpers: string[] } {
    const [steps, helpers, asides] = [[] as Step[], [] as string[], [] as Code[]];
    const add = (edit: Edit): void => {
      const last = steps.at(-1);
      if (last && 'edits' in last) last.edits.push(edit);
      else steps.push({ edits: [edit] });
    };
    const blocks = pieces.filter((piece) => 'code' in piece);
    const hasMarked = blocks.some(({ code }) => isMarked(code));
    let quoted: string[] | undefined;
    for (const piece of pieces) {
      if ('edit' in piece) add(piece.edit);
      if (!('code' in piece)) continue;
      const last = steps.at(-1);
      // In a document, a bare fence after a named one is likely to be the end of an inner block.
      if (this.family === 'text' && !piece.language && last && 'code' in last && last.language) continue;
      const [lines, search] = [piece.code.split('\n'), quoted];
      const isOwn = isMarked(piece.code) || this.definedBy(piece.code).some((name) => this.names.has(name));
      const isAside = !isOwn && (this.isForeign(piece) || isBeside(piece, blocks));
      quoted = !isAside && pieces.length > 1 && isFound(lines, this.file.text) ? lines : undefined;
      if (quoted || isAside) asides.push(piece);
      else if (isOwn) steps.push(piece);
      // "Replace this:", and then "with this:".
      else if (search && this.names.size > 0 && !this.isUse(piece.code))
        add({ tiers: [[{ search, replacement: lines }]] });
      else if (this.isAddition(piece.code) && this.setsVariable(piece.code)) steps.push(piece);
      else if (this.isAddition(piece.code)) {
        helpers.push(piece.code);
        asides.push(piece);
      } else if (hasMarked || this.isUse(piece.code) || (this.names.size > 0 && !this.isInRegion())) asides.push(piece);
      else steps.push(piece);
    }
    if (steps.length > 0 || asides.length === 0) return { steps, helpers };
    const rank = (piece: Code): number => Number(!this.isForeign(piece)) + Number(!this.isUse(piece.code));
    return {
      steps: asides.sort((a, b) => rank(b) - rank(a) || b.code.length - a.code.length).slice(0, 1),
      helpers: [],
    };
  }

  apply(step: Step, base: string, helpers: string[]): Texts {
    const texts = 'edits' in step ? this.edited(step.edits, base) : this.written(step, base);
    return texts.fault ? texts : { texts: texts.texts.map((text) => this.withHelpers(text, helpers)) };
  }

  /** Whether the block gave the text without help from the parent. */
  isWhole({ code }: Code, text: string): boolean {
    const given = new Set(code.split('\n').map(squeezed));
    const parts = split(text);
    const own = typeof parts === 'object' && parts.regions.length > 0 ? parts.regions.join('') : text;
    return own.split('\n').every((line) => isBlank(line) || given.has(squeezed(line)));
  }

  supersedes(step: Step, earlier: Step): boolean {
    if ('edits' in earlier) return false;
    if ('edits' in step) return true;
    const names = new Set(this.definedBy(step.code));
    return this.definedBy(earlier.code).every((name) => names.has(name) || !this.names.has(name));
  }

  private edited(edits: Edit[], base: string): Texts {
    const own = new Set(base.split('\n').map(squeezed));
    const tried = new Map<string, Texts>();
    const inManner = (manner: Parameters<typeof applyEdits>[2]): Texts[] => {
      const result = applyEdits(base, edits, manner);
      if (!result.ok) return [{ texts: [], fault: result as Failure }];
      return result.solution.map((text) => {
        const gap = text.split('\n').find((line) => !own.has(squeezed(line)) && isElision(line));
        if (gap !== undefined) return { texts: [], fault: leftOut(gap) };
        return tried.get(text) ?? tried.set(text, this.checked(this.fitted(text, base, true))).get(text)!;
      });
    };
    const usual = inManner('shift');
    if (usual[0].texts.length === 0 && tried.size === 0) return usual[0];
    // Where indents have no meaning, or cannot be checked, the plainest reading of them will do.
    if (this.family !== 'python') return soundAmong(usual);
    const likely = soundAmong([...usual, ...inManner('align')]);
    return likely.fault ? soundAmong([likely, ...inManner('first'), ...inManner('forced')]) : likely;
  }

  private written({ code, longer = [] }: Code, base: string): Texts {
    const read = (text: string): Texts => this.checked(this.fitted(text, base, false));
    // A diff is sometimes fenced as the language that it changes.
    if (this.family !== 'text' && /^[+-]\s/m.test(code)) {
      const patched = this.edited([{ tiers: tiersOf(code.split('\n')), hunk: {} }], base);
      if (!patched.fault) return patched;
    }
    const first = read(code);
    if (this.family === 'text') {
      // Nothing shows where a document ends, if bare fences follow it.
      const run = longer.slice(
        0,
        [...longer, { isBare: false }].findIndex(({ isBare }) => !isBare),
      );
      return soundAmong([...run.reverse().map((one) => read(one.code)), first]);
    }
    if (!first.fault) return first;
    for (const one of longer) {
      const whole = read(one.code);
      if (!whole.fault) return whole;
    }
    return first;
  }

  /** The whole file for that code. `isEdited` code is all of the file already, and lacks only what was deleted. */
  private fitted(code: string, base: string, isEdited: boolean): Parsed<Completed> {
    if (code.length > MOST_PROGRAM_BYTES) return failure('unreadable', 'The program is too long.');
    const { family, file } = this;
    const complete = (old: string, text: string, around: string, isMarked: boolean): Parsed<Completed> =>
      isEdited
        ? { ok: true, solution: { codes: [text] } }
        : completed(old, text, { family, start: file.start, around, elsewhere: file.elsewhere, isMarked });
    const old = split(base) as Parts;
    if (!isMarked(file.start) || typeof old === 'string') {
      return complete(base, family === 'text' || isEdited ? code : shiftedTo(code, ''), '', false);
    }

    const written = regionsIn(code, old, family);
    if (!written.ok) return written;
    const { regions, above, below } = written.solution;
    const results: Completed[] = [];
    for (const [index, region] of regions.entries()) {
      const others = old.regions.map((text, other) => (other === index ? '' : (regions[other] ?? text)));
      const around = [...old.fixed, ...others, ...[...above, ...below].flatMap(({ lines }) => lines)].join('\n');
      const own = withoutBlankEnds(old.regions[index]);
      const result = complete(own, withoutBlankEnds(region ?? own), around, written.solution.isMarked);
      if (!result.ok) return result;
      results.push(result.solution);
    }
    const codes: string[] = [];
    for (let rank = 0; rank < Math.max(...results.map((result) => result.codes.length)); rank++) {
      const moved = withMoved(
        results.map((result) => result.codes[rank] ?? result.codes.at(-1)!),
        written.solution,
        old,
        family,
      );
      if (!moved.ok) return moved;
      codes.push(old.fixed[0] + moved.solution.map((text, index) => `${text}\n${old.fixed[index + 1]}`).join(''));
    }
    return { ok: true, solution: { codes: [...new Set(codes)], doubt: results.find(({ doubt }) => doubt)?.doubt } };
  }

  private checked(fitted: Parsed<Completed>): Texts {
    if (!fitted.ok) return { texts: [], fault: fitted as Failure };
    const { codes, doubt } = fitted.solution;
    return soundAmong(
      codes.map((text) => {
        const fault = syntaxFault(text, this.family);
        // A check that fails the task's own file does not know its language well enough.
        if (fault) this.isCheckable ??= !syntaxFault(this.file.start, this.family);
        return { texts: [text], fault: fault && this.isCheckable ? failure('unreadable', fault) : doubt };
      }),
    );
  }

  /** Adds the imports and definitions from other blocks that the text uses and lacks. */
  private withHelpers(text: string, helpers: string[]): string {
    for (const helper of helpers.slice(-MAX_STEPS).reverse()) {
      const [used, bound] = [mentionsIn(text, this.family), boundIn(text, this.family)];
      const own = new Set(outline(text, this.family).map(({ name }) => name));
      const isWanted = outline(helper, this.family).some((unit) => {
        const name = isNamed(unit) ? unit.name : unit.kind === 'import' && /(\w+)\W*$/.exec(unit.name.slice(-80))?.[1];
        return !own.has(unit.name) && name && !bound.has(name) && (used.has(name) || unit.name.startsWith('#'));
      });
      const joined = isWanted && this.checked(this.fitted(`...\n${helper}`, text, false));
      if (joined && !joined.fault) [text] = joined.texts;
    }
    return text;
  }

  definedBy(code: string): string[] {
    return this.family === 'text' ? [] : definitionsIn(outline(code, this.family), this.family);
  }

  private isForeign({ language }: Code): boolean {
    const family = familyOf(language);
    if (this.family === 'text') return family !== 'text';
    return (
      !this.file.path.endsWith(language) && (family === 'text' ? OUTPUT.includes(language) : family !== this.family)
    );
  }

  /** Whether the code imports the file, as an example of its use does. */
  private isUse(code: string): boolean {
    const module = /([^/.]*)[^/]*$/.exec(this.file.path)![1];
    const imports = outline(code, this.family).filter(({ kind }) => kind === 'import');
    return (
      code.startsWith('>>> ') ||
      imports.some(({ name }) => name.split(/\W+/).slice(0, 6).includes(module) && !name.startsWith('#'))
    );
  }

  private isAddition(code: string): boolean {
    const isPlain = outline(code, this.family).every(({ kind }) => kind !== 'statement');
    return this.names.size > 0 && !this.isInRegion() && isPlain && !this.isUse(code);
  }

  private setsVariable(code: string): boolean {
    const own = new Set(
      outline(this.file.text, this.family)
        .filter(isNamed)
        .map(({ name }) => name),
    );
    return outline(code, this.family).some((unit) => isNamed(unit) && own.has(unit.name));
  }

  /** Whether a region holds only statements, so that its code need define nothing. */
  private isInRegion(): boolean {
    const parts = split(this.file.text);
    return typeof parts === 'object' && parts.regions.some((region) => this.definedBy(region).length === 0);
  }
}

/** Whether a block only quotes another, or is printed output: it has another name on its fence, and no line in common. */
function isBeside({ code, language }: Code, blocks: Code[]): boolean {
  const main = blocks.find((block) => block.language && !OUTPUT.includes(block.language));
  if (!main || main.code === code) return false;
  const lines = new Set(main.code.split('\n').map(squeezed));
  const shared = code
    .split('\n')
    .filter((line) => !isBlank(line))
    .map((line) => lines.has(squeezed(line)));
  if (shared.length <= MOST_QUOTED && shared.every(Boolean)) return true;
  return (!language || OUTPUT.includes(language)) && !shared.some(Boolean);
}

function isMarked(code: string): boolean {
  return code.split('\n').some((line) => MARKER.test(line));
}

/** Those without a fault, or else the first. */
function soundAmong(all: Texts[]): Texts {
  const sound = all.filter(({ fault }) => !fault);
  return sound.length > 0 ? { texts: [...new Set(sound.flatMap(({ texts }) => texts))] } : all[0];
}
