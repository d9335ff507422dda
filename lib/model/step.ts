// Takes one step's tokens through the layers.
import { Tensor } from 'onnxruntime-node';
import type { Architecture } from './architecture.js';
import type { Prediction } from './decoder.js';
import type { KeyValueCache } from './key-value-cache.js';
import type { Population } from './population.js';
import type { Stages, Tensors } from './stages.js';
import { attention, embedded, mixes, rotations, type Row } from './step-inputs.js';

/** What the steps of one call share. */
export interface Batch {
  architecture: Architecture;
  population: Population;
  stages: Stages;
  cache: KeyValueCache;
}

const NO_LOGITS = new Float32Array(0);

/** Fills the rows' slots in the cache, and gives a prediction for each row that has a reader. */
export async function runStep(batch: Batch, rows: Row[]): Promise<Prediction[]> {
  const { architecture, population, stages, cache } = batch;
  const read = rows.filter(({ feed }) => feed.reader);
  let going = rows;
  let inputs = inputsOf(batch, rows);
  let x = stages.trunk > 0 ? await runTrunk(batch, rows) : embedded(architecture, population, rows);
  for (let layer = stages.trunk; layer < architecture.layers; layer++) {
    const projected = await stages.layers[layer].project({ x, ...inputs });
    const [keys, values] = [rowsOf(projected.keys, rows.length), rowsOf(projected.values, rows.length)];
    rows.forEach((row, index) => cache.write(layer, row, keys[index], values[index]));
    let { queries } = projected;
    // In the last layer, only the tokens whose output is read go further.
    if (layer === architecture.layers - 1 && read.length < rows.length) {
      if (read.length === 0) return [];
      const kept = (all: Tensor): Tensor => stacked(rowsOf(all, rows.length).filter((_, at) => rows[at].feed.reader));
      [going, x, queries, inputs] = [read, kept(x), kept(queries), inputsOf(batch, read)];
    }
    x = (await stages.layers[layer].attend({ x, queries, ...inputs, ...cache.tensors(layer, going) })).y;
  }

  const targets = new Tensor(
    Int32Array.from(read, ({ feed }) => feed.reader!.target ?? 0),
    [read.length, 1],
  );
  const wantsLogits = read.some(({ feed }) => feed.reader!.wantsLogits);
  const outputs = await stages.head({ x, targets, ...inputs }, wantsLogits ? undefined : 'logits');
  const logits = wantsLogits ? rowsOf(outputs.logits, read.length) : [];
  return read.map((_, row) => ({
    likeliest: Number(outputs.likeliest.data[row]),
    logProbability: Number(outputs.logProbability?.data[row]),
    logits: logits[row] ?? NO_LOGITS,
  }));
}

/** Runs the layers that all members share, on those tokens alone whose text no member has had yet. */
async function runTrunk(batch: Batch, rows: Row[]): Promise<Tensor> {
  const { architecture, population, stages, cache } = batch;
  const size = architecture.keyValueHeads * architecture.headSize;
  const output = 2 * stages.trunk * size;
  const fresh = rows.filter(({ feed: { context } }) => {
    return !context.trunk && (context.trunk = new Float32Array(output + architecture.hidden));
  });
  const keep = (tensor: Tensor, at: number): void =>
    rowsOf(tensor, fresh.length).forEach((values, row) => fresh[row].feed.context.trunk!.set(values, at));
  const store = (layer: number): void => {
    for (const row of rows) {
      const entries = row.feed.context.trunk!.subarray(2 * layer * size);
      cache.write(layer, row, entries, entries.subarray(size));
    }
  };

  if (fresh.length === 0) {
    for (let layer = 0; layer < stages.trunk; layer++) store(layer);
  } else {
    const inputs = inputsOf(batch, fresh);
    let x = embedded(architecture, population, fresh);
    for (let layer = 0; layer < stages.trunk; layer++) {
      const { queries, keys, values } = await stages.layers[layer].project({ x, ...inputs });
      keep(keys, 2 * layer * size);
      keep(values, (2 * layer + 1) * size);
      store(layer);
      x = (await stages.layers[layer].attend({ x, queries, ...inputs, ...cache.tensors(layer, fresh) })).y;
    }
    keep(x, output);
  }
  const x = stacked(rows.map(({ feed }) => feed.context.trunk!.subarray(output)));
  for (const { feed } of fresh) if (!feed.context.isKept) feed.context.trunk = undefined;
  return x;
}

function inputsOf({ architecture, population, cache }: Batch, rows: Row[]): Tensors {
  return {
    ...mixes(population, rows),
    ...rotations(architecture, rows),
    ...attention(architecture, cache.stride, rows),
  };
}

function rowsOf({ data }: Tensor, count: number): Float32Array[] {
  const width = data.length / count;
  return Array.from({ length: count }, (_, row) => (data as Float32Array).subarray(row * width, (row + 1) * width));
}

function stacked(rows: Float32Array[]): Tensor {
  const data = new Float32Array(rows.length * rows[0].length);
  rows.forEach((row, index) => data.set(row, index * row.length));
  return new Tensor(data, [rows.length, rows[0].length]);
}
