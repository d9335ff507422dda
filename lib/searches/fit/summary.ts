import { formatNumber } from '../../equations/syntax/notation.js';
import { paragraphs } from '../../strings.js';
import { constantsTable, errorFigure } from '../discover/summary.js';
import type { TableFit } from './fit.js';

export function describeFit(result: TableFit): string {
  return paragraphs(
    `${result.target} = ${result.expression}`,
    constantsTable(result),
    `On the ${result.rows} fitted rows: residual sum of squares ${formatNumber(result.rss)}, ` +
      `MSE ${errorFigure(result.mse)}, NMSE ${errorFigure(result.nmse)}.`,
  );
}
