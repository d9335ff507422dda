// Each group's constants, as the summary and the page show them.
import { unitCell } from '../../equations/units/constants.js';
import { brief } from '../../tables/names.js';
import type { ReportedEquation } from './status.js';

/** More groups than these would scroll the equation out of sight. */
const MOST_GROUPS = 15;

/** A heading, the shared constants, and those of the first groups. `rest` says what is left out. */
export function groupRows(
  best: Pick<ReportedEquation, 'constants' | 'standardErrors' | 'units' | 'groups'>,
  format: (value: number, digits: number) => string,
): { rows: string[][]; rest: string | false } {
  const rowsOf = (label: string, { constants, standardErrors, units }: typeof best): string[][] =>
    Object.entries(constants).map(([name, value]) => {
      const error = standardErrors[name];
      return [
        label,
        name,
        format(value, 6),
        error === null ? 'not determined' : format(error, 2),
        ...unitCell(units, name),
      ];
    });
  const groups = Object.entries(best.groups ?? {});
  const own = groups.slice(0, MOST_GROUPS).flatMap(([label, group]) => rowsOf(brief(label), group));
  return {
    rows: [
      ['Group', 'Constant', 'Value', 'Standard error', ...unitCell(best.units)],
      ...rowsOf('(shared)', best),
      ...own.filter(([, name]) => !Object.hasOwn(best.constants, name)),
    ],
    rest: groups.length > MOST_GROUPS && `--json and export give all ${groups.length} groups.`,
  };
}
