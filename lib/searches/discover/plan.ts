// Fixes everything about a run before it starts: its settings, its copy of the tables, and its model.
import { pinLlm, type CoevoPlan } from '../../coevo/run/plan.js';
import type { Dataset } from '../../equations/dataset.js';
import { describeDimensions } from '../../equations/prompt.js';
import type { EquationSettings } from '../../equations/settings.js';
import type { Watcher } from '../../progress.js';
import type { Store } from '../../store/store.js';
import { readRequest, type Options } from './request.js';
import { storeTable, type StoredTable } from './snapshot.js';

export interface DiscoverPlan extends CoevoPlan {
  table: StoredTable;
  tests: StoredTable[];
  equations: EquationSettings;
}

export async function planDiscovery(
  store: Store,
  file: string,
  options: Options,
  watcher: Watcher = {},
): Promise<DiscoverPlan> {
  const { settings, search, limits, problem, ideas, notes, ...tables } = await readRequest(file, options);
  const llm = await pinLlm(store, settings, search, watcher);
  const tests: StoredTable[] = [];
  for (const test of tables.tests) tests.push(await storeTable(store, test));
  return {
    seed: settings.seed,
    table: await storeTable(store, tables.table),
    tests,
    equations: problem.settings,
    search,
    llm,
    ideas,
    limits,
    notes: [...notes, ...describeDataset(problem.dataset)],
  };
}

function describeDataset(dataset: Dataset): string[] {
  const { variables, seen, validation, heldOut, error, groups } = dataset;
  const dimensions = describeDimensions(dataset);
  const inputs = variables.inputs.map(({ name }) => `"${name}"`).join(', ');
  const rows = [
    `${seen.count - (validation?.count ?? 0)} to search on`,
    groups
      ? `in ${groups.labels.length} groups by "${groups.name}"`
      : validation
        ? `${validation.count} to check the pick`
        : 'cross-validated for the pick',
    `${heldOut?.count ?? 'none'} held out`,
  ];
  return [
    `Explaining "${variables.target.name}" by ${inputs}.`,
    ...(dimensions ? [dimensions] : []),
    `Rows: ${rows.join(', ')}.`,
    ...(error === 'relative' ? ['The relative error is minimised. --error absolute minimises the plain one.'] : []),
  ];
}
