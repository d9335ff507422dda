// The programs that a model's reply may stand for. It lists the readings, and keeps those that give a sound, changed
// program. It never chooses between two that remain: the evaluator does.
import type { ChatReply } from '../../chat/model.js';
import { CUT_OFF, MOST_READINGS, type Readings, type Refusal } from '../../coevo/problem.js';
import type { Codebase } from '../codebase/codebase.js';
import { identityOf, type Program } from '../codebase/program.js';
import { failure } from '../measurement.js';
import { MARKER, plain } from '../regions.js';
import { byFile } from './destinations.js';
import { textsOf } from './file-readings.js';
import { isBlank } from './indents.js';
import { definitionsIn, mentionsIn, outline } from './outline.js';
import type { Piece } from './pieces.js';
import { scan } from './scan.js';
import { familyOf, type Family } from './syntax.js';

/** Each searches a whole file, so their number is bounded. */
const MAX_PIECES = 100;
const NO_BREAK = '\u00a0';

interface Programs {
  programs: Program[];
  fault?: Refusal;
}

export function readingsOf(
  { text, cutOff }: Pick<ChatReply, 'text' | 'cutOff'>,
  shown: Program[],
  codebase: Codebase,
): Readings<Program> {
  const reply = withPlainIndents(plain(text), codebase);
  const { pieces, words } = scan(reply);
  const { programs, fault } = programsIn(
    pieces.length > 0 || cutOff ? pieces : unfencedIn(reply, codebase),
    cutOff,
    shown.length > 0 ? shown : [codebase.start],
    codebase,
  );
  return { solutions: programs.map((solution) => ({ solution, code: codebase.codeOf(solution) })), fault, words };
}

/** Some models indent with no-break spaces, which no compiler takes. A task whose own files have any keeps them. */
function withPlainIndents(reply: string, codebase: Codebase): string {
  if (codebase.paths.some((path) => codebase.regionsOf(path).start.includes(NO_BREAK))) return reply;
  return reply.replace(/^[+-]?[ \t\u00a0]+/gm, (indent) => indent.replaceAll(NO_BREAK, ' '));
}

function programsIn(given: Piece[], cutOff: boolean, parents: Program[], codebase: Codebase): Programs {
  const refused = (reason: string): Programs => ({ programs: [], fault: failure('unreadable', reason) });
  const pieces = given.filter((piece) => !(cutOff && 'code' in piece && piece.isOpen));
  // Edits or files that were cut short would give a part of the change.
  if (cutOff && (pieces.length === 0 || !codebase.isSingle || !pieces.every((piece) => 'code' in piece)))
    return refused(CUT_OFF);
  if (pieces.length === 0) return refused('The reply held no code.');
  if (pieces.length > MAX_PIECES) return refused(`Give at most ${MAX_PIECES} edits, or the whole code.`);
  const broken = pieces.find((piece) => 'fault' in piece);
  if (broken) return refused(broken.fault);

  // A reply changes the first program that it was shown, unless it fits only another.
  let first: Programs | undefined;
  for (const parent of parents) {
    const result = childrenOf(parent, pieces, codebase);
    if (!result.fault) return result;
    first ??= result;
  }
  return cutOff ? refused(CUT_OFF) : first!;
}

