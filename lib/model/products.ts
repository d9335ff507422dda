// The nodes that multiply tokens by a matrix, for each form in which a matrix can be held.
import { ELEMENT_CODES, type Graph, type Value } from './onnx.js';
import type { Halves } from './weights.js';

export type MatrixForm = 'float32' | Halves['dtype'] | 'int8';

/** Applies the matrix of a name to some tokens, and adds `addend`. */
export type Product = (name: string, form: MatrixForm, outputs: number, addend?: Value) => Value;

/** Channels are mixed in blocks of up to this many. Larger blocks spread an outlier further, and cost more. */
const MIXED_CHANNELS = 16;
const ZERO_POINT = 128;

/** The products of `x`, [tokens, width]. They share its rounding, which is done only if one of them needs it. */
export function productsOf(g: Graph, x: Value, width: number): Product {
  let rounded: Rounded | undefined;
  return (name, form, outputs, addend) => {
    if (form !== 'int8') return g.op('Gemm', [x, widened(g, name, form), ...(addend ? [addend] : [])], { transB: 1 });
    const { values, scales } = (rounded ??= roundedRows(g, x, width, 'uint8', g.float(1 / 127)));
    const zero = g.constant('zero', 'uint8', [], Uint8Array.of(ZERO_POINT));
    const panels = g.op('MatMulIntegerToFloat', [
      values,
      g.input(name, 'int8'),
      scales,
      g.input(`${name}:scales`),
      zero,
    ]);
    const y = g.reshape(
      panelWidth(outputs) < outputs ? g.op('Transpose', [panels], { perm: [1, 0, 2] }) : panels,
      -1,
      outputs,
    );
    return addend ? g.op('Add', [y, addend]) : y;
  };
}

/** An int8 matrix is [panels, in, this]. A wide one is read up to three times as fast in narrow panels. */
export function panelWidth(outputs: number): number {
  const width = Math.min(256, outputs & -outputs);
  return outputs > 2048 && width >= 64 ? width : outputs;
}

/** A matrix input as float32. Widening is exact. */
export function widened(g: Graph, name: string, form: Exclude<MatrixForm, 'int8'>): Value {
  if (form === 'float32') return g.input(name);
  // Node has no array of either 16-bit type, so the bits come in as integers.
  const to = form === 'BF16' ? ELEMENT_CODES.bfloat16 : ELEMENT_CODES.float16;
  return g.op('Cast', [g.op('BitCast', [g.input(name, 'uint16')], { to })], { to: ELEMENT_CODES.float32 });
}

interface Rounded {
  values: Value;
  /** [rows, 1] */
  scales: Value;
}

/**
 * Rounds each row to 8 bits, in steps of `step` × its largest magnitude, so that no row depends on another.
 * A few channels of a language model dwarf the rest, and would leave them no bits. So channels are first mixed by
 * an orthogonal matrix, which cancels in the product of two rows that were both mixed.
 */
export function roundedRows(g: Graph, x: Value, width: number, type: 'int8' | 'uint8', step: Value): Rounded {
  const block = Math.min(MIXED_CHANNELS, width & -width);
  const mixer = g.constant(`hadamard${block}`, 'float32', [block, block], hadamard(block));
  const mixed = g.reshape(g.op('MatMul', [g.reshape(x, -1, block), mixer]), -1, width);
  const largest = g.op('ReduceMax', [g.op('Abs', [mixed]), g.ints(1)]);
  const scales = g.op('Mul', [g.op('Max', [largest, g.float(1e-30)]), step]);
  const flat = g.reshape(scales, -1);
  const zero = g.constant(`zero:${type}`, type, [], Uint8Array.of(type === 'uint8' ? ZERO_POINT : 0));
  const zeros = g.op('Expand', [zero, g.op('Shape', [flat])]);
  return { values: g.op('QuantizeLinear', [mixed, flat, zeros], { axis: 0 }), scales };
}

/** An entry's sign is the parity of the bits that its row and column share. */
function hadamard(size: number): Float32Array {
  const sign = (bits: number): number => (bits ? -sign(bits & (bits - 1)) : 1);
  return Float32Array.from({ length: size * size }, (_, at) => sign(((at / size) | 0) & (at % size)) / Math.sqrt(size));
}
