/** What one cell says as a date, a time of day or a duration. `timeline.ts` turns a column of them into numbers. */
import type { Cell } from './grid.js';

export const DATE_ORDERS = ['dmy', 'mdy', 'ymd'] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];
export type SerialKind = 'date' | 'clock' | 'duration';

export interface Moment {
  /** Days since 1970, unless it is no date. A date such as 01/02/2024 has one for each order that makes it valid. */
  day?: number | Partial<Record<DateOrder, number>>;
  /** Since midnight, in UTC where a zone is given; or the length of a duration. */
  seconds: number;
  hasZone?: boolean;
  /** No clock shows it, as with 26:00:00. */
  isDuration?: boolean;
  /** Written as 12:30, which is read as hours and minutes but may be minutes and seconds. */
  isShort?: boolean;
}

export const DAY = 86_400;

/** No date is longer, even with its weekday and zone spelt out. */
const MAX_TIME_LENGTH = 60;
/** A larger count of days in a cell that shows only a time is a date, and not a duration of years. */
const MAX_CLOCK_DAYS = 1000;

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const WEEKDAY = /^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? /;
const CLOCK =
  /(?:^|,? |(?<=\d)[t_])(\d\d?):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)? ?(z|utc|gmt)?(?:([-+])(\d\d):?(\d\d)?)?$/;
const DURATION = /^(?:(-?\d+) days?,? \+?|(-))?(\d+):([0-5]\d)(?::([0-5]\d))?([.,]\d+)?$/;
const ISO_DURATION = /^p(?:(\d+)d)?t(?=\d)(?:([\d.]+)h)?(?:([\d.]+)m)?(?:([\d.]+)s)?$/;
/** Spares plain numbers and most words the patterns above. */
const MAY_BE_TIME = /\d[:/-]\d|\d\.\d+\.\d|[a-z]{3}.*\d\d|^\s*p\d*d?t\d|年/i;

export function readMoment(cell: Cell | undefined): Moment | undefined {
  if (typeof cell !== 'string' || cell.length > MAX_TIME_LENGTH || !MAY_BE_TIME.test(cell)) return undefined;
  const text = cell.normalize('NFKC').trim().toLowerCase().replace(/\s+/g, ' ');
  const clock = CLOCK.exec(text);
  const date = text.slice(0, clock?.index);
  const day = date ? readDate(date.replace(WEEKDAY, '')) : undefined;
  if (date && day === undefined) return readDuration(text);
  if (!clock) return { day, seconds: 0 };

  const [, hour, minute, second, half, utc, sign, zoneHours = 0, zoneMinutes = 0] = clock;
  // Some loggers end a day at 24:00.
  if (+hour > (half ? 12 : date ? 24 : 23)) return readDuration(text);
  // 09:00-10:00 is a range, and not a time with its zone.
  if (sign && !date && !second) return undefined;
  const hours = half ? (+hour % 12) + (half === 'p' ? 12 : 0) : +hour;
  const offset = (sign === '-' ? -60 : 60) * (60 * +zoneHours + +zoneMinutes);
  return {
    day,
    seconds: 3600 * hours + 60 * +minute + decimal(second) - offset,
    hasZone: Boolean(utc || sign),
    isShort: !date && !second && !half,
  };
}

const decimal = (text = '0'): number => Number(text.replace(',', '.'));

function readDuration(text: string): Moment | undefined {
  const iso = ISO_DURATION.exec(text);
  if (iso) {
    const seconds = [DAY, 3600, 60, 1].reduce((sum, size, field) => sum + size * decimal(iso[field + 1]), 0);
    return Number.isNaN(seconds) ? undefined : { seconds, isDuration: true };
  }
  const parts = DURATION.exec(text);
  if (!parts) return undefined;
  const [, days = 0, minus, first, second, third, fraction] = parts;
  // Only seconds have a fraction, so 12:30.5 starts with minutes.
  const [hours, minutes, seconds] = fraction && !third ? [0, first, second] : [first, second, third ?? 0];
  const length = DAY * +days + 3600 * +hours + 60 * +minutes + +seconds + decimal(fraction);
  return { seconds: minus ? -length : length, isDuration: true, isShort: !third && !fraction };
}

