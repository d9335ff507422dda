/** A column of dates, times of day or durations as numbers, on a scale that further tables are put on too. */
import type { PlacedCell } from './grid.js';
import { clockAsText, DATE_ORDERS, dateAsText, type DateOrder, DAY, type Moment, type SerialKind } from './times.js';

export interface TimeScale {
  kind: SerialKind;
  unit: keyof typeof SECONDS_IN;
  /** What counts as 0: a day since 1970, and the seconds into it. */
  origin: [day: number, seconds: number];
  /** The seconds from the origin to the latest row. */
  span: number;
  hasZone: boolean;
  order?: DateOrder;
}

export interface Entry extends PlacedCell {
  moment: Moment;
}

export interface TimeOptions {
  heading: string;
  /** From --dates. */
  order?: DateOrder;
  /** That of the first table. */
  scale?: TimeScale;
  fault(entry: PlacedCell, problem: string): Error;
  note(entry: PlacedCell, remark: string): void;
}

const SECONDS_IN = { days: DAY, hours: 3600, minutes: 60, seconds: 1 };
const DURATION_NAME = /elapsed|duration|run.?time|\blap\b/i;
const MINUTES_FIRST = /(?<![\w:])(m+|min):(s+|sec)\b/i;
/** The share of a log's rows that may be out of order. More, and the rows are taken to be in no order. */
const MAX_DISORDER = 0.05;

/** Such as "days since 2024-02-20". */
export function describeScale({ kind, unit, origin: [day, seconds], hasZone }: TimeScale): string {
  if (kind === 'duration') return unit;
  return `${unit} since ${kind === 'date' ? dateAsText(day, seconds) : clockAsText(seconds)}${hasZone ? ' UTC' : ''}`;
}

/** One value for each entry. */
export function timeline(entries: Entry[], options: TimeOptions): { values: number[]; scale: TimeScale } {
  const { heading, scale: known, fault, note } = options;
  const isDated = known ? known.kind === 'date' : entries[0].moment.day !== undefined;
  const hasZone = known?.hasZone ?? Boolean(entries[0].moment.hasZone);
  const others = known ? 'the first table' : `line ${entries[0].line}`;
  for (const entry of entries) {
    if (isDated !== (entry.moment.day !== undefined))
      throw fault(entry, `has ${isDated ? 'no' : 'a'} date, unlike ${others}. Write them all alike.`);
    if (hasZone !== Boolean(entry.moment.hasZone))
      throw fault(entry, `has ${hasZone ? 'no' : 'a'} time zone, unlike ${others}. Write them all alike.`);
  }

  const minutesFirst = MINUTES_FIRST.test(heading);
  const isDuration = minutesFirst || DURATION_NAME.test(heading) || entries.some(({ moment }) => moment.isDuration);
  const kind = known?.kind ?? (isDated ? 'date' : isDuration ? 'duration' : 'clock');
  const short = entries.find(({ moment }) => moment.isShort);
  if (short && !minutesFirst)
    note(short, 'is read as hours and minutes. For minutes and seconds, add "(mm:ss)" to its header.');
  const seconds = entries.map(({ moment }) => moment.seconds / (moment.isShort && minutesFirst ? 60 : 1));
  const order = isDated ? orderOf(entries, options) : undefined;
  const days = kind === 'clock' ? daysOfClock(seconds, known) : entries.map((entry) => dayOf(entry, order) ?? 0);
  const nextDay = kind === 'clock' ? days.findIndex((day) => day > 0) : -1;
  if (nextDay >= 0) note(entries[nextDay], 'is read as past midnight. If it is not, write the dates too.');

  // Days and seconds stay apart until the origin is taken off, so that small fractions of a second survive.
  const since = (row: number, [day, second]: TimeScale['origin']): number =>
    (days[row] - day) * DAY + (seconds[row] - second);
  let origin: TimeScale['origin'] = known?.origin ?? (kind === 'duration' ? [0, 0] : [days[0], seconds[0]]);
  if (!known && kind !== 'duration')
    for (let row = 0; row < days.length; row++) if (since(row, origin) < 0) origin = [days[row], seconds[row]];
  const elapsed = days.map((_, row) => since(row, origin));

  const isDaily = isDated && elapsed.every((value) => value % DAY === 0);
  const unit = kind === 'duration' ? (minutesFirst ? 'minutes' : 'hours') : isDaily ? 'days' : 'seconds';
  const scale = known ?? { kind, unit, origin, span: elapsed.reduce((a, b) => Math.max(a, b)), hasZone, order };
  return { values: elapsed.map((value) => value / SECONDS_IN[scale.unit]), scale };
}

function dayOf({ moment: { day } }: Entry, order?: DateOrder): number | undefined {
  return typeof day === 'object' ? order && day[order] : day;
}

/** The order under which every date is valid. If there are several, the user or the first table must say which. */
function orderOf(entries: Entry[], { order, scale, fault }: TimeOptions): DateOrder | undefined {
  const doubtful = entries.filter(({ moment }) => typeof moment.day === 'object');
  if (doubtful.length === 0) return undefined;
  let orders: DateOrder[] = order ? [order] : [...DATE_ORDERS];
  for (const entry of doubtful) {
    const left = orders.filter((other) => dayOf(entry, other) !== undefined);
    if (left.length === 0)
      throw fault(entry, `is no date in the order ${orders.join(' or ')}. Write the whole column in one order.`);
    orders = left;
  }
  if (scale?.order && orders.includes(scale.order)) return scale.order;
  const readings = (entry: Entry): number[] => [...new Set(orders.map((other) => dayOf(entry, other)!))];
  const doubt = doubtful.find((entry) => readings(entry).length > 1);
  if (!doubt) return orders[0];
  const dates = readings(doubt).map((day) => dateAsText(day, 0));
  throw fault(
    doubt,
    `could be ${dates.join(' or ')}. Say which: ${orders.map((one) => `--dates ${one}`).join(' or ')}.`,
  );
}

/** In a log, a step back of over half a day passes midnight. A further table starts on the day nearest to the first. */
function daysOfClock(seconds: number[], known?: TimeScale): number[] {
  const nearestDay = (time: number): number => {
    if (!known) return 0;
    const early = known.origin[1] - time;
    const day = Math.max(0, Math.ceil(early / DAY));
    return day > 0 && early - (day - 1) * DAY < day * DAY - early - known.span ? day - 1 : day;
  };
  const steps = seconds.map((time, row) => (row > 0 ? time - seconds[row - 1] : 0));
  const disorder = steps.filter((step) => (step < 0 && step >= -DAY / 2) || step > DAY / 2).length;
  if (disorder > MAX_DISORDER * steps.length) return seconds.map(nearestDay);
  let day = nearestDay(seconds[0]);
  return steps.map((step) => (day += step < -DAY / 2 ? 1 : step > DAY / 2 && day > 0 ? -1 : 0));
}
