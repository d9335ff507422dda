// The result of a fit, in words.
import type { Estimates, Interval } from '../../equations/fitting/inference.js';
import { formatNumber } from '../../equations/syntax/notation.js';
import { unitCell } from '../../equations/units/constants.js';
import { hint, type Place } from '../../hint.js';
import { counted, whole } from '../../report/parts/words.js';
import { lines, table } from '../../report/text/layout.js';
import { paragraphs } from '../../strings.js';
import { brief } from '../../tables/names.js';
import { errorFigure } from '../discover/summary.js';
import type { FitExport } from './saved-fit.js';
import type { TableFit } from './fit.js';

/** More constants or warnings than these would scroll the equation out of sight. */
const MOST_SHOWN = { constants: 60, warnings: 10 };
/** Six digits, or as many more as show the first two of the standard error, up to what float64 holds. */
const DIGITS = { least: 6, most: 15 };
/** Below this only rounding is left, and further digits would show nothing else. */
const EXACT_NMSE = 1e-20;

export interface Constant {
  /** Null for one that all rows have in common. */
  group: string | null;
  name: string;
  value: number;
  error: number | null;
  interval: Interval | null;
}

/** The shared constants, and then each group's own. */
export function constantsIn(fit: TableFit): Constant[] {
  const listOf = (group: string | null, { constants, standardErrors, intervals }: Estimates): Constant[] =>
    Object.entries(constants).map(([name, value]) => ({
      group,
      name,
      value,
      error: standardErrors[name],
      interval: intervals[name],
    }));
  const own = Object.entries(fit.groups ?? {}).flatMap(([label, group]) => listOf(label, group));
  return [...listOf(null, fit), ...own.filter(({ name }) => !Object.hasOwn(fit.constants, name))];
}

/** A heading and a row for each constant, with numbers as `format` writes them. */
export function constantRows(fit: TableFit, format: (value: number, digits: number) => string): string[][] {
  const grouped = (cell: string): string[] => (fit.groups ? [cell] : []);
  return [
    [...grouped('Group'), 'Constant', 'Value', 'Standard error', '95% interval', ...unitCell(fit.units)],
    ...constantsIn(fit).map(({ group, name, value, error, interval }) => {
      const margin = interval && (interval[1] - interval[0]) / 4;
      const needed = margin ? Math.ceil(Math.log10(Math.abs(value) / margin + 1)) + 2 : 0;
      const digits = fit.nmse < EXACT_NMSE ? DIGITS.least : Math.min(DIGITS.most, Math.max(DIGITS.least, needed));
      return [
        ...grouped(group === null ? '(shared)' : brief(group)),
        name,
        format(value, digits),
        error !== null ? format(error, 2) : interval ? 'none' : 'not determined',
        interval?.map((end) => format(end, digits)).join(' to ') ?? '',
        ...unitCell((group === null ? fit : fit.groups![group]).units, name),
      ];
    }),
  ];
}

/** What the standard errors rest on. */
export function describeNoise({ chiSquare, degreesOfFreedom, groups, constants }: TableFit): string {
  const freedom = counted(degreesOfFreedom, 'degree of freedom', 'degrees of freedom');
  if (chiSquare !== null)
    return `Chi-square is ${formatNumber(chiSquare, 4)} on ${freedom}. Standard errors follow from the given uncertainties, and are not rescaled.`;
  return groups && Object.keys(constants).length === 0
    ? `Each group is fitted alone, and its standard errors follow from its own scatter, with ${freedom} in all.`
    : `Standard errors follow from the scatter of ${groups ? "all groups'" : 'the'} rows, with ${freedom}.`;
}

export function describeFit(result: TableFit & { run?: string }, place: Place): string {
  const { run, groups, warnings } = result;
  const [header, ...rows] = constantRows(result, formatNumber);
  const more = (count: number, what: string): string | false =>
    count > 0 && `--json gives ${whole(count)} more ${what}.`;
  return paragraphs(
    `${result.target} = ${result.expression}`,
    rows.length > 0 &&
      lines(
        table([header, ...rows.slice(0, MOST_SHOWN.constants)], groups ? 2 : 1),
        more(rows.length - MOST_SHOWN.constants, 'constants'),
      ),
    lines(
      `On the ${result.rows} fitted rows: residual sum of squares ${formatNumber(result.rss)}, ` +
        `MSE ${errorFigure(result.mse)}, NMSE ${errorFigure(result.nmse)}.`,
      describeNoise(result),
    ),
    lines(...warnings.slice(0, MOST_SHOWN.warnings), more(warnings.length - MOST_SHOWN.warnings, 'warnings')),
    run !== undefined &&
      table(
        [
          ['Apply it:', hint(place, `predict ${run} TABLE`)],
          ['Save it:', hint(place, `export ${run} --out FOLDER`)],
        ],
        2,
      ),
  );
}

export function describeExport({ run, out, expression, files }: FitExport): string {
  return paragraphs(`Wrote ${run} to ${out}: ${expression}`, table(Object.entries(files), 2));
}
