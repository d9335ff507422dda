// One forward pass. The device is sent token ids, positions and cache slots, and returns predictions.
import type { Binding, Model } from '../binding.js';
import { attentionLayout } from '../graph/attention-layout.js';
import { rowOf } from '../matrices.js';
import type { Prediction } from '../requests.js';
import { floats, indices, longs, zeros, type HostTensor, type Tensor, type Tensors } from '../runtime/tensor.js';
import type { Sequence } from './sequence.js';

/** A sequence's positions `from` up to `to`. */
export interface Piece {
  sequence: Sequence;
  from: number;
  to: number;
}

/** One token of a step. */
export interface Row {
  sequence: Sequence;
  position: number;
}

/** What a stream's steps share during one call. */
export interface StepContext {
  model: Model;
  binding: Binding;
  /** The weights, the cache and the members' noise. */
  tensors: Tensors[];
  /** Each member's row in the tensors of noise. */
  places: Map<number, number>;
  threads: number;
  /** The most rows of logits at once. */
  headRows: number;
}

/** Half precision gave a number that is not finite. */
export class Overflow extends Error {}

/** `pieces` is [stage][piece]. Returns a prediction for each row that predicts a token of a reply. */
export async function runStep(context: StepContext, pieces: Piece[][]): Promise<[Row, Prediction][]> {
  const { model, binding, tensors, threads } = context;
  const { device, architecture } = model;
  if (pieces.length > 1 && pieces[0].length > 0) {
    const rows = rowsOf(pieces[0]);
    await device.run(
      { ...binding.stages[0](rows.length), threads },
      stageInputs(context, 0, pieces[0], rows),
      ...tensors,
    );
  }

  const last = pieces.length - 1;
  const rows = rowsOf(pieces[last]);
  const reads = [...rows.keys()].filter((row) => tokenOf(rows[row]) >= 0);
  const { matrices = [], at } = binding.wanted.inputs ?? {};
  const captures = [...reads.keys()].filter((read) =>
    at?.(rows[reads[read]].sequence.request, tokenOf(rows[reads[read]])),
  );
  // A tensor cannot be empty on every device, so a list of no rows names the first.
  const listed = (list: number[]): HostTensor => indices(list.length > 0 ? list : [0]);
  const inputs = matrices.map(({ shape }) => zeros('float32', [captures.length || 1, shape[1]]));
  const states = zeros('float32', [captures.length || 1, architecture.hidden]);
  const hidden = device.allocate(binding.variant.type, [reads.length || 1, architecture.hidden]);
  try {
    await device.run(
      { ...binding.stages[last](rows.length), threads },
      {
        ...stageInputs(context, last, pieces[last], rows),
        sources: indices(rows.map(({ sequence, position }) => sequence.paths[0][position])),
        reads: listed(reads),
        captured: listed(captures.map((read) => reads[read])),
        capturedReads: listed(captures),
        ...Object.fromEntries(matrices.map(({ name }, index) => [`${name}:inputs`, inputs[index]])),
        'hidden:inputs': states,
        hidden,
      },
      ...tensors,
    );
    const read = reads.map((row) => rows[row]);
    const predictions: Prediction[] = [];
    const count = Math.ceil(read.length / Math.ceil(read.length / context.headRows));
    for (let first = 0; first < read.length; first += count) {
      predictions.push(...(await predict(context, hidden, read.slice(first, first + count), first)));
    }
    captures.forEach((read, index) => {
      predictions[read].inputs = inputs.map((all) => rowOf(all, index));
      predictions[read].hidden = rowOf(states, index);
    });
    return read.map((row, index) => [row, predictions[index]]);
  } finally {
    device.release(hidden);
  }
}

async function predict(context: StepContext, hidden: Tensor, rows: Row[], first: number): Promise<Prediction[]> {
  const { model, binding, threads } = context;
  const targets = rows.map((row) => row.sequence.targets?.[tokenOf(row)] ?? 0);
  const picked = zeros('float32', [rows.length, 1]);
  const likeliest = zeros<BigInt64Array>('int64', [rows.length]);
  const logits = binding.wanted.logits ? zeros('float32', [rows.length, model.architecture.vocabulary]) : undefined;
  const { top = 0 } = binding.wanted;
  const topLogits = zeros('float32', [rows.length, top]);
  const topTokens = zeros<BigInt64Array>('int64', [rows.length, top]);
  await model.device.run(
    { ...binding.head(rows.length), threads },
    {
      hidden,
      rows: indices(rows.map((_, index) => first + index)),
      members: membersOf(context, rows),
      targets: indices(targets, [rows.length, 1]),
      picked,
      likeliest,
      topLogits,
      topTokens,
      ...(logits && { logits }),
    },
    ...context.tensors,
  );
  if (binding.variant.type === 'float16' && !picked.data.every(Number.isFinite)) throw new Overflow();
  return rows.map((_, row) => ({
    likeliest: Number(likeliest.data[row]),
    logProbability: picked.data[row],
    logits: logits && rowOf(logits, row),
    top: top
      ? {
          tokens: Array.from(topTokens.data.subarray(row * top, (row + 1) * top), Number),
          logits: rowOf(topLogits, row),
        }
      : undefined,
  }));
}

function stageInputs(context: StepContext, stage: number, pieces: Piece[], rows: Row[]): Tensors {
  const column = [rows.length, 1];
  const { noise } = context.binding.population;
  const keys = rows.map((row) => {
    const { member, request } = row.sequence;
    return noise?.kind === 'outputs' && tokenOf(row) >= 0 ? noise.row(member, request, tokenOf(row)) : undefined;
  });
  const spans = pieces.map(({ sequence, from, to }) => ({ path: sequence.paths[stage], from, to }));
  return {
    tokens: indices(rows.map(({ sequence, position }) => sequence.tokens[position])),
    positions: longs(
      rows.map(({ position }) => position),
      column,
    ),
    slots: longs(
      rows.map(({ sequence, position }) => sequence.paths[stage][position]),
      column,
    ),
    members: membersOf(context, rows),
    rowKeys: indices(
      keys.map((key) => key ?? 0),
      column,
    ),
    rowScales: floats(
      Float32Array.from(keys, (key) => Number(key !== undefined)),
      column,
    ),
    ...attentionLayout(context.model.architecture, spans),
  };
}

function membersOf({ places }: StepContext, rows: Row[]): HostTensor {
  return indices(rows.map(({ sequence }) => places.get(sequence.member)!));
}

function rowsOf(pieces: Piece[]): Row[] {
  const rows: Row[] = [];
  for (const { sequence, from, to } of pieces) {
    for (let position = from; position < to; position++) rows.push({ sequence, position });
  }
  return rows;
}

/** The place in the reply of the token that a row predicts. It is negative inside the prompt. */
export function tokenOf({ sequence, position }: Row): number {
  return position - sequence.shareable;
}
