// Makes a whole of code that may be only a part, such as the one function that a model changed.
import type { Parsed } from '../../coevo/problem.js';
import { failure, type Failure } from '../measurement.js';
import { expanded, isElision, isStub, leftOut, mayBeElision } from './elisions.js';
import { indentOf, isBlank, shiftedTo, squeezed } from './indents.js';
import { definitionsIn, insideOf, isNamed, MAIN, mentionsIn, outline, textOf, type Unit } from './outline.js';
import { hasBraces, masked, type Family } from './syntax.js';

/** A class in a namespace in a file. Deeper code is compared as a whole. */
const MAX_DEPTH = 2;

/** The names that a program's other files mention: as the task began, and with the reply's changes. */
export interface Elsewhere {
  atStart(name: string): boolean;
  now(name: string): boolean;
  /** Whether one of them defines it now, and none did at first. */
  hasGained(name: string): boolean;
}

export interface Setting {
  family: Family;
  /** The file as the task began. The evaluator may call whatever that defines. */
  start: string;
  /** The rest of the file, which stays. */
  around: string;
  elsewhere: Elsewhere;
  /** Whether the code came between markers, which says that it is whole. */
  isMarked: boolean;
}

export interface Completed {
  /** The likeliest first. */
  codes: string[];
  doubt?: Failure;
}

/** What `code` may stand for in place of `old`. */
export function completed(old: string, code: string, setting: Setting): Parsed<Completed> {
  const { family, start, around, elsewhere, isMarked } = setting;
  const before = family === 'text' ? [] : outline(old, family);
  if (!before.some(({ kind }) => kind === 'definition')) {
    const lines = expanded(code.split('\n'), old.split('\n'));
    return lines.ok ? { ok: true, solution: { codes: [lines.solution.join('\n')] } } : lines;
  }

  const written = inTheirClass(before, outline(code, family), family);
  const [merged, literal] = [true, false].map((keeps) => joined(before, written, family, keeps));
  if (!merged.ok) return merged;
  if (!literal.ok) return literal;
  const { isPart } = literal.solution;
  const mayBeWhole = isMarked || looksWhole(before, written);
  const outer = new Set(before);
  // What has moved to another file would be defined twice if it were put back.
  const missing = literal.solution.missing.filter(
    (unit) => !(mayBeWhole && outer.has(unit) && elsewhere.hasGained(unit.name)),
  );
  const whole = withImports(before, literal.solution.units, setting);
  const [all, alone] = [textOf(merged.solution.units), textOf(whole)];

  const [used, bound] = [mentionsIn(`${alone}\n${around}`, family), boundIn(`${alone}\n${around}`, family)];
  const [atStart, first] = [mentionsIn(start, family), new Set(definitionsIn(outline(start, family), family))];
  const dropped = missing.filter(({ kind, name }) => kind === 'definition' && first.has(name) && !used.has(name));
  // What nothing in the program calls is there for the evaluator.
  const entries = dropped.filter(({ name }) => (atStart.get(name) ?? 1) === 1 && !elsewhere.atStart(name));
  const isCalledElsewhere = dropped.some(({ name }) => elsewhere.now(name));
  // Only a member is reached through a dot.
  const undotted = mentionsIn(`${alone}\n${around}`.replace(/\.[a-z_]\w*/gi, '.'), family);
  const isNeeded = (unit: Unit): boolean =>
    isNamed(unit) && (outer.has(unit) ? undotted : used).has(unit.name) && !bound.has(unit.name);
  const hasStatements = (units: Unit[]): boolean => units.some(({ kind }) => kind === 'statement');

  const own = new Set(definitionsIn(before, family));
  const isRelated = written.some(
    (unit) =>
      own.has(unit.name) ||
      (isNamed(unit) && (before.some(({ name }) => name === unit.name) || elsewhere.now(unit.name))),
  );
  const oldLines = new Set(old.split('\n').map(squeezed));
  const isOmission = (line: string): boolean => !oldLines.has(squeezed(line)) && (isElision(line) || isStub(line));
  // What follows is guessed from an outline. So it may add to the code as it was written, and never takes that away.
  const of = (...guesses: string[]): Parsed<Completed> => ({
    ok: true,
    solution: {
      codes: mayBeWhole && !code.split('\n').some(isOmission) && !guesses.includes(code) ? [...guesses, code] : guesses,
    },
  });
  if (isPart) return of(all);
  const outside = mentionsIn(around, family);
  const lost = [
    ...entries,
    ...missing.filter((unit) => unit.kind === 'definition' && isNeeded(unit) && outside.has(unit.name)),
  ];
  if (!isRelated && lost.length > 0) {
    const names = lost.slice(0, 5).map(({ name }) => name);
    const doubt = failure('unreadable', `The code no longer defines ${names.join(', ')}, which its callers need.`);
    return { ok: true, solution: { codes: [alone], doubt } };
  }
  if (missing.some(isNeeded) || entries.length > 0) return of(all);
  if (isCalledElsewhere) return of(all, alone);
  if (isMarked) return of(alone);
  if (hasStatements(before) && !hasStatements(written)) return of(all, alone);
  // A definition was removed on purpose if the reply also removed its callers from other files.
  return dropped.some((unit) => isPublic(unit) && !elsewhere.atStart(unit.name)) ? of(alone, all) : of(alone);
}

