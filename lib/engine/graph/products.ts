// Matrix products in float32, float16 and int8, and the quantisation that int8 needs.
import type { Graph, Value } from '../runtime/graph.js';
import { floats, type ElementType } from '../runtime/tensor.js';

export type MatrixForm = 'float32' | 'float16' | 'int8';
/** The type of a graph's activations. */
export type Arithmetic = 'float32' | 'float16';

export interface Matrix {
  /** Its input's name. An int8 one has another, `name:scales`. */
  name: string;
  form: MatrixForm;
  /** [out, in] */
  shape: number[];
}

/**
 * A float16 matrix holds its values times this. That lifts small ones out of the subnormal range, so a bfloat16
 * checkpoint is held to within 2⁻³³, which is less than float32 loses in any sum.
 */
export const HALF_SCALE = 256;
/** A larger float16 matrix, such as a 7B model's head, is widened to float32 in blocks of so many elements. */
export const MAX_WIDENED_ELEMENTS = 72e6;
/** Channels are mixed in blocks of up to this many. Larger blocks spread an outlier further, and cost more. */
const MIXED_CHANNELS = 16;
const ZERO_POINT = 128;

export interface ProductOptions {
  type: Arithmetic;
  /** Whether to compute (W·xᵀ)ᵀ. The processor repacks the second operand on every call, which is cheaper for a few tokens than for W. */
  isThin: boolean;
}

/** `scale` × x·Wᵀ + addend. Only half precision has a scale. */
export function product(
  g: Graph,
  { type, isThin }: ProductOptions,
  x: Value,
  matrix: Matrix,
  scale: number,
  addend?: Value,
): Value {
  const added = (y: Value): Value => (addend ? g.op('Add', [y, addend]) : y);
  const { name, form, shape } = matrix;
  if (form !== 'int8') {
    const alpha = { float: scale / (form === 'float16' ? HALF_SCALE : 1) };
    const blocks = form === type ? [g.input(name, form)] : blocksOf(g, g.input(name, form), shape);
    if (blocks.length > 1) {
      const parts = blocks.map((block) => g.op('Gemm', [x, g.cast(block, type)], { transB: 1, alpha }));
      return added(g.op('Concat', parts, { axis: 1 }));
    }
    const values = castIfNeeded(g, blocks[0], form, type);
    if (isThin) return added(g.op('Transpose', [g.op('Gemm', [values, x], { transB: 1, alpha })]));
    return g.op('Gemm', addend ? [x, values, addend] : [x, values], { transB: 1, alpha });
  }
  const [outputs, width] = shape;
  const { values, scales } = quantizeRows(g, x, width, 'uint8', g.float(1 / 127));
  const inputs = [values, g.input(name, 'int8'), scales, g.input(`${name}:scales`), zeroPoint(g, 'uint8')];
  const panels = g.op('microsoft.MatMulIntegerToFloat', inputs);
  const isCut = panelWidth(outputs) < outputs;
  return added(g.reshape(isCut ? g.op('Transpose', [panels], { perm: [1, 0, 2] }) : panels, -1, outputs));
}

function blocksOf(g: Graph, matrix: Value, [rows, columns]: number[]): Value[] {
  const height = Math.ceil(MAX_WIDENED_ELEMENTS / columns);
  if (height >= rows) return [matrix];
  return Array.from({ length: Math.ceil(rows / height) }, (_, block) =>
    g.op('Slice', [matrix, g.ints(block * height), g.ints((block + 1) * height)]),
  );
}

/** Some rows of a matrix that is held in float32 or float16, in float32. */
export function lookUp(g: Graph, matrix: Value, form: ElementType, rows: Value): Value {
  const found = g.op('Gather', [matrix, rows]);
  return form === 'float16' ? g.op('Mul', [g.cast(found, 'float32'), g.float(1 / HALF_SCALE)]) : found;
}

export function castIfNeeded(g: Graph, value: Value, from: ElementType, to: ElementType): Value {
  return from === to ? value : g.cast(value, to);
}

/** An int8 matrix is [panels, in, this]. A wide one is read up to three times as fast in narrow panels. */
export function panelWidth(outputs: number): number {
  const width = Math.min(256, outputs & -outputs);
  return outputs > 2048 && width >= 64 ? width : outputs;
}

/**
 * Quantises each row to 8 bits, in steps of `step` × its largest magnitude, so that no row depends on another.
 * A few outlier channels would leave the rest no precision, so a Hadamard rotation mixes the channels first.
 * The rotation is orthogonal, and cancels in the product of two rotated rows.
 */
export function quantizeRows(
  g: Graph,
  x: Value,
  width: number,
  type: 'int8' | 'uint8',
  step: Value,
): { values: Value; /** [rows, 1] */ scales: Value } {
  const block = Math.min(MIXED_CHANNELS, width & -width);
  const mixer = g.constant(`hadamard${block}`, floats(hadamard(block), [block, block]));
  const mixed = g.reshape(g.op('MatMul', [g.reshape(x, -1, block), mixer]), -1, width);
  const [highest, lowest] = ['ReduceMax', 'ReduceMin'].map((extreme) => g.op(extreme, [mixed, g.ints(1)]));
  const scales = g.op('Mul', [g.op('Max', [highest, g.op('Neg', [lowest]), g.float(1e-30)]), step]);
  const flat = g.reshape(scales, -1);
  const zeros = g.op('Expand', [zeroPoint(g, type), g.op('Shape', [flat])]);
  return { values: g.op('QuantizeLinear', [mixed, flat, zeros], { axis: 0 }), scales };
}

function zeroPoint(g: Graph, type: 'int8' | 'uint8'): Value {
  return g.constant(`zero:${type}`, { type, shape: [], data: Uint8Array.of(type === 'uint8' ? ZERO_POINT : 0) });
}

/** An entry's sign is the parity of the bits that its row and column share. */
function hadamard(size: number): Float32Array {
  const sign = (bits: number): number => (bits ? -sign(bits & (bits - 1)) : 1);
  return Float32Array.from({ length: size * size }, (_, at) => sign(((at / size) | 0) & (at % size)) / Math.sqrt(size));
}
