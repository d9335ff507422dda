// The result of a fit, in words.
import type { Estimates } from '../../equations/fitting/inference.js';
import { formatNumber } from '../../equations/syntax/notation.js';
import { hint, type Place } from '../../hint.js';
import { counted, whole } from '../../report/parts/words.js';
import { lines, table } from '../../report/text/layout.js';
import { paragraphs } from '../../strings.js';
import { describeChiSquare, errorFigure } from '../discover/summary.js';
import { constantsTable, type Estimated } from './constants.js';
import type { FitExport } from './saved-fit.js';
import type { TableFit } from './fit.js';

/** More warnings than these would scroll the equation out of sight. */
const MOST_WARNINGS = 10;

/** What a fit says of its constants, whether it is of an equation or of a system. */
export type Inferred = Estimated & Estimates & Pick<TableFit, 'chiSquare' | 'degreesOfFreedom' | 'warnings'>;

/** What the standard errors rest on. */
export function describeNoise({ chiSquare, degreesOfFreedom, groups, constants }: Inferred): string {
  if (chiSquare !== null) return describeChiSquare(chiSquare, degreesOfFreedom);
  const freedom = counted(degreesOfFreedom, 'degree of freedom', 'degrees of freedom');
  return groups && Object.keys(constants).length === 0
    ? `Each group is fitted alone, and its standard errors follow from its own scatter, with ${freedom} in all.`
    : `Standard errors follow from the scatter of ${groups ? "all groups'" : 'the'} rows, with ${freedom}.`;
}

export function describeWarnings({ warnings }: Inferred): string {
  const unshown = warnings.length - MOST_WARNINGS;
  return lines(...warnings.slice(0, MOST_WARNINGS), unshown > 0 && `--json gives ${whole(unshown)} more warnings.`);
}

export const usesOf = (run: string, place: Place): string[][] => [
  ['Apply it:', hint(place, `predict ${run} TABLE`)],
  ['Save it:', hint(place, `export ${run} --out FOLDER`)],
];

export function describeFit(result: TableFit & { run?: string }, place: Place): string {
  return paragraphs(
    `${result.target} = ${result.expression}`,
    constantsTable(result),
    lines(
      `On the ${result.rows} fitted rows: residual sum of squares ${formatNumber(result.rss)}, ` +
        `MSE ${errorFigure(result.mse)}, NMSE ${errorFigure(result.nmse)}.`,
      describeNoise(result),
    ),
    describeWarnings(result),
    result.run !== undefined && table(usesOf(result.run, place), 2),
  );
}

export function describeExport({ run, out, expression, files }: FitExport): string {
  return paragraphs(`Wrote ${run} to ${out}: ${expression}`, table(Object.entries(files), 2));
}
