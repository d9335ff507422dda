// What a reader must know before trusting the pick, in sentences that the summary and the report share.
import { doubtOnChiSquare } from '../../equations/fitting/inference.js';
import type { Discovery } from '../../equations/pick/result.js';
import type { FarRow } from '../../equations/pick/strays.js';
import { formatNumber } from '../../equations/syntax/notation.js';
import { counted, listed } from '../../report/parts/words.js';

type Findings = Pick<
  Discovery,
  'farRows' | 'dependence' | 'rows' | 'inputs' | 'target' | 'interpolates' | 'chiSquare' | 'degreesOfFreedom'
>;

/** More rows than this are only counted. */
const ROWS_NAMED = 10;

/** What is said before each kind of row is named. */
const FAR_ROWS: Record<FarRow['use'], string> = {
  'set aside': 'Set aside as likely mistakes, and left out of the fit and the training error',
  kept: 'Far from the equation but kept, since it may have missed a real feature there',
  'held out': 'Far from the equation, and counted in the held-out error',
};

function describeRow({ line, row, value, predicted }: FarRow): string {
  const place = line === null ? `row ${row}` : `line ${line}`;
  return `${place} (${formatNumber(value)}, where ${formatNumber(predicted, 4)} is expected)`;
}

function describeFarRows({ farRows, rows }: Findings): string[] {
  if (!farRows)
    return rows.strays > 0 ? [`The search ignored ${counted(rows.strays, 'stray row')}, which the final fit has.`] : [];
  return Object.entries(FAR_ROWS).flatMap(([use, opening]) => {
    const named = farRows.filter((row) => row.use === use).map(describeRow);
    return named.length > 0 ? [`${opening}: ${listed(named, ROWS_NAMED)}.`] : [];
  });
}

function describeDependence({ dependence, inputs }: Findings): string[] {
  if (!dependence) return [];
  const { along, independentRows } = dependence;
  const where = along === null ? 'from one row to the next' : `along "${inputs[along].name}"`;
  return [
    `The residuals are not independent: they run together ${where}, and are worth about ${counted(Math.max(1, Math.round(independentRows)), 'independent row')}.`,
    'That may be drift, an error of the method or a missing term. The standard errors allow for it, but the held-out error does not.',
  ];
}

export function doubtsAbout(findings: Findings): string[] {
  return [
    ...(findings.interpolates
      ? [
          'The equation has a number for each distinct value of its inputs, so it would fit any target. That is no evidence for its form.',
        ]
      : []),
    ...(findings.chiSquare === undefined ? [] : doubtOnChiSquare(findings.chiSquare, findings.degreesOfFreedom!)),
    ...describeDependence(findings),
    ...describeFarRows(findings),
  ];
}
