// A fit that was given a name, kept as a run with no generations.
import type { Curve } from '../../equations/prediction.js';
import { Run } from '../../store/run.js';
import type { Store } from '../../store/store.js';
import { storeTable, type StoredTable } from '../discover/snapshot.js';
import type { FittedTable, TableFit } from './fit.js';
import type { FitSettings } from './settings.js';

/** The header holds it all, so that the run is either whole or absent. */
export interface FitPlan {
  table: StoredTable;
  settings: FitSettings;
  fit: TableFit;
  /** One for each of the table's groups, or one in all. */
  curves: Curve[];
  /** Where in the table the fit's strays are. */
  strayRows: number[];
}

export interface SavedFit extends TableFit {
  run: string;
  kind: 'fit';
  status: 'completed';
}

export interface FitExport {
  run: string;
  out: string;
  expression: string;
  /** What each file holds. */
  files: Record<string, string>;
}

export async function saveFit(
  store: Store,
  { table, fit, curves }: FittedTable,
  settings: FitSettings,
): Promise<Run<FitPlan>> {
  const strays = new Set(fit.strays);
  const strayRows = [...table.lines.keys()].filter((row) => strays.has(table.lines[row]));
  const plan = { table: await storeTable(store, table), settings, fit, curves, strayRows };
  return Run.create(store, { name: settings.name, stem: 'fit' }, { kind: 'fit', generations: 0, plan });
}

export function fitResult({ name, plan }: Run<FitPlan>): SavedFit {
  return { run: name, kind: 'fit', status: 'completed', ...plan.fit };
}
