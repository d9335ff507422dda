// Reads a unit with math.js, after rewriting what people type and it does not take.
import { createRequire } from 'node:module';
import type { MathJsInstance } from 'mathjs';
import type { UnitSymbol } from './unit.js';

export interface Factor extends UnitSymbol {
  power: number;
  /** False for a word such as "cells", which is then a dimension of its own. */
  isKnown: boolean;
}

interface Parsed {
  value: number | null;
  units: { power: number; prefix: { name: string; value: number }; unit: Definition }[];
}

interface Definition {
  name: string;
  value: number;
  dimensions: number[];
}

/** Units of the laboratory that math.js lacks. */
const ADDED = {
  M: { definition: '1 mol/L', prefixes: 'short' },
  cal: { definition: '4.184 J', prefixes: 'short' },
  Da: { definition: '1.66053906892e-27 kg', prefixes: 'short' },
  Bq: { definition: '1 Hz', prefixes: 'short' },
  pc: { definition: '3.085677581491367e16 m', prefixes: 'short' },
  AU: { definition: '149597870700 m', aliases: ['au'] },
  Torr: { definition: '1 torr' },
  d: { definition: '1 day' },
  yr: { definition: '1 year' },
  rpm: { definition: '1 min^-1' },
  percent: { definition: '0.01 rad' },
  ppm: { definition: '1e-6 rad' },
};
const SPELLINGS: [RegExp, string][] = [
  [/^[°º]([CF])$/, 'deg$1'],
  [/^[°º]$/, 'deg'],
  [/^μ/, 'u'],
  [/Ω$|Ohm$/, 'ohm'],
  [/^Å$/, 'angstrom'],
  [/^%$/, 'percent'],
];
/** An angle is a ratio of lengths, though math.js gives it this dimension. */
const ANGLE = 7;

/** The single-file build loads several times faster than the modules do. */
const math = createRequire(import.meta.url)('mathjs/lib/browser/math.js') as MathJsInstance;
const library = math.Unit as unknown as {
  parse(text: string, options: { allowNoUnits: boolean }): Parsed;
  isValuelessUnit(name: string): boolean;
};
math.createUnit(ADDED);
/** The library's names for the words that it did not know. */
const invented = new Map<string, string>();

function nameInLibrary(word: string): string {
  const name = SPELLINGS.reduce((text, [pattern, spelling]) => text.replace(pattern, spelling), word);
  if (library.isValuelessUnit(name)) return name;
  if (!invented.has(word)) {
    invented.set(word, `word${invented.size}`);
    math.createUnit(invented.get(word)!);
  }
  return invented.get(word)!;
}

/** Undefined for text that is no product of powers. */
export function readUnit(text: string): Factor[] | undefined {
  const words: string[] = [];
  const plain = text
    .replace(/[⁺⁻]?[⁰¹²³⁴-⁹]+/g, '^$&')
    .replaceAll('º', '°')
    .replace(/\b[Dd]eg\.? ?([CF])\b/g, '°$1')
    .normalize('NFKC')
    .replace(/[−–]/g, '-')
    .replaceAll('**', '^')
    .replace(/[·⋅×]|\.(?!\d)/g, '*')
    .replace(/\bper\b/g, '/')
    .replace(/^\s*(-|none|unitless|dimensionless)\s*$/i, '1')
    .replace(/^\s*\//, '1/')
    .replace(/(?<=\p{L})-?\d+/gu, '^$&')
    .replace(/\^\((-?[\d.]+)(?:\/(\d+))?\)/g, (_, above: string, below = '1') => `^${Number(above) / Number(below)}`)
    // In J/mol K, the kelvin divides too.
    .replace(/\/\s*([^\s/*()]+(?: +[^\s/*()]+)+)\s*$/, '/($1)')
    .replace(/[\p{L}°%$€£¥]+/gu, (word) => nameInLibrary(words[words.push(word) - 1]));
  let parsed: Parsed;
  try {
    parsed = library.parse(plain, { allowNoUnits: true });
  } catch {
    return undefined;
  }
  if (parsed.units.length !== words.length || (parsed.value !== null && !/^\s*1\s*(\/|$)/.test(plain)))
    return undefined;
  return parsed.units.map(({ unit, prefix, power }, at) => ({
    name: words[at],
    dimensions: Array.from(unit.dimensions, (exponent = 0, base) => (base === ANGLE ? 0 : exponent)),
    scale: Math.log(unit.value * prefix.value),
    power,
    isKnown: !invented.has(words[at]),
  }));
}
