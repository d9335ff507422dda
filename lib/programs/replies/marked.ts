// Finds a file's marked regions in a model's code, which may lack the markers, or have an import or a helper outside them.
import type { Parsed } from '../../coevo/problem.js';
import { clipped } from '../../strings.js';
import { failure, type Failure } from '../measurement.js';
import { activeLines, isActive, MARKER, split, withoutBlankEnds, type Parts } from '../regions.js';
import { withFirst } from './completion.js';
import { isElision, isStub } from './elisions.js';
import { indentOf, isBlank, shiftedTo, squeezed, widthOf } from './indents.js';
import { definitionsIn, isExample, isNamed, MAIN, outline, textOf, withoutExample, type Unit } from './outline.js';
import { MAX_QUOTED_LINE, type Family } from './syntax.js';

/** Statements that only declare, and so mean the same inside a region. */
const DECLARES = /^(#|typedef |extern |static )/;

export interface Written {
  /** Undefined for a region that the code leaves as it is. */
  regions: (string | undefined)[];
  isMarked: boolean;
  /** Imports and helpers from outside the regions, to go before a region's code and after it. */
  above: Unit[];
  below: Unit[];
}

export function regionsIn(code: string, old: Parts, family: Family): Parsed<Written> {
  const parts = split(code);
  if (typeof parts === 'object' && parts.regions.length > old.regions.length) return keepMarkers(old);
  if (typeof parts === 'object' && parts.regions.length > 0) return betweenMarkers(code, parts, old, family);
  const unmarked = code
    .split('\n')
    .filter((line) => !MARKER.test(line))
    .join('\n');
  const isOuter = old.regions.every((region) => !indentAt(region));
  if (isOuter && family !== 'text' && old.regions.some((region) => outline(region, family).some(isNamed))) {
    return byNames(unmarked, old, family);
  }
  const { restored, indices } = withMarkers(unmarked, old);
  const found = split(restored);
  if (typeof found === 'object' && found.regions.length > 0)
    return betweenMarkers(restored, found, old, family, indices);
  return placed([unmarked], old, family, { isMarked: false, above: [], below: [] });
}

/** Moves what was written outside the regions into them, where the language allows it there. */
export function withMoved(regions: string[], { above, below }: Written, old: Parts, family: Family): Parsed<string[]> {
  const moved = [...above, ...below];
  if (moved.length === 0) return { ok: true, solution: regions };
  const outer = regions.findIndex((region, index) => !indentAt(old.regions[index] || region));
  const isImport = ({ kind }: Unit): boolean => kind === 'import';
  // Go, Java and their like take imports only before all else.
  const isTooLate = (unit: Unit): boolean =>
    family === 'braces' &&
    /^(import|using|package) (?!namespace)/.test(unit.name) &&
    (outer !== 0 || outline(old.fixed[0], family).some(isNamed));
  const isInFunction = (index: number): boolean => {
    const depth = widthOf(indentAt(old.regions[index]));
    const opener = activeLines(old.fixed.slice(0, index + 1).join('')).findLast((line) => widthOf(line) < depth);
    return !/^\s*(pub )?(class|impl|struct)\b/.test(opener ?? '');
  };
  const fitsInside = (unit: Unit): boolean =>
    regions.every((_, index) => isInFunction(index)) &&
    (family === 'python' ||
      /^(use|fn|const) /.test(textOf([unit])) ||
      (family === 'javascript' && !/^import /.test(unit.name)));
  const misfit = moved.find((unit) => (isImport(unit) && isTooLate(unit)) || (outer < 0 && !fitsInside(unit)));
  if (misfit) return outside(misfit);

  const solution = regions.map((region, index) => {
    if (outer >= 0 && index !== outer) return region;
    const indent = indentAt(region);
    const [before, after] = outer < 0 ? [moved, []] : [above, below];
    const [first, last] = [before, after].map((units) =>
      shiftedTo(textOf(units.filter((one) => !isImport(one))), indent),
    );
    const imports = outline(shiftedTo(textOf(moved.filter(isImport)), indent), family).filter(isImport);
    const body = [first, region, last].map(withoutBlankEnds).filter(Boolean).join('\n\n');
    return textOf(withFirst(imports, outline(body, family)));
  });
  return { ok: true, solution };
}

/** `indices` says which of the file's regions these are, if that is known. */
function betweenMarkers(code: string, parts: Parts, old: Parts, family: Family, indices?: number[]): Parsed<Written> {
  const own = new Set(activeLines(old.fixed.join('')).map(squeezed));
  const fixedNames = new Set(
    old.fixed.flatMap((text) => outline(text, family).filter(isNamed)).map(({ name }) => name),
  );
  const isAdded = (line: string): boolean =>
    isActive(line) && !own.has(squeezed(line)) && !isElision(line) && !isStub(line);
  const given = new Set(code.split('\n').map(squeezed));
  const written: Omit<Written, 'regions'> = { isMarked: true, above: [], below: [] };
  for (const [index, text] of parts.fixed.entries()) {
    const isIntact = activeLines(old.fixed[index]).every((line) => given.has(squeezed(line)));
    for (const unit of outline(text, family)) {
      const added = unit.lines.find(isAdded);
      if (added === undefined || (unit.kind === 'comment' && family !== 'text')) continue;
      const isOwn = own.has(squeezed(unit.lines.find(isActive)!)) || fixedNames.has(unit.name);
      const isWhole = !widthOf(unit.lines.find(isActive)!) && !unit.lines.some((line) => MARKER.test(line));
      // Beside all the statements that were there, an example is new. Otherwise it may be one of them, changed.
      const isStray =
        unit.kind === 'statement' && !DECLARES.test(unit.name) && !(index > 0 && isIntact && isExample(unit));
      if (family === 'text' || isOwn || !isWhole || isStray) return outside(unit, added);
      written[index === 0 ? 'above' : 'below'].push(unit);
    }
  }
  written.below = withoutExample(written.below, family, parts.regions.join(''));
  if (!indices) return placed(parts.regions, old, family, written);
  const regions = old.regions.map((_, index): string | undefined => parts.regions[indices.indexOf(index)]);
  return { ok: true, solution: { ...written, regions } };
}

/** Gives each of fewer regions than the file has to the one that it is most like. */
function placed(codes: string[], old: Parts, family: Family, rest: Omit<Written, 'regions'>): Parsed<Written> {
  const regions: Written['regions'] = old.regions.map(() => undefined);
  for (const [order, code] of codes.entries()) {
    const scores = old.regions.map((region) => likeness(code, region, family));
    const best = Math.max(...scores);
    const index = codes.length === old.regions.length ? order : scores.indexOf(best);
    if (codes.length < old.regions.length && (index !== scores.lastIndexOf(best) || regions[index] !== undefined)) {
      return keepMarkers(old);
    }
    const isPlaced = rest.isMarked && (family === 'text' || !indentAt(old.regions[index]) || indentAt(code));
    regions[index] = isPlaced ? code : shiftedTo(code, indentAt(old.regions[index]));
  }
  return { ok: true, solution: { ...rest, regions } };
}

/** How much of the code is in the other. A name that both define counts for more than any lines. */
function likeness(code: string, other: string, family: Family): number {
  const [names, otherNames] = [code, other].map(
    (text) => new Set(family === 'text' ? [] : definitionsIn(outline(text, family), family)),
  );
  const lines = new Set(other.split('\n').map(squeezed));
  const shared = code.split('\n').filter((line) => /\w/.test(line) && lines.has(squeezed(line)));
  return [...names].filter((name) => otherNames.has(name)).length + shared.length / (shared.length + 1);
}

/** Sorts code without markers by where the file has each of its names. What is new goes with what follows it. */
function byNames(code: string, old: Parts, family: Family): Parsed<Written> {
  const fixed = new Map(old.fixed.flatMap((text) => outline(text, family)).map((unit) => [unit.name, unit]));
  const homes = new Map<string, number>();
  for (const [index, region] of old.regions.entries()) {
    const units = outline(region, family);
    for (const name of [...definitionsIn(units, family), ...units.map((unit) => unit.name)]) homes.set(name, index);
  }
  const essence = ({ bare, lines }: Unit): string =>
    lines
      .filter((_, at) => !/^[\s"']*$/.test(bare[at]))
      .map(squeezed)
      .join('');
  const regions: Unit[][] = old.regions.map(() => []);
  let [waiting, last] = [[] as Unit[], 0];
  for (const unit of outline(shiftedTo(code, ''), family)) {
    const [home, same] = [homes.get(unit.name), fixed.get(unit.name)];
    if (home === undefined && same) {
      const isLeftOut = unit.lines.some((line) => isElision(line) || isStub(line));
      if (isNamed(unit) && essence(unit) !== essence(same) && !isLeftOut) return outside(unit);
    } else if (home === undefined || !isNamed(unit)) {
      waiting.push(unit);
    } else {
      regions[home] = regions[home].concat(waiting, unit);
      [waiting, last] = [[], home];
    }
  }
  const hasMain = homes.has(MAIN);
  regions[last] = regions[last].concat(
    hasMain ? waiting : withoutExample(waiting, family, textOf(regions.flat()) + old.regions.join('')),
  );
  const texts = regions.map((units) => (units.every(({ kind }) => kind === 'comment') ? undefined : textOf(units)));
  return { ok: true, solution: { regions: texts, isMarked: false, above: [], below: [] } };
}

/** Puts the markers back after and before the lines that stand next to them in the file. */
function withMarkers(code: string, old: Parts): { restored: string; indices: number[] } {
  const indices: number[] = [];
  const lines = code.split('\n');
  const keys = lines.map((line) => line.trimEnd());
  const marks = new Map<number, string[]>();
  let cursor = 0;
  for (const [index, region] of old.regions.entries()) {
    const [head, tail] = [old.fixed[index], old.fixed[index + 1]].map(activeLines);
    const from = head.length > 0 ? keys.indexOf(head.at(-1)!, cursor) + 1 : cursor;
    if (head.length > 0 && (from === 0 || !/\w/.test(head.at(-1)!))) continue;
    const depth = widthOf(indentAt(region));
    const end = keys.findIndex((key, at) => at >= from && isActive(key) && widthOf(key) < depth);
    const last = tail.length > 0 ? keys.slice(0, end < 0 ? undefined : end + 1).lastIndexOf(tail[0]) : -1;
    const to = last >= from ? last : end < 0 ? lines.length : end;
    if (head.length === 0 && last < 0) continue;
    marks.set(from, [...(marks.get(from) ?? []), `${indentAt(region)}# EVOLVE-BLOCK-START`]);
    marks.set(to, [...(marks.get(to) ?? []), `${indentAt(region)}# EVOLVE-BLOCK-END`]);
    indices.push(index);
    cursor = to;
  }
  return { restored: [...lines, ''].flatMap((line, at) => [...(marks.get(at) ?? []), line]).join('\n'), indices };
}

function indentAt(text: string): string {
  return indentOf(text.split('\n').find((line) => !isBlank(line)) ?? '');
}

function outside({ lines }: Unit, line = lines.find(isActive) ?? ''): Failure {
  const quoted = clipped(line.trimEnd(), MAX_QUOTED_LINE);
  return failure('region', `Only marked regions may change, and this line is outside them: ${quoted}`);
}

function keepMarkers({ regions }: Parts): Failure {
  return failure(
    'region',
    `Keep the EVOLVE-BLOCK marker lines as they are: ${regions.length} START, each with its END.`,
  );
}
