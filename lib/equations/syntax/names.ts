// Turns users' headers into identifiers that are safe in formulas, Python and LaTeX.
import { withoutUnit } from '../../tables/names.js';
import { FUNCTION_NAMES } from './functions.js';

/** In the order of Unicode, which has two sigmas. */
export const GREEK =
  'alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma sigma tau upsilon phi chi psi omega'.split(
    ' ',
  );

const KEYWORDS =
  'False None True and as assert async await break class continue def del elif else except finally for from global if import in is lambda nonlocal not or pass print raise return try while with yield';
const RESERVED = new Set([...KEYWORDS.split(' '), ...FUNCTION_NAMES, 'np', 'params', 'equation', 'float']);

export interface Variable {
  /** The header, as the user wrote it. */
  name: string;
  identifier: string;
  /** What a column of dates or times was counted in, such as "days since 2024-02-20". */
  countedIn?: string;
}

type Header = Omit<Variable, 'identifier'>;

export interface Variables {
  inputs: Variable[];
  target: Variable;
}

function spellGreek(letter: string): string {
  const lower = letter.toLowerCase();
  const name = GREEK[lower.charCodeAt(0) - 'α'.charCodeAt(0)];
  return letter === lower ? name : name[0].toUpperCase() + name.slice(1);
}

/** Empty where the text has no Latin or Greek letter and no digit. */
export function identifierOf(text: string): string {
  const plain = text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .replace(/[Α-Ωα-ω]/g, spellGreek)
    .replaceAll('ß', 'ss');
  const word = plain
    .replace(/[^A-Za-z0-9]+/g, '_')
    .replace(/^_|_$/g, '')
    .replace(/^\d/, 'x_$&');
  return RESERVED.has(word) ? `${word}_` : word;
}

function repeatedAmong(texts: string[]): Set<string> {
  const seen = new Set<string>();
  return new Set(texts.filter((text) => seen.size === seen.add(text).size));
}

export function variablesOf({ inputs, target }: { inputs: Header[]; target: Header }): Variables {
  const named = nameVariables(
    inputs.map(({ name }) => name),
    target.name,
  );
  const counted = (variable: Variable, { countedIn }: Header): Variable =>
    countedIn ? { ...variable, countedIn } : variable;
  return { inputs: named.inputs.map((input, at) => counted(input, inputs[at])), target: counted(named.target, target) };
}

/** A line for each variable that was counted from dates or times, to follow a comment's marker. */
export function timeLegend({ inputs, target }: Variables): string[] {
  return [...inputs, target].flatMap(({ identifier, countedIn }) =>
    countedIn ? [`${identifier} is in ${countedIn}.`] : [],
  );
}

export function nameVariables(inputs: string[], target: string): Variables {
  const headers = [...inputs, target];
  const short = headers.map((header) => identifierOf(withoutUnit(header)));
  // A header that is already an identifier keeps it, whatever comes before it.
  const taken = new Set(headers.filter((header) => header === identifierOf(header)));
  const repeated = repeatedAmong(short);
  const variables = headers.map((name, index) => {
    if (name && name === identifierOf(name) && headers.indexOf(name) === index) return { name, identifier: name };
    const shared = repeated.has(short[index]);
    const stem = (shared ? identifierOf(name) : short[index]) || (index < inputs.length ? `x${index + 1}` : 'y');
    let identifier = stem;
    for (let copy = 2; taken.has(identifier); copy++) identifier = `${stem}_${copy}`;
    taken.add(identifier);
    return { name, identifier };
  });
  return { inputs: variables.slice(0, -1), target: variables.at(-1)! };
}

/** Rewrites the headers that a formula quotes or spells out, such as `Time (s)`, as their identifiers. */
export function substituteHeaders(formula: string, { inputs, target }: Variables): string {
  const variables = [...inputs, target];
  const spellings = new Map<string, string>();
  const repeated = repeatedAmong(variables.map(({ name }) => withoutUnit(name)));
  for (const { name, identifier } of variables) {
    const short = withoutUnit(name);
    for (const text of repeated.has(short) ? [name] : [name, short]) {
      for (const quote of '`"\'') spellings.set(quote + text + quote, identifier);
      if (/\p{L}/u.test(text)) spellings.set(text, identifier);
    }
  }
  // Where a header such as `a/b` is also a formula of other columns, the formula is meant.
  const identifiers = new Set(variables.map(({ identifier }) => identifier));
  const isFormula = (text: string): boolean => text.split(/\s*[-+*/]\s*/).every((word) => identifiers.has(word));
  const texts = [...spellings.keys()]
    .filter((text) => formula.includes(text) && !isFormula(text))
    .sort((a, b) => b.length - a.length);
  const choices = texts.map((text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&')).join('|');
  const pattern = new RegExp(`(?<![\\p{L}\\p{N}_.])(?:${choices})(?![\\p{L}\\p{N}_]|\\s*\\()`, 'gu');
  return formula.replace(pattern, (text) => spellings.get(text) ?? text);
}
