/** What one cell says as a number, under each of the two decimal marks. */
import type { Cell } from './grid.js';

export type DecimalMark = 'point' | 'comma';

/** NaN under a mark with which the cell is no number. 1.234 and 1,234 are numbers under both, but not the same one. */
export interface Reading extends Record<DecimalMark, number> {
  /** A unit or currency typed beside the number, or nothing. */
  unit: string;
  /** The uncertainty typed beside the number, as a cell of its own. */
  error?: Cell;
}

/** Stands in a workbook's cell for a formula whose value was not saved. It reads as a gap. */
export const UNSAVED = '#UNSAVED!';

/** The largest float64 has 309 digits in full. Longer text is not tried against the patterns below. */
const MAX_NUMBER_LENGTH = 400;

const PREFIXED = '[fpnuµμmcdhkMGT]?(?:mol|rad|cal|bar|ohm|eV|Hz|Pa|Wh|Ah|Bq|Gy|Sv|Da|[gmslLAKNJWVCFTHSMBΩ])';
const OTHERS =
  '[hd]|secs?|mins?|hrs?|yrs?|[Dd]eg ?[CFK]?|in|ft|mi|lbs?|oz|mph|rpm|psi|atm|[Tt]orr|mmHg|pp[mb]|dB|AU|a\\.u\\.|counts?|USD|EUR|GBP|[°º] ?[CFK]?|[%‰Å℃$€£¥]';
const FACTOR = `(?:${PREFIXED}|${OTHERS})(?:\\^?-?\\d|⁻?[¹²³⁴])?`;
const UNIT = new RegExp(`^(?:1?/)?${FACTOR}(?:[/·*. ]${FACTOR})*$`);

const UNIT_WORD =
  /^((nano|micro|milli|centi|kilo|mega)?(second|met(er|re)|gram|lit(er|re)|mole|newton|joule|watt|volt|amp|ampere|ohm|pascal|hertz)|minute|hour|day|week|month|year|degree|radian|kelvin|celsius|unitless|dimensionless)s?$/i;

const GAP =
  /^(|[-–—.?*]+|n\/?a|n\.[ad]\.|nd|[-+]?(nan|inf|infinity|∞)|null|none|nil|missing|<na>|#n\/a|#[a-z/0]+[!?]|#{3,})$/i;
const PLAIN = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const PLAIN_WITH_COMMA = /^-?\d+,(\d\d?|\d{4,})$/;
const PARTS =
  /^([-+]?) ?([$€£¥]?) ?([-+]?)([.,]?\d(?:[\d.,]|[ '’](?=\d{3}))*)(?:(?:[ed]| ?[x×*·] ?10\^)([-+]?\d+))?(-$)? ?(.*)$/i;
const PLUS_MINUS = /^(\(?)([^()±]+?) ?(?:±|\+ ?\/ ?-|\+-) ?([^-+()±][^()±]*?)(?:\)(.*))?$/;
/** As in 3.50(4), where the digits in brackets are the uncertainty of the last ones. */
const CONCISE = /^([-+]?\d*[.,](\d+))\((\d+)\)(.*)$/;
const WRITTEN_WITH = {
  point: /^(\d*|[1-9]\d{0,2}([, '’]\d{3})+)(\.\d*)?$/,
  comma: /^(\d*|[1-9]\d{0,2}([. '’]\d{3})+)(,\d+)?$/,
};

/** An empty cell, or one of the usual ways to write "no value". */
export function isGap(cell: Cell | undefined): boolean {
  return typeof cell !== 'number' && GAP.test(cell?.trim() ?? '');
}

export function isNumber(cell: Cell | undefined): boolean {
  return readNumber(cell) !== undefined;
}

export function isUnit(text: string): boolean {
  return UNIT.test(text) || UNIT_WORD.test(text);
}

/** Undefined if the cell is no number under either mark. */
export function readNumber(cell: Cell | undefined): Reading | undefined {
  if (typeof cell === 'number') return { point: cell, comma: cell, unit: '' };
  if (!cell || cell.length > MAX_NUMBER_LENGTH) return undefined;
  if (PLAIN.test(cell) && !/^[-+]?[1-9]\d{0,2}\.\d{3}$/.test(cell)) {
    const value = Number(cell);
    return { point: value, comma: cell.includes('.') ? NaN : value, unit: '' };
  }
  if (PLAIN_WITH_COMMA.test(cell)) return { point: NaN, comma: Number(cell.replace(',', '.')), unit: '' };

  const text = plainCharacters(cell);
  return readWritten(text) ?? readMeasured(text);
}

/** A value with its uncertainty: 3.5 ± 0.1 mm, (3.5 ± 0.1)e3, 3.5 ± 2% or 3.50(4). */
function readMeasured(text: string): Reading | undefined {
  const concise = CONCISE.exec(text);
  if (concise) {
    const [, value, decimals, digits, rest] = concise;
    const [reading, scale] = [readWritten(value + rest), readWritten(`1${rest}`)];
    return reading && scale && { ...reading, error: Number(`${digits}e-${decimals.length}`) * scale.point };
  }
  const parts = PLUS_MINUS.exec(text);
  if (!parts || Boolean(parts[1]) !== (parts[4] !== undefined)) return undefined;
  const [value, error] = [parts[2], parts[3]].map((part) => part.trim() + (parts[4] ?? ''));
  const [reading, spread] = [readWritten(value), readWritten(error)];
  if (!reading || !spread) return undefined;
  if (spread.unit === '%' && !reading.unit) return { ...reading, error };
  if (reading.unit && spread.unit && reading.unit !== spread.unit) return undefined;
  // The error loses its unit to the value, so that a % left on it means a share of the value.
  const bare = reading.unit === '%' ? `${error.replace(/ ?%/, '')}e-2` : error.replace(spread.unit, '').trim();
  return { ...reading, unit: reading.unit || spread.unit, error: bare };
}

function readWritten(text: string): Reading | undefined {
  const bracketed = /^\((.+)\)$/.exec(text)?.[1];
  const parts = PARTS.exec(bracketed ?? text);
  // 1A and 12B name wells and samples more often than they measure anything.
  if (!parts || /^\d+[A-H]$/.test(text)) return undefined;
  const [, before, currency, after, digits, exponent, trailing = '', suffix] = parts;
  const sign = before + after + trailing + (bracketed ? '-' : '');
  if (sign.length > 1 || (suffix && (!isUnit(suffix) || isUnit(text)))) return undefined;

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
    .trim()
    .replace(/^"(.*)"$/, '$1');
}
