import { writeFiles, type ExportedFile } from '../../folder.js';
import { counted } from '../../report/parts/words.js';
import { toCsv, type CsvValue } from '../../tables/csv.js';
import { exportLibrary } from '../library/file.js';
import { resultAfter, rowsOf, type Row } from '../results.js';
import { totalCost } from '../usage.js';
import type { CoevoRun } from './records.js';

export type Columns = Record<string, (row: Row) => CsvValue>;

/** Generations, islands, samples and levels count from 1 here, as they do wherever users see them. */
const ordinal = (index: number | null): CsvValue => (index === null ? null : index + 1);

const columnsWith = (figures: Columns): Columns => ({
  id: (row) => row.id,
  generation: (row) => ordinal(row.generation),
  island: (row) => ordinal(row.island),
  sample: (row) => ordinal(row.sample),
  level: (row) => ordinal(row.level),
  origin: (row) => row.origin,
  operator: (row) => row.operator,
  parents: (row) => row.parents.join(' '),
  ideas: (row) => row.ideas.join(' | '),
  valid: (row) => row.valid,
  known: (row) => row.known,
  ...figures,
  calls: (row) => row.calls,
  prompt_tokens: (row) => row.promptTokens,
  reply_tokens: (row) => row.replyTokens,
  reason: (row) => row.reason,
  code: (row) => row.code,
  repaired: (row) => row.repaired,
  readings: (row) => row.readings,
  model: (row) => row.model,
  cost_usd: (row) => (row.models ? totalCost(row.models) : null),
});

/** Writes a problem's own files, then the samples with its `figures`, and the library. Returns what each file holds. */
export async function exportSearch(
  run: CoevoRun,
  generations: number,
  out: string,
  figures: Columns,
  own: ExportedFile[],
): Promise<Record<string, string>> {
  const { library } = await resultAfter(run.records, generations);
  const files: ExportedFile[] = [
    ...own,
    ['samples.csv', 'a row for each sample of the search', sampleLines(run, generations, columnsWith(figures))],
    ['library.json', `${counted(library.length, 'idea')}, to edit and to give to --library`, exportLibrary(library)],
  ];
  return writeFiles(out, files);
}

async function* sampleLines(
  { plan, records }: CoevoRun,
  generations: number,
  columns: Columns,
): AsyncGenerator<string> {
  yield toCsv([Object.keys(columns)]);
  for await (const row of rowsOf({ settings: plan.search, records }, generations)) {
    yield toCsv([Object.values(columns).map((cell) => cell(row))]);
  }
}
