/** What one cell says as a number, under each of the two decimal marks. */
import type { Cell } from './grid.js';

export type DecimalMark = 'point' | 'comma';

/** NaN under a mark with which the cell is no number. 1.234 and 1,234 are numbers under both, but not the same one. */
export interface Reading extends Record<DecimalMark, number> {
  /** A unit or currency typed beside the number, or nothing. */
  unit: string;
}

const PREFIXED = '[fpnuµμmcdhkMGT]?(?:mol|rad|cal|bar|ohm|eV|Hz|Pa|Wh|Ah|Bq|Gy|Sv|Da|[gmslLAKNJWVCFTHSMBΩ])';
const WORDS =
  'secs?|seconds?|mins?|minutes?|hrs?|hours?|days?|weeks?|months?|yrs?|years?|met(?:er|re)s?|deg(?:rees?)?[CF]?';
const OTHERS =
  '[hd]|in|ft|mi|lbs?|oz|mph|rpm|psi|atm|[Tt]orr|mmHg|pp[mb]|dB|AU|a\\.u\\.|counts?|USD|EUR|GBP|[°º] ?[CFK]?|[%‰Å℃$€£¥]';
const FACTOR = `(?:${PREFIXED}|${WORDS}|${OTHERS})(?:\\^?-?\\d|⁻?[¹²³⁴])?`;
const UNIT = new RegExp(`^(?:1?/)?${FACTOR}(?:[/·*. ]${FACTOR})*$`);

const GAP =
  /^(|[-–—.?*]+|n\/?a|n\.[ad]\.|nd|[-+]?(nan|inf|infinity|∞)|null|none|nil|missing|<na>|#n\/a|#[a-z/0]+[!?]|#{3,})$/i;
const PLAIN = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const PARTS =
  /^([-+]?) ?([$€£¥]?) ?([-+]?)([.,]?\d(?:[\d.,]|[ '’](?=\d{3}))*)(?:(?:[ed]| ?[x×*·] ?10\^)([-+]?\d+))?(-$)? ?(.*)$/i;
const WRITTEN_WITH = {
  point: /^(\d*|[1-9]\d{0,2}([, '’]\d{3})+)(\.\d*)?$/,
  comma: /^(\d*|[1-9]\d{0,2}([. '’]\d{3})+)(,\d*)?$/,
};

/** An empty cell, or one of the usual ways to write "no value". */
export function isGap(cell: Cell | undefined): boolean {
  return typeof cell !== 'number' && GAP.test(cell?.trim() ?? '');
}

export function isUnit(text: string): boolean {
  return UNIT.test(text);
}

/** Undefined if the cell is no number under either mark. */
export function readNumber(cell: Cell | undefined): Reading | undefined {
  if (typeof cell === 'number') return { point: cell, comma: cell, unit: '' };
  if (!cell || cell.length > 400) return undefined;
  if (PLAIN.test(cell) && !/^[-+]?[1-9]\d{0,2}\.\d{3}$/.test(cell)) {
    const value = Number(cell);
    return { point: value, comma: cell.includes('.') ? NaN : value, unit: '' };
  }

  const text = plainCharacters(cell);
  const bracketed = /^\((.+)\)$/.exec(text)?.[1];
  const parts = PARTS.exec(bracketed ?? text);
  if (!parts) return undefined;
  const [, before, currency, after, digits, exponent, trailing = '', suffix] = parts;
  const sign = before + after + trailing + (bracketed ? '-' : '');
  if (sign.length > 1 || (suffix && !isUnit(suffix))) return undefined;

  const under = (mark: DecimalMark): number => {
    // Nobody groups thousands in front of an exponent.
    if (!WRITTEN_WITH[mark].test(digits) || (exponent && digits.includes(mark === 'point' ? ',' : '.'))) return NaN;
    const plain = mark === 'point' ? digits.replace(/[^\d.]/g, '') : digits.replace(/[^\d,]/g, '').replace(',', '.');
    return Number(`${sign}${plain}e${Number(exponent ?? 0) - (suffix === '%' ? 2 : 0)}`);
  };
  const reading = { point: under('point'), comma: under('comma'), unit: currency + suffix };
  return Number.isNaN(reading.point) && Number.isNaN(reading.comma) ? undefined : reading;
}

/** Not NFKC throughout, which would turn 10² into 102. */
function plainCharacters(cell: string): string {
  return cell
    .replace(/(?<=10)[⁺⁻]?[⁰¹²³⁴-⁹]+/, (power) => `^${power.normalize('NFKC')}`)
    .replace(/[！-～]/g, (wide) => wide.normalize('NFKC'))
    .replace(/[−–]/g, '-')
    .replace(/\s+/g, ' ')
    .trim();
}
