// The marked regions of a program. Every candidate is the starting program's own text around new regions.
import type { Parsed } from '../coevo/problem.js';
import { escapeControls } from '../control-characters.js';
import { InputError } from '../errors.js';
import { clipped } from '../strings.js';
import { failure } from './measurement.js';

export const MARKER = /(?:^\W*(?:rem )?|(?:#|\/\/) ?)EVOLVE[-_]BLOCK[-_](START|END)\b/i;
/** A blank line, a comment, or the dots with which a model leaves something out. */
const INERT = /^\s*(#(?![a-z])|\/\/|\/\*|\*|--|%|;|\.\.\.|…|$)/;

/** The characters of a line that a refusal quotes. */
const MAX_QUOTED = 200;

/** `fixed` has one more entry than `regions`, and holds the markers' lines. */
export interface Parts {
  fixed: string[];
  regions: string[];
}

export class Regions {
  readonly isMarked: boolean;
  private readonly parts: Parts;

  constructor(
    readonly start: string,
    file: string,
  ) {
    const parts = split(start);
    if (typeof parts === 'string') throw new InputError(`${file}, ${parts}. Each START needs an END after it.`);
    this.isMarked = parts.regions.length > 0;
    const mark = start.startsWith('\uFEFF') ? 1 : 0;
    this.parts = this.isMarked ? parts : { fixed: [start.slice(0, mark), ''], regions: [start.slice(mark)] };
  }

  get count(): number {
    return this.parts.regions.length;
  }

  /** The program that a model's code stands for. The code is a whole program, or its regions alone. */
  fill(code: string): Parsed<string> {
    // Escaped before it is measured, so that the exported program is the one that was scored.
    const regions = this.regionsIn(escapeControls(plain(code), this.start));
    if (!regions.ok) return regions;
    const { fixed, regions: first } = this.parts;
    const filled = regions.solution.map((region, index) => this.inPlaceOf(first[index], region) + fixed[index + 1]);
    return { ok: true, solution: fixed[0] + filled.join('') };
  }

  /** What may change in a program. Several regions keep their markers, so that they can be told apart. */
  excerpt(program: string): string {
    const parts = this.isMarked && split(program);
    if (typeof parts !== 'object' || parts.regions.length === 0) return program;
    const { fixed, regions } = parts;
    if (regions.length === 1) return withoutBlankEnds(regions[0]);
    return regions.map((region, i) => linesOf(fixed[i]).at(-1) + region + linesOf(fixed[i + 1])[0]).join('');
  }

  private regionsIn(code: string): Parsed<string[]> {
    if (!this.isMarked) return { ok: true, solution: [code] };
    const parts = split(code);
    if (typeof parts === 'object' && parts.regions.length === 0 && this.count === 1) {
      return { ok: true, solution: [this.unmarkedRegion(code)] };
    }
    if (typeof parts === 'string' || parts.regions.length !== this.count) {
      return failure(
        'region',
        `Keep the EVOLVE-BLOCK marker lines as they are: ${this.count} START, each with its END.`,
      );
    }
    // What was left out is put back. What was added would be lost, and the model should know.
    const own = new Set(activeLines(plain(this.parts.fixed.join(''))));
    const added = activeLines(parts.fixed.join('')).find((line) => !own.has(line));
    if (added === undefined) return { ok: true, solution: parts.regions };
    return failure(
      'region',
      `Only marked regions may change, and this line is outside them: ${clipped(added, MAX_QUOTED)}`,
    );
  }

  /** Code without markers is the region, or the whole program with its markers dropped. */
  private unmarkedRegion(code: string): string {
    const lines = code.split('\n');
    const active = [...lines.keys()].filter((index) => isActive(lines[index]));
    const [head, tail] = this.parts.fixed.map((text) => activeLines(plain(text)));
    const matches = (part: string[], from: number): boolean =>
      part.every((line, index) => lines[active[from + index]]?.trimEnd() === line);
    const [hasHead, hasTail] = [matches(head, 0), matches(tail, active.length - tail.length)];
    // One line, such as a closing brace, may match by chance.
    const from = head.length > 0 && hasHead && (hasTail || head.length > 1) ? active[head.length - 1] + 1 : 0;
    const to = tail.length > 0 && hasTail && (hasHead || tail.length > 1) ? active.at(-tail.length) : undefined;
    const region = withoutBlankEnds(lines.slice(from, to).join('\n'));
    const indentOf = (text: string): string => /^[ \t]*/.exec(withoutBlankEnds(text))![0];
    return region.replace(/^(?=.)/gm, indentOf(this.parts.regions[0]).slice(indentOf(region).length));
  }

  /** Takes the old region's line ends and the blank lines around it, so that a patch shows only what changed. */
  private inPlaceOf(old: string, region: string): string {
    if (essenceOf(region) === essenceOf(old)) return old;
    const lineEnd = this.start.includes('\r\n') ? '\r\n' : '\n';
    const body = withoutBlankEnds(region).replaceAll('\n', lineEnd);
    if (!old.trim()) return body + lineEnd;
    return /^(\s*\n)?/.exec(old)![0] + body + old.slice(old.trimEnd().length);
  }
}

/** As a model is shown it: with no byte-order mark, and with plain line ends. */
export function plain(text: string): string {
  return text.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');
}

/** Equal for programs that differ only in blank lines and in spaces at the ends of lines. */
export function essenceOf(program: string): string {
  return linesOf(program)
    .map((line) => line.trimEnd())
    .filter(Boolean)
    .join('\n');
}

/** The parts, or else the place and the fault of a marker. */
export function split(text: string): Parts | string {
  const pieces = [''];
  let opened = 0;
  for (const [index, line] of linesOf(text).entries()) {
    const marker = MARKER.exec(line)?.[1].toUpperCase();
    if (marker === (opened ? 'START' : 'END')) return `line ${index + 1}: this EVOLVE-BLOCK-${marker} is out of place`;
    if (marker === 'END') pieces.push('');
    pieces[pieces.length - 1] += line;
    if (marker === 'START') pieces.push('');
    if (marker) opened = marker === 'START' ? index + 1 : 0;
  }
  if (opened) return `line ${opened}: this EVOLVE-BLOCK-START is never closed`;
  return { fixed: pieces.filter((_, i) => i % 2 === 0), regions: pieces.filter((_, i) => i % 2 === 1) };
}

function linesOf(text: string): string[] {
  return text.split(/(?<=\n)/);
}

export function isActive(line: string): boolean {
  return !INERT.test(line) && !MARKER.test(line);
}

export function activeLines(text: string): string[] {
  return text
    .split('\n')
    .filter(isActive)
    .map((line) => line.trimEnd());
}

export function withoutBlankEnds(text: string): string {
  return text.replace(/^\s*\n/, '').trimEnd();
}
