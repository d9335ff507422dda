import type { Command } from 'commander';
import type { TableFit } from '../lib/searches/fit/fit.js';
import { fitSettings } from '../lib/searches/discover/settings.js';
import { formatNumber } from '../lib/equations/syntax/notation.js';
import { fit, type FitOptions } from '../api/discover.js';
import { defineCommand } from './command.js';
import { constantsTable, errorFigure } from './output/discovery.js';
import { paragraphs } from './output/text.js';

export function fitCommand(): Command {
  return defineCommand<FitOptions, TableFit>({
    usage: 'fit <table>',
    description: "fit one equation's constants; names that are not columns are constants",
    settings: fitSettings,
    run: ([table], options, watcher) => fit(table, options, watcher),
    describe: (result) =>
      paragraphs(
        `${result.target} = ${result.expression}`,
        constantsTable(result),
        `On the ${result.rows} fitted rows: residual sum of squares ${formatNumber(result.rss)}, ` +
          `MSE ${errorFigure(result.mse)}, NMSE ${errorFigure(result.nmse)}.`,
      ),
  });
}
