// What can be told of code without running it: where its strings and comments are, and whether it is plainly broken.
import { parser } from '@lezer/python';
import { clipped } from '../../strings.js';
import { languageOf } from '../codebase/listing.js';

/** Languages that are read alike. Nothing is assumed of `text`, which is any language that is not named here. */
export type Family = 'python' | 'braces' | 'javascript' | 'script' | 'text';

const LANGUAGES: Record<Exclude<Family, 'text'>, string> = {
  python: 'python python3 python2 pyi',
  braces: 'c h cpp c++ cxx hpp hh cu cuh cuda rust go golang java kotlin csharp c# swift scala zig glsl metal',
  javascript: 'javascript typescript jsx tsx mts cts node php dart',
  script: 'ruby julia r lua perl pl bash shell zsh',
};

const [DOUBLE, SINGLE] = ['"', "'"].map((quote) => String.raw`${quote}(?:[^${quote}\\\n]|\\[^])*${quote}?`);
const TRIPLE = String.raw`"""(?:[^\\]|\\[^])*?(?:"""|\\?$)|'''(?:[^\\]|\\[^])*?(?:'''|\\?$)`;
const SLASHED = String.raw`\/\/.*|\/\*[^]*?(?:\*\/|$)`;
const BACKTICKS = '`(?:[^`\\\\]|\\\\[^])*`?';
/** A lone quote is a lifetime or a digit separator. */
const CHARACTER = String.raw`'(?:\\.[^'\n]{0,8}|[^'\\\n])'`;
const PATTERN = String.raw`(?<=(?:[([,=:>!&|?]|return) ?)\/(?:[^/\\\n[]|\\.|\[(?:[^\]\\\n]|\\.){0,100}\]){1,200}\/`;

/** Each token ends with its line or with the text, so none is searched for twice. */
const STRINGS_AND_COMMENTS: Record<Exclude<Family, 'text'>, RegExp> = {
  python: new RegExp(['#.*', TRIPLE, DOUBLE, SINGLE].join('|'), 'g'),
  braces: new RegExp([SLASHED, CHARACTER, TRIPLE, DOUBLE, BACKTICKS].join('|'), 'g'),
  javascript: new RegExp([SLASHED, DOUBLE, SINGLE, BACKTICKS, PATTERN].join('|'), 'g'),
  script: new RegExp([String.raw`(?<!\S)(?:#|-- ).*`, TRIPLE, DOUBLE, SINGLE].join('|'), 'g'),
};

const OPENERS: Record<string, string> = { ')': '(', ']': '[', '}': '{' };
/** The characters of a line that a fault quotes. */
export const MAX_QUOTED_LINE = 200;

const python = parser.configure({ strict: true });

/** Of a file's path, or of the name on a fence. */
export function familyOf(name: string): Family {
  const language = languageOf(`.a.${name.replaceAll('++', 'pp').replace('#', 's')}`);
  const families = Object.keys(LANGUAGES) as (keyof typeof LANGUAGES)[];
  return families.find((family) => LANGUAGES[family].split(' ').includes(language)) ?? 'text';
}

export function hasBraces(family: Family): boolean {
  return family === 'braces' || family === 'javascript';
}

/** The same lines, with each comment as spaces and each string as quotes. */
export function masked(code: string, family: Family): string {
  if (family === 'text') return code;
  return code.replace(STRINGS_AND_COMMENTS[family], (token) =>
    /^(#|--|\/[/*])/.test(token) ? token.replace(/./g, ' ') : `"${token.slice(1).replace(/./g, "'")}`,
  );
}

/** The first line that cannot be right, in words for a model. The check can err, so it never has the last word. */
export function syntaxFault(code: string, family: Family): string | undefined {
  if (family === 'script' || family === 'text') return undefined;
  const [at, fault] = bracketFault(masked(code, family)) ?? (family === 'python' ? pythonFault(code) : undefined) ?? [];
  if (at === undefined) return undefined;
  const number = code.slice(0, at).split('\n').length;
  const lines = code.split('\n').slice(Math.max(0, number - 3), number);
  return `Line ${number} ${fault}. It is the last of these:\n${lines.map((line) => clipped(line, MAX_QUOTED_LINE)).join('\n')}`;
}

function bracketFault(code: string): [at: number, fault: string] | undefined {
  const open: number[] = [];
  for (const { 0: bracket, index } of code.matchAll(/[()[\]{}]/g)) {
    if (!OPENERS[bracket]) open.push(index);
    else if (open.length === 0) return [index, `has a "${bracket}" that closes nothing`];
    else if (code[open.at(-1)!] === OPENERS[bracket]) open.pop();
    else break;
  }
  const at = open.at(-1);
  return at === undefined ? undefined : [at, `has a "${code[at]}" that is not closed`];
}

function pythonFault(code: string): [at: number, fault: string] | undefined {
  // The grammar lacks "1.", a bare "yield", and "as" inside the parentheses of a "with".
  const known = code
    .replace(/(?<=\d)\.(?![\w.])/g, '0')
    .replace(/\byield(?= ?(?:[)#]|$))/gm, 'yiel_')
    .replace(/\bwith \((?=\n)[^:]{0,1000}\):/g, (items) => items.replaceAll(' as ', ' or '));
  try {
    python.parse(`${known}\n`);
    return undefined;
  } catch (error) {
    const at = Number(/^No parse at (\d+)/.exec((error as Error).message)?.[1]);
    if (Number.isNaN(at)) return undefined;
    // After a wrong indent, the parser stops before the line.
    const ahead = code[at - 1] === '\n' ? code.slice(at).search(/\S/) : 0;
    return [Math.min(at + Math.max(0, ahead), code.trimEnd().length), 'has a syntax error'];
  }
}