function childrenOf(parent: Program, pieces: Piece[], codebase: Codebase): Programs {
  const files = new Map(Array.from(codebase.filesOf(parent), ([path, text]) => [path, plain(text)]));
  const groups = byFile(pieces, files, codebase);
  if (!groups.ok) return { programs: [], fault: groups };
  const starts = new Map(codebase.paths.map((path) => [path, plain(codebase.regionsOf(path).start)]));
  const changedFiles = new Map(files);
  for (const [path, own] of groups.solution) changedFiles.set(path, roughly(files.get(path) ?? '', own));
  const [atStart, now] = [starts, changedFiles].map((texts) => namesBeside(texts, mentionsIn));
  const [definedAtStart, definedNow] = [starts, changedFiles].map((texts) =>
    namesBeside(texts, (text, family) => new Set(definitionsIn(outline(text, family), family))),
  );
  const written = Array.from(groups.solution, ([path, own]) => {
    const hasGained = (name: string): boolean => definedNow(path)(name) && !definedAtStart(path)(name);
    const elsewhere = { atStart: atStart(path), now: now(path), hasGained };
    return { path, ...textsOf({ path, start: starts.get(path) ?? '', text: files.get(path) ?? '', elsewhere }, own) };
  });
  const faults = written.flatMap(({ path, fault }) =>
    fault ? [{ ...fault, reason: codebase.isSingle ? fault.reason : `${path}: ${fault.reason}` }] : [],
  );
  const fault =
    faults.length > 0
      ? {
          ...faults[0],
          reason: faults
            .slice(0, 3)
            .map(({ reason }) => reason)
            .join('\n\n'),
        }
      : undefined;
  if (written.some(({ texts }) => texts.length === 0)) return { programs: [], fault };

  // Drafts of several files belong together, and so do their corrections, their whole texts, and their parts put back.
  const filled = Array.from({ length: fault ? 1 : MOST_READINGS }, (_, rank) =>
    codebase.fill(
      written.map(({ path, texts }): [string, string] => [path, texts[rank] ?? texts[0]]),
      parent,
    ),
  );
  const programs = filled.flatMap((result) => (result.ok ? [result.solution] : []));
  if (programs.length === 0) return { programs, fault: filled[0] as Refusal };
  const identities = [parent, ...programs].map(identityOf);
  const changed = programs.filter((_, index) => identities.indexOf(identities[index + 1]) === index + 1);
  return { programs: changed.length > 0 ? changed : programs.slice(0, 1), fault };
}

/** Near enough to what the pieces make of a file to show which names it then mentions. */
function roughly(text: string, pieces: Piece[]): string {
  const codes = pieces.flatMap((piece) => ('code' in piece ? piece.code : []));
  return codes.length === pieces.length ? codes.join('\n') : text;
}

type Names = Pick<Set<string>, 'has'>;

/** For a path, whether any other file has a name. A file is read only once a name is asked for. */
function namesBeside(
  files: Map<string, string>,
  namesIn: (text: string, family: Family) => Names,
): (path: string) => (name: string) => boolean {
  let all: [string, Names][] | undefined;
  return (path) => (name) => {
    all ??= Array.from(files, ([own, text]) => [own, namesIn(text, familyOf(own))]);
    return all.some(([own, names]) => own !== path && names.has(name));
  };
}

/** The code of a reply that has no fence: all that follows its label, or else from the first line of code to the last. */
function unfencedIn(reply: string, codebase: Codebase): Piece[] {
  const [path] = codebase.paths;
  const family = familyOf(path);
  const label = /^[#* ]{0,6}code[* ]{0,3}:[* ]{0,3}/im.exec(reply);
  let code = (label ? reply.slice(label.index + label[0].length) : reply).replace(
    /^`{1,2}(?!`)|(?<!`)`{1,2}\s{0,9}$/g,
    '',
  );
  if (family === 'text') {
    const own = new Set(plain(codebase.regionsOf(path).start).split('\n'));
    if (!label && !code.split('\n').some((line) => !isBlank(line) && own.has(line))) return [];
  } else {
    // An apostrophe in prose opens a string, which ends with its line.
    const units = outline(`;\n${code}`, family).slice(1);
    const isCode = units.map(({ kind, lines }) => {
      const first = lines.find((line) => !isBlank(line)) ?? '';
      return (
        MARKER.test(first) ||
        (kind === 'statement' ? /^\s|^[\w.]+\(|^(if|for|while|return) /.test(first) : kind !== 'comment')
      );
    });
    const [from, to] = [label ? 0 : isCode.indexOf(true), isCode.lastIndexOf(true) + 1];
    code = units
      .slice(Math.max(0, from), to)
      .flatMap(({ lines }) => lines)
      .join('\n');
  }
  return isBlank(code) ? [] : [{ from: 0, to: 0, code: code.replace(/^\s*\n/, ''), language: '' }];
}
