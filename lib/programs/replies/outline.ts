// Divides code into its imports, definitions and statements, by its indents and brackets, in any usual language.
import { LRUCache } from 'lru-cache';
import { MARKER } from '../regions.js';
import { isBlank, widthOf } from './indents.js';
import { hasBraces, masked, type Family } from './syntax.js';

export interface Unit {
  kind: 'import' | 'definition' | 'variable' | 'statement' | 'comment';
  /** What it defines. For the other kinds it is their text, so that equal ones have one name. */
  name: string;
  /** With the comments and decorators above it, and the blank lines below. */
  lines: string[];
  /** The same lines without strings and comments. */
  bare: string[];
  /** Whether definitions inside it are its members, as in a class. */
  hasMembers?: boolean;
}

/** The name of what a script does last: a guard, or a call that prints. */
export const MAIN = '(main)';

/** The characters of a unit in which its name is sought. */
const MAX_HEADER = 200;
const IMPORT =
  /^(?:(?:pub )?(?:import|use|using|package|extern crate) |from \S+ import\b|# ?include\b|(?:require|library)\b|(?:const|let|var) [^=]+= ?require\()/;
const CONTINUES = /^(?:[)\]{}]|(?:else|elif|elseif|except|finally|catch|end|where)\b)/;
const DECORATES = /^(?:@|#\[|template ?<.*>$)/;
const LABEL = /^(?:public|private|protected):$/;
const CONTROL = /^(?:if|for|while|switch|match|with|try|do|return|else|loop|assert|await|new|throw)\b/;
const KEYWORD =
  /^(?:[\w()]+ )*?(?:(def|fn|fun|func|function|type|# ?define)|(class|struct|enum|trait|interface|namespace|mod|module|object|union))\*? (?:\([^)]*\) ?)?(?:class )?(\w+)/;

/** A reply's block and its file are each asked about several times. */
const outlines = new LRUCache<string, Unit[]>({ max: 8 });

export function outline(code: string, family: Family): Unit[] {
  const key = `${family} ${code}`;
  return outlines.get(key) ?? outlines.set(key, unitsIn(code, family)).get(key)!;
}

function unitsIn(code: string, family: Family): Unit[] {
  const [lines, bare] = [code.split('\n'), masked(code, family).split('\n')];
  const isCode = (at: number): boolean => !isBlank(bare[at]) && !LABEL.test(bare[at].trim());
  const width = widthOf(lines[[...lines.keys()].find((at) => isCode(at) && bare[at].trim()[0] !== '#') ?? 0]);
  const starts = [0];
  let [depth, isHeld, comments, lastCode] = [0, false, -1, -1];
  for (const [at, line] of bare.entries()) {
    const text = line.trim();
    const isOuter = depth === 0 && widthOf(lines[at]) <= width && !text.startsWith("'");
    if (!isCode(at)) {
      if (isBlank(lines[at])) comments = -1;
      else if (isOuter && MARKER.test(lines[at])) {
        starts.push(at, at + 1);
        comments = -1;
      } else if (isOuter && comments < 0 && !isHeld) starts.push((comments = at));
      continue;
    }
    if (isOuter && !isHeld && !CONTINUES.test(text)) {
      if (comments < 0) starts.push(at);
    } else {
      // Comments at the margin do not end what goes on below them.
      while (starts.length > 1 && starts.at(-1)! > lastCode) starts.pop();
    }
    for (const [bracket] of text.matchAll(/[()[\]{}]/g))
      depth = Math.max(0, depth + ('([{'.includes(bracket) ? 1 : -1));
    const isBareType = family === 'braces' && isOuter && /^[\w *]+$/.test(text) && /^\w+\(/.test(bare[at + 1] ?? '');
    isHeld = text.endsWith('\\') || isBareType || ((isOuter || isHeld) && DECORATES.test(text) && !/[{;]$/.test(text));
    [comments, lastCode] = [-1, at];
  }
  const bounds = [...new Set([...starts, lines.length])];
  return bounds.slice(1).map((to, index) => {
    const own = { lines: lines.slice(bounds[index], to), bare: bare.slice(bounds[index], to) };
    return { ...own, ...identityOf(own, family) };
  });
}

function identityOf({ lines, bare }: Pick<Unit, 'lines' | 'bare'>, family: Family): Omit<Unit, 'lines' | 'bare'> {
  const code = bare.map((line) => line.trim()).filter((line) => line && !LABEL.test(line));
  const text = lines.filter((_, at) => code.length === 0 || !isBlank(bare[at])).map((line) => line.trim());
  const own = text.join('\n').trim();
  if (code.length === 0 || /^\w?"'*$/.test(code[0]) || /^(\.\.\.|…)$/.test(code[0]))
    return { kind: 'comment', name: own };
  const first = Math.max(
    0,
    code.findIndex((line) => /^(?:def|class|async) |[{;]$/.test(line) || !DECORATES.test(line)),
  );
  const start = family === 'python' ? code.findIndex((line) => /^(?:def|class|async def) /.test(line)) : first;
  const header = code
    .slice(DECORATES.test(code[0]) ? Math.max(0, start) : 0)
    .join(' ')
    .slice(0, MAX_HEADER)
    .replace(/\s+/g, ' ');
  if (IMPORT.test(header)) return { kind: 'import', name: own };
  if (/^(?:if __name__|print\w*!?\(|console\.log\()/.test(header)) return { kind: 'statement', name: MAIN };
  if (CONTROL.test(header)) return { kind: 'statement', name: own };

  const alias = family === 'braces' && header.startsWith('typedef ') && /(\w+);$/.exec(code.at(-1)!.slice(-MAX_HEADER));
  if (alias) return { kind: 'definition', name: alias[1] };
  const impl = /^(?:unsafe )?impl\b[^{]*/.exec(header)?.[0];
  if (impl) return { kind: 'definition', name: impl.trim(), hasMembers: true };
  const [, callable, container, keyworded] = KEYWORD.exec(header) ?? [];
  if (callable) return { kind: 'definition', name: keyworded };
  const called = hasBraces(family) ? /^[^=({]*?\b([\w~]+|operator[^\w(]+) ?\(/.exec(header)?.[1] : undefined;
  const hasBody =
    code.some((line) => /(?:^|\)[^()]*)\{/.test(line.slice(-MAX_HEADER))) && !/\)[;,]?$/.test(code.at(-1)!);
  // In C, a function may return a struct.
  if (called && hasBody && (!container || ['struct', 'enum', 'union'].includes(container)))
    return { kind: 'definition', name: called };
  if (container && !(family === 'braces' && /^[^{]*=/.test(header)))
    return { kind: 'definition', name: keyworded, hasMembers: true };
  const assigned =
    family === 'python'
      ? /^(\w+) ?(?::[^=]+)?=(?!=)/
      : /^(?:[\w<>:,*&]+ )*?[*&]*(\w+)(?:\[\w*\])*(?:: [^=]+)? ?(?::?=(?!=)|<-)/;
  const variable = assigned.exec(header)?.[1];
  if (!variable) return { kind: 'statement', name: own };
  return {
    kind: /^[^=<]*(?:=|<-) ?(?:async )?(?:function\b|(?:\([^()]*\)|\w+)[^=]* ?=>)/.test(header)
      ? 'definition'
      : 'variable',
    name: variable,
  };
}

export function isNamed({ kind }: Unit): boolean {
  return kind === 'definition' || kind === 'variable';
}

export function textOf(units: Pick<Unit, 'lines'>[]): string {
  return units.flatMap(({ lines }) => lines).join('\n');
}

/** A class, or the like, as the lines that open it, its members and the lines that close it. */
export function insideOf(unit: Unit, family: Family): { head: string[]; members: Unit[]; tail: string[] } | undefined {
  const { lines, bare, hasMembers } = unit;
  const from = bare.findIndex((line) => line.trimEnd().endsWith(hasBraces(family) ? '{' : ':')) + 1;
  const last = lines.findLastIndex((line) => !isBlank(line));
  const to = hasBraces(family) ? bare.findLastIndex((line) => line.trim().startsWith('}')) : last + 1;
  if (!hasMembers || from === 0 || to <= from) return undefined;
  return {
    head: lines.slice(0, from),
    members: outline(lines.slice(from, to).join('\n'), family),
    tail: lines.slice(to),
  };
}

/** The functions and classes, with the members of the classes. */
export function definitionsIn(units: Unit[], family: Family): string[] {
  const members = units.flatMap((unit) => insideOf(unit, family)?.members ?? []);
  return [...units, ...members].filter(({ kind }) => kind === 'definition').map(({ name }) => name);
}

export function isExample({ name }: Unit): boolean {
  return name === MAIN || name.startsWith('assert ');
}

/** Without an example of use: what prints or asserts, and the variables that only those lines need. */
export function withoutExample(units: Unit[], family: Family, rest: string): Unit[] {
  const [shown, kept] = [units.filter(isExample), units.filter((unit) => !isExample(unit))];
  const [inExample, elsewhere] = [textOf(shown), `${textOf(kept)}\n${rest}`].map((code) => mentionsIn(code, family));
  return kept.filter(({ kind, name }) => !(kind === 'variable' && inExample.has(name) && elsewhere.get(name) === 1));
}

/** How often each name occurs outside strings and comments. */
export function mentionsIn(code: string, family: Family): Map<string, number> {
  const counts = new Map<string, number>();
  for (const [name] of masked(code, family).matchAll(/\w+/g)) counts.set(name, (counts.get(name) ?? 0) + 1);
  return counts;
}
