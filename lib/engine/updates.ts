// Changes to a float32 tensor, made in place on its device.
import { elementCount } from '../model/architecture.js';
import type { Factors } from './population.js';
import type { Device } from './runtime/device.js';
import type { Graph, Value } from './runtime/graph.js';
import { floats, longs, type DeviceTensor, type Tensor, type Tensors } from './runtime/tensor.js';

/** Keeps a slice's intermediate results within the processor's cache, or at some hundred MB on a GPU. */
const SLICE_ELEMENTS = { processor: 1 << 18, gpu: 1 << 25 };

export type Rows = (tensor: DeviceTensor, from: number, to: number) => DeviceTensor;

/** Goes through a tensor's rows, in slices of a multiple of `unit`. `rows` gives a view of any tensor, which is released after the slice. */
export async function inSlices(
  device: Device,
  [count, ...rest]: number[],
  work: (from: number, to: number, rows: Rows) => Promise<void>,
  unit = 1,
): Promise<void> {
  const { memory, isAddressed } = device.backend;
  const elements = isAddressed ? SLICE_ELEMENTS[memory ? 'gpu' : 'processor'] : Infinity;
  const height = unit * Math.ceil(elements / elementCount(rest) / unit);
  for (let from = 0; from < count; from += height) {
    const parts: DeviceTensor[] = [];
    const rows: Rows = (tensor, ...range) =>
      height < count ? parts[parts.push(device.rows(tensor, ...range)) - 1] : tensor;
    await work(from, Math.min(count, from + height), rows).finally(() => device.release(...parts));
  }
}

/** Overwrites a tensor, slice by slice, with the result of `sum`. Only its last node may read `old`. */
export async function rewrite(
  device: Device,
  tensor: DeviceTensor,
  { key, sum }: { key: string; sum(g: Graph, old: Value): Value },
  inputsOf: (from: number, to: number) => Tensors,
): Promise<void> {
  const program = { key, build: (g: Graph) => g.output('new', sum(g, g.input('old'))) };
  await inSlices(device, tensor.shape, async (from, to, rows) => {
    const old = rows(tensor, from, to);
    // WebGPU may not read and write one buffer in one pass.
    const spare = device.backend.isAddressed ? undefined : device.allocate(old.type, old.shape);
    try {
      await device.run(program, { ...inputsOf(from, to), old, new: spare ?? old });
      if (spare) await device.copy(spare, old);
    } finally {
      device.release(spare);
    }
  });
}

/** Adds leftᵀ·right. One thread does it, which gives the same bits on any number of cores. */
export function addProduct(device: Device, matrix: DeviceTensor, { left, right }: Factors): Promise<void> {
  const sum = (g: Graph, old: Value): Value => {
    const columns = g.op('Slice', [g.input('left'), g.input('from', 'int64'), g.input('to', 'int64'), g.ints(1)]);
    return g.op('Gemm', [columns, g.input('right'), old], { transA: 1 });
  };
  return rewrite(device, matrix, { key: 'add product', sum }, (from, to) => ({
    left,
    right,
    from: longs([from]),
    to: longs([to]),
  }));
}

/** Adds the sum of some rows to a vector. It is a product, since CUDA's ReduceSum adds rows in no fixed order. */
export function addRows(device: Device, vector: DeviceTensor, rows: Tensor): Promise<void> {
  const sum = (g: Graph, old: Value): Value =>
    g.op('Add', [old, g.reshape(g.op('Gemm', [g.input('ones'), g.input('rows')]), -1)]);
  const ones = floats(new Float32Array(rows.shape[0]).fill(1), [1, rows.shape[0]]);
  return rewrite(device, vector, { key: 'add rows', sum }, () => ({ rows, ones }));
}
