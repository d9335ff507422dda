// Fixes everything about a run before it starts: its settings, its copy of the tables, and its model.
import { keyFor } from '../chat/keys.js';
import { pinLocalModel, type LocalModel } from '../chat/local-model.js';
import { chatSettings, type ChatSettings } from '../chat/settings.js';
import type { CreditedIdea } from '../coevo/library.js';
import type { CoevoSettings } from '../coevo/settings.js';
import type { OnProgress } from '../download.js';
import type { Dataset } from '../equations/dataset.js';
import type { EquationSettings } from '../equations/settings.js';
import { fetchEmbedder } from '../model/embeddings.js';
import type { Store } from '../store/store.js';
import type { Limits } from './limits.js';
import { localModelOf, readRequest, type Options } from './request.js';
import type { DiscoverSettings } from './settings.js';
import { storeTable, type StoredTable } from './snapshot.js';

export type Llm = { kind: 'server'; settings: ChatSettings } | ({ kind: 'local' } & LocalModel);

export interface DiscoverPlan {
  seed: number;
  table: StoredTable;
  tests: StoredTable[];
  equations: EquationSettings;
  search: CoevoSettings;
  llm: Llm | null;
  /** The library that it starts with. */
  ideas: CreditedIdea[];
  limits: Limits;
  /** What the user should know of the choices made here. */
  notes: string[];
}

export async function planDiscovery(
  store: Store,
  file: string,
  options: Options,
  onDownload?: OnProgress,
): Promise<DiscoverPlan> {
  const { settings, search, limits, problem, ideas, notes, ...tables } = await readRequest(file, options);
  const llm = await llmOf(settings, onDownload);
  // Fetched now, so that a failed download comes before any paid call.
  if (llm && search.librarySize > 0) await fetchEmbedder(onDownload);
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

async function llmOf(settings: DiscoverSettings, onDownload?: OnProgress): Promise<Llm | null> {
  if (settings.llm === 'none') return null;
  const local = localModelOf(settings.llm);
  if (local) return { kind: 'local', ...(await pinLocalModel(local, settings, onDownload)) };
  // Refuses a missing key. The key itself is read only by the process that sends it.
  keyFor(settings.baseUrl, process.env);
  return { kind: 'server', settings: chatSettings.parse({ ...settings, model: settings.llm }) };
}

function describeDataset({ variables, seen, validation, heldOut, error }: Dataset): string[] {
  const inputs = variables.inputs.map(({ name }) => `"${name}"`).join(', ');
  const rows = [
    `${seen.count - (validation?.count ?? 0)} to search on`,
    validation ? `${validation.count} to check the pick` : 'cross-validated for the pick',
    `${heldOut?.count ?? 'none'} held out`,
  ];
  return [
    `Explaining "${variables.target.name}" by ${inputs}.`,
    `Rows: ${rows.join(', ')}.`,
    ...(error === 'relative' ? ['The relative error is minimised. --error absolute minimises the plain one.'] : []),
  ];
}
