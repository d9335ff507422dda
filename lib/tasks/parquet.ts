// A Parquet file's rows, as the same rows would be read from JSON lines.
import { isUtf8 } from 'node:buffer';
import type { Compressors, FileMetaData, SchemaTree } from 'hyparquet';
import { InputError, messageOf } from '../errors.js';
import { isObject, Numeral } from './exact-json.js';

export interface ParquetFile {
  rowCount: number;
  /** Without compression. */
  bytes: number;
  /** The columns whose class labels are read as their names. */
  labelled: string[];
  /** Decodes one row group at a time. */
  rows(): AsyncGenerator<unknown>;
}

/** Float32 has at most this many significant digits. */
const FLOAT_DIGITS = 9;

export async function openParquet(path: string, bytes: Buffer): Promise<ParquetFile> {
  // Imported late, since the compressors compile WebAssembly as they load.
  const [{ parquetMetadata, parquetReadObjects, parquetSchema }, { compressors: given }] = await Promise.all([
    import('hyparquet'),
    import('hyparquet-compressors'),
  ]);
  // The library's LZ4 throws on an empty page, which pyarrow writes for a row group of nulls.
  const compressors: Compressors = {
    ...given,
    LZ4_RAW: (input, length) => (length === 0 ? new Uint8Array() : given.LZ4_RAW!(input, length)),
  };
  const guarded = async <T>(read: () => T | Promise<T>): Promise<T> => {
    try {
      return await read();
    } catch (error) {
      const isPointer = bytes.toString('latin1', 0, 100).includes('git-lfs');
      throw new InputError(
        isPointer
          ? `${path} is a Git LFS pointer, and not the data. Run "git lfs pull" in its folder.`
          : `${path} cannot be read as Parquet: ${messageOf(error)}. Download or export it again.`,
      );
    }
  };
  const file = new Uint8Array(bytes).buffer;
  const metadata = await guarded(() => parquetMetadata(file));
  const features = featuresOf(metadata);
  const floats = parquetSchema(metadata).children.filter(isFloat32);
  const parsers = { dateFromDays: (days: number): string => new Date(days * 86_400_000).toISOString().slice(0, 10) };
  return {
    rowCount: Number(metadata.num_rows),
    bytes: metadata.row_groups.reduce((total, group) => total + Number(group.total_byte_size), 0),
    labelled: Object.keys(features).filter((name) => labelsOf(features[name])),
    async *rows() {
      let rowEnd = 0;
      for (const group of metadata.row_groups) {
        const range = { rowStart: rowEnd, rowEnd: (rowEnd += Number(group.num_rows)) };
        // Without `utf8: false`, an image's bytes would be read as text.
        const options = { file, metadata, compressors, parsers, utf8: false, ...range };
        for (const row of await guarded(() => parquetReadObjects(options))) {
          for (const { element } of floats) row[element.name] &&= shortestFloat(row[element.name]);
          yield plain(row, features);
        }
      }
    },
  };
}

/** How Hugging Face's `datasets` describes the columns. */
function featuresOf({ key_value_metadata: entries }: FileMetaData): Record<string, unknown> {
  try {
    const { features } = JSON.parse(entries?.find(({ key }) => key === 'huggingface')?.value ?? '').info;
    return isObject(features) ? features : {};
  } catch {
    // Another program wrote the file.
    return {};
  }
}

/** The names of a class label, or of the class labels in a list. */
function labelsOf(feature: unknown): unknown[] | undefined {
  if (!isObject(feature)) return undefined;
  return feature._type === 'ClassLabel' && Array.isArray(feature.names) ? feature.names : labelsOf(feature.feature);
}

function plain(value: unknown, feature?: unknown): unknown {
  if (value === undefined || value === null || Number.isNaN(value)) return null;
  if (typeof value === 'bigint' || typeof value === 'number') {
    const labels = labelsOf(feature);
    // An example with no label has -1.
    if (labels) return labels[Number(value)] ?? null;
    return typeof value === 'number' || Number.isSafeInteger(Number(value)) ? Number(value) : new Numeral(`${value}`);
  }
  if (value instanceof Date) return value.toJSON();
  if (value instanceof Uint8Array) return textIn(value);
  if (Array.isArray(value)) return value.map((item) => plain(item, feature));
  if (!isObject(value)) return value;
  const inner = (name: string): unknown => (isObject(feature) ? feature[name] : undefined);
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, plain(item, inner(name))]));
}

/** Some writers do not mark their text as text. Other bytes, such as an image's, are of no use to a model or a record. */
function textIn(bytes: Uint8Array): string | null {
  return isUtf8(bytes) ? Buffer.from(bytes).toString() : null;
}

function isFloat32({ element }: SchemaTree): boolean {
  return element.type === 'FLOAT' && element.repetition_type !== 'REPEATED';
}

/** Float32's 0.1 would otherwise be the answer 0.10000000149011612. */
function shortestFloat(value: number): number {
  const spellings = Array.from({ length: FLOAT_DIGITS }, (_, digits) => Number(value.toPrecision(digits + 1)));
  return spellings.find((spelling) => Math.fround(spelling) === value) ?? value;
}
