// The constants of a fit or of a search's pick, as the summaries, the pages and the exports list them.
import type { Interval } from '../../equations/fitting/inference.js';
import type { Constants } from '../../equations/pick/report.js';
import { formatNumber } from '../../equations/syntax/notation.js';
import { unitCell } from '../../equations/units/constants.js';
import { whole } from '../../report/parts/words.js';
import { lines, table } from '../../report/text/layout.js';
import { brief } from '../../tables/names.js';

/** More constants than these would scroll the equation out of sight. */
export const MOST_CONSTANTS = 60;
/** Six digits, or as many more as show the first two of the standard error, up to what float64 holds. */
const DIGITS = { least: 6, most: 15 };
/** Below this NMSE only rounding is left, and further digits would show nothing else. */
const EXACT_NMSE = 1e-20;

/** With groups, its own constants are the shared ones. */
export interface Estimated extends Constants {
  groups?: Record<string, Constants> | null;
  nmse?: number;
}

interface Constant {
  /** Null for one that all rows have in common. */
  group: string | null;
  name: string;
  value: number;
  error: number | null;
  interval: Interval | null;
}

/** The shared constants, and then each group's own. */
export function constantsIn(fit: Estimated): Constant[] {
  const within = (group: string | null, { constants, standardErrors, intervals }: Constants): Constant[] =>
    Object.entries(constants).map(([name, value]) => ({
      group,
      name,
      value,
      error: standardErrors[name],
      interval: intervals?.[name] ?? null,
    }));
  const own = Object.entries(fit.groups ?? {}).flatMap(([label, group]) => within(label, group));
  return [...within(null, fit), ...own.filter(({ name }) => !Object.hasOwn(fit.constants, name))];
}

/** A heading and a row for each constant, with numbers as `format` writes them. */
export function constantRows(fit: Estimated, format: (value: number, digits: number) => string): string[][] {
  const grouped = (cell: string): string[] => (fit.groups ? [cell] : []);
  const ranged = (cell: string): string[] => (fit.intervals ? [cell] : []);
  const isExact = (fit.nmse ?? 0) < EXACT_NMSE;
  return [
    [...grouped('Group'), 'Constant', 'Value', 'Standard error', ...ranged('95% interval'), ...unitCell(fit.units)],
    ...constantsIn(fit).map(({ group, name, value, error, interval }) => {
      const margin = interval && (interval[1] - interval[0]) / 4;
      const needed = margin ? Math.ceil(Math.log10(Math.abs(value) / margin + 1)) + 2 : 0;
      const digits = isExact ? DIGITS.least : Math.min(DIGITS.most, Math.max(DIGITS.least, needed));
      return [
        ...grouped(group === null ? '(shared)' : brief(group)),
        name,
        format(value, digits),
        error !== null ? format(error, 2) : interval ? 'none' : 'not determined',
        ...ranged(interval?.map((end) => format(end, digits)).join(' to ') ?? ''),
        ...unitCell((group === null ? fit : fit.groups![group]).units, name),
      ];
    }),
  ];
}

/** Empty where there is no constant. */
export function constantsTable(fit: Estimated): string {
  const [header, ...rows] = constantRows(fit, formatNumber);
  if (rows.length === 0) return '';
  return lines(
    table([header, ...rows.slice(0, MOST_CONSTANTS)], fit.groups ? 2 : 1),
    rows.length > MOST_CONSTANTS && `--json gives ${whole(rows.length - MOST_CONSTANTS)} more constants.`,
  );
}