/** A whole file opens with what is no definition, or repeats one that has not changed. A part has no reason to. */
function looksWhole(old: Unit[], written: Unit[]): boolean {
  const opening = written.find(({ kind }) => kind !== 'comment');
  const textsOf = (units: Unit[]): string[] =>
    units.filter(({ kind }) => kind !== 'comment').map(({ lines }) => squeezed(lines.join('')));
  const own = new Set(textsOf(old));
  return (opening !== undefined && !isNamed(opening)) || textsOf(written).some((text) => own.has(text));
}

/** Whether an evaluator could reach the definition. */
function isPublic({ name, bare }: Unit): boolean {
  return (
    !name.startsWith('_') && !/^\s*(?:static|private|typedef|# ?define) /.test(bare.find((line) => !isBlank(line))!)
  );
}

interface Joined {
  units: Unit[];
  /** The old units, and members of classes, that were not written. */
  missing: Unit[];
  /** Whether the model said that it left some out. */
  isPart: boolean;
}

/** The written units with their elisions filled in, and if it `keeps` them, among the old ones that were not written. */
function joined(old: Unit[], given: Unit[], family: Family, keeps: boolean, depth = 0): Parsed<Joined> {
  const known = new Set(old.flatMap(({ lines }) => lines.map((line) => line.trim())));
  const isNew = (line: string): boolean => !known.has(line.trim());
  const partners = partnersOf(old, given);
  const result: Joined = { units: [], missing: [], isPart: false };
  const written: [Unit, Unit | undefined][] = [];
  for (const unit of given) {
    const partner = partners.get(unit);
    const first = unit.kind === 'comment' ? unit.lines.length : unit.bare.findIndex((line) => !isBlank(line));
    const above = unit.lines.slice(0, first).filter((line) => !(isNew(line) && mayBeElision(line)));
    const own = unit.lines.slice(first);
    const solid = own.filter((line) => !/^\s*(@|#\[|$)/.test(line));
    result.isPart ||= above.length < first;
    if (unit.kind === 'comment' && above.every(isBlank) && above.length < first) continue;
    if (partner && solid.length === 1 && isNew(solid[0]) && isStub(solid[0])) {
      written.push([partner, partner]);
      continue;
    }

    let lines = own;
    const [inside, oldInside] = [{ ...unit, lines: own, bare: unit.bare.slice(first) }, partner].map((one) =>
      one && depth < MAX_DEPTH ? insideOf(one, family) : undefined,
    );
    if (inside && oldInside?.members.some(({ kind }) => kind === 'definition')) {
      const members = joined(oldInside.members, inside.members, family, keeps, depth + 1);
      if (!members.ok) return members;
      result.missing = result.missing.concat(members.solution.missing);
      result.isPart ||= members.solution.isPart;
      lines = [...inside.head, ...members.solution.units.flatMap((member) => member.lines), ...inside.tail];
    } else if (partner && own.some(mayBeElision)) {
      const oldLines = partner.lines.slice(
        Math.max(
          0,
          partner.bare.findIndex((line) => !isBlank(line)),
        ),
      );
      const filled = expanded(own, oldLines);
      if (!filled.ok) return filled;
      lines = filled.solution;
    } else {
      // Three dots are a body in Python.
      const gap = own.find((line) => isNew(line) && isElision(line) && !(family === 'python' && line.trim() === '...'));
      if (gap !== undefined) return leftOut(gap);
    }
    written.push([{ ...unit, lines: [...above, ...lines] }, partner]);
  }

  const taken = new Set(partners.values());
  result.missing = result.missing.concat(old.filter((unit) => !taken.has(unit)));
  result.units = keeps ? among(old, written) : written.map(([unit]) => unit);
  return { ok: true, solution: result };
}

/** For each written unit, the old one of its name. Among overloads, that is the one with the same first line. */
function partnersOf(old: Unit[], written: Unit[]): Map<Unit, Unit> {
  const partners = new Map<Unit, Unit>();
  const taken = new Set<Unit>();
  const headerOf = (unit: Unit): string => `${unit.name} ${unit.bare.find((line) => line.includes(unit.name))?.trim()}`;
  for (const keyOf of [headerOf, ({ name }: Unit): string => name]) {
    const free = new Map<string, Unit[]>();
    for (const unit of old.filter((one) => !taken.has(one)).reverse()) {
      if (!free.get(keyOf(unit))?.push(unit)) free.set(keyOf(unit), [unit]);
    }
    for (const unit of written.filter((one) => !partners.has(one))) {
      const partner = free.get(keyOf(unit))?.pop();
      if (partner) taken.add(partners.set(unit, partner).get(unit)!);
    }
  }
  return partners;
}

/** The old units in their order, with the written ones in their places. A new one goes before the one that follows it. */
function among(old: Unit[], written: [Unit, Unit | undefined][]): Unit[] {
  const places = new Map(old.map((unit) => [unit, [unit]]));
  const gap =
    old.find(({ kind }) => kind === 'definition')?.lines.at(-1) === ''
      ? blankEndOf(old.find(({ kind }) => kind === 'definition')!)
      : [''];
  const spaced = (unit: Unit, blanks: string[]): Unit => ({
    ...unit,
    lines: [...unit.lines.slice(0, unit.lines.length - blankEndOf(unit).length), ...blanks],
  });
  const imports: Unit[] = [];
  let [waiting, last] = [[] as Unit[], old.findLast(isNamed) ?? old.at(-1)!];
  for (const [unit, partner] of written) {
    if (partner && unit.kind === 'comment') continue;
    if (partner) {
      const own = isNamed(unit) ? waiting.splice(0) : [];
      places.set(partner, [...own, spaced(unit, blankEndOf(partner))]);
      if (isNamed(unit)) last = partner;
    } else if (unit.kind === 'import') imports.push(spaced(unit, []));
    // Beside a part of a program, what prints is an example of its use.
    else if (unit.name !== MAIN && !unit.lines.every(isBlank))
      waiting.push(spaced(unit, unit.kind === 'definition' ? gap : blankEndOf(unit)));
  }
  if (waiting.length > 0) {
    const own = places.get(last)!;
    waiting = [spaced(own.pop()!, gap), ...waiting];
    places.set(last, [...own, ...waiting.slice(0, -1), spaced(waiting.at(-1)!, blankEndOf(last))]);
  }
  return withFirst(imports, [...places.values()].flat());
}

function blankEndOf({ lines }: Unit): string[] {
  return lines.slice(lines.findLastIndex((line) => !isBlank(line)) + 1);
}

/** Adds imports after those that are there, or else after the opening comments. */
export function withFirst(imports: Unit[], units: Unit[]): Unit[] {
  if (imports.length === 0) return units;
  const code = units.findIndex(({ kind }) => kind !== 'comment' && kind !== 'import');
  const opening = code < 0 ? units : units.slice(0, code);
  const last = opening.findLastIndex(({ kind }) => kind === 'import');
  const at = last < 0 ? opening.length : last + 1;
  const blanks = last < 0 ? [''] : blankEndOf(units[last]);
  const tight = [...(last < 0 ? [] : [units[last]]), ...imports].map((unit) => ({
    ...unit,
    lines: unit.lines.filter((line) => !isBlank(line)),
  }));
  tight.at(-1)!.lines.push(...blanks);
  return [...units.slice(0, last < 0 ? at : last), ...tight, ...units.slice(at)];
}

/** With the old imports that the code still needs. Where that cannot be told, all are kept if it has none. */
function withImports(old: Unit[], units: Unit[], { family, around }: Setting): Unit[] {
  const isImport = ({ kind }: Unit): boolean => kind === 'import';
  if (family !== 'python') return units.some(isImport) ? units : withFirst(old.filter(isImport), units);
  const code = `${textOf(units)}\n${around}`;
  const [used, bound] = [mentionsIn(code, family), boundIn(code, family)];
  for (const { name } of units.filter(isImport)) importedBy(name).forEach((one) => bound.add(one));
  const isNeeded = ({ name }: Unit): boolean => importedBy(name).some((one) => used.has(one) && !bound.has(one));
  return withFirst(old.filter(isImport).filter(isNeeded), units);
}

function importedBy(statement: string): string[] {
  const items = statement.slice(statement.search(/\bimport\b/) + 'import'.length).split(',');
  return items.flatMap((item) => /\bas (\w+)/.exec(item)?.[1] ?? /\w+/.exec(item)?.[0] ?? []);
}

/** Names that the code gives a value itself, as far as a glance at each line shows. */
export function boundIn(code: string, family: Family): Set<string> {
  const names = masked(code, family)
    .split('\n')
    .flatMap((whole) => {
      const line = whole.trim().slice(0, 200);
      if (family === 'python' && /^(from \S+ )?import /.test(line)) return importedBy(line);
      const parameters = hasBraces(family)
        ? []
        : line.startsWith('def ')
          ? (line.match(/(?<=[(,*] ?|^def )\w+/g) ?? [])
          : [];
      const targets = /^(?:for )?([\w ,*&]+?) ?(?::?=(?!=)| in )/.exec(line)?.[1] ?? '';
      const locals = (line.match(/(?<=\b(?:for|lambda|as) )[\w, ()]+?(?= in |:)/g) ?? []).join().match(/\w+/g) ?? [];
      return [
        ...parameters,
        ...locals,
        ...(/^(if|elif|while|return|assert) /.test(line) ? [] : (targets.match(/\w+/g) ?? [])),
      ];
    });
  return new Set(names);
}

/** Puts methods that were written without their class inside it. */
function inTheirClass(old: Unit[], written: Unit[], family: Family): Unit[] {
  const outer = new Set(old.map(({ name }) => name));
  const isMethod = ({ kind, name, bare, hasMembers }: Unit): boolean =>
    kind === 'definition' &&
    !hasMembers &&
    !outer.has(name) &&
    (family !== 'python' || /\( *(self|cls)\b|@staticmethod/.test(bare.join('')));
  const methods = new Set(written.filter(isMethod));
  const names = new Set(Array.from(methods, ({ name }) => name));
  const owners = old.flatMap((unit) => {
    const inside = insideOf(unit, family);
    const count = inside?.members.filter(({ name }) => names.has(name)).length;
    return count && !written.some(({ name }) => name === unit.name) ? [{ ...inside, count }] : [];
  });
  const most = Math.max(...owners.map(({ count }) => count));
  const likeliest = owners.filter(({ count }) => count === most);
  if (likeliest.length !== 1) return written;
  const [{ head, members, tail }] = likeliest;
  const indent = indentOf(members.find(isNamed)!.lines[0]);
  const body = shiftedTo(textOf([...methods]), indent);
  const [whole] = outline([...head, `${indent}...`, body.trimEnd(), ...tail].join('\n'), family).filter(isNamed);
  return whole ? [...written.filter((unit) => !methods.has(unit)), whole] : written;
}