function readDate(text: string): Moment['day'] {
  const yearFirst = /^(\d{4})(?:[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?|-(\d\d))$/.exec(text);
  if (yearFirst) return dayOf(yearFirst[1], yearFirst[2] ?? yearFirst[4], yearFirst[3] ?? 1);

  const [, first, separator, second, last] = /^(\d\d?)([-/]|\. ?)(\d\d?)\2(\d\d|\d{4})$/.exec(text) ?? [];
  // Where points are written, the day comes first. 1.2.10 numbers a section or a version.
  if (separator?.[0] === '.') return text.length < 8 ? undefined : dayOf(last, second, first);
  if (separator) {
    const days = {
      dmy: dayOf(last, second, first),
      mdy: dayOf(last, first, second),
      ymd: first.length === 2 && last.length === 2 ? dayOf(first, second, last) : undefined,
    };
    return Object.values(days).some((day) => day !== undefined) ? days : undefined;
  }

  const words = text.replace(/(?<=\d)(st|nd|rd|th)\b/, '').split(/[-/., ]+/);
  const at = words.findIndex((word) => /^[a-z]{3,}$/.test(word));
  const month = at < 0 ? 0 : MONTHS.findIndex((name) => name.startsWith(words[at])) + 1;
  const numbers = words.toSpliced(at, 1).join(' ');
  const parts = /^(?:(\d\d?) (\d\d|\d{4})|(\d{4})(?: (\d\d?))?)$/.exec(numbers);
  return month && parts ? dayOf(parts[2] ?? parts[3], month, parts[1] ?? parts[4] ?? 1) : undefined;
}

function dayOf(year: string, month: string | number, day: string | number): number | undefined {
  // As POSIX has it, two digits name a year from 1969 to 2068.
  const century = year.length > 2 ? 0 : +year < 69 ? 2000 : 1900;
  const date = new Date(Date.UTC(century + +year, +month - 1, +day));
  const isReal = century + +year >= 1000 && date.getUTCMonth() === +month - 1 && date.getUTCDate() === +day;
  return isReal ? date.getTime() / 1000 / DAY : undefined;
}

/** As ISO 8601 has it, to the millisecond, and without the time at midnight. */
export function dateAsText(day: number, seconds: number): string {
  const text = new Date(Math.round(1000 * (day * DAY + seconds))).toJSON() ?? '';
  return text.replace(/(T00:00:00)?\.000Z$|Z$/, '');
}

export function clockAsText(seconds: number): string {
  return new Date(Math.round(1000 * seconds)).toJSON().replace(/^.*T|(\.000)?Z$/g, '');
}

/** A workbook holds a time as a count of days, and only the cell's format says what kind it is. */
export function serialAsText(serial: number, kind: SerialKind, isFrom1904: boolean): string {
  if (kind === 'date' ? serial >= 1 : kind === 'clock' && serial > MAX_CLOCK_DAYS) {
    // Days count from the end of 1899, with a 29 February 1900 that never was.
    const epoch = isFrom1904 ? -24_107 : serial < 61 ? -25_568 : -25_569;
    return dateAsText(epoch, serial * DAY);
  }
  const milliseconds = Math.round(Math.abs(serial) * DAY * 1000);
  const days = Math.floor(milliseconds / 1000 / DAY);
  const rest = clockAsText((milliseconds % (1000 * DAY)) / 1000 || 0);
  if (serial < 0) return `-${24 * days + Number(rest.slice(0, 2))}${rest.slice(2)}`;
  return kind === 'duration' || days > 0 ? `${days} days ${rest}` : rest;
}
