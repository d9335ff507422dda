// A model's matrices as a graph's constants, and products with them that cannot overflow.
import type { InferenceSession } from 'onnxruntime-node';
import { tensorSpecs, type Architecture } from '../architecture.js';
import type { Graph, Value } from '../onnx.js';
import { TOKEN_NORM, type Matrix } from './matrices.js';

export interface Matrices {
  architecture: Architecture;
  matrices: Map<string, Matrix>;
  /** Whether products with float16 matrices are in float16, or in float32. */
  halfProducts: boolean;
  /** The most of a float16 matrix that is widened to float32 at once. */
  blockElements: number;
}

interface Constants {
  values: Value;
  /** [rows], if the values are float16. */
  scales?: Value;
  /** The values in float32, in blocks of rows, if products are in float32. */
  blocks?: Value[];
}

export class Products {
  private readonly constants = new Map<string, Constants>();
  /** Several matrices meet the same activations. */
  private readonly halved = new Map<Value, { values: Value; scales: Value }>();

  constructor(
    private readonly g: Graph,
    { architecture, matrices, halfProducts, blockElements }: Matrices,
  ) {
    for (const { name, shape } of tensorSpecs(architecture)) {
      const matrix = matrices.get(name);
      if (!matrix) continue;
      const values = g.external(name, matrix.type, shape);
      if (matrix.type === 'float32') {
        this.constants.set(name, { values, blocks: [values] });
        continue;
      }
      const scales = g.constant(`${name}:scales`, 'float32', [shape[0]], matrix.scales);
      const isMultiplied = architecture.tied || name !== 'embed_tokens.weight';
      const blocks = !halfProducts && isMultiplied ? this.widened(values, shape, blockElements) : undefined;
      this.constants.set(name, { values, scales, blocks });
    }
  }

  /** x·Wᵀ, from float32 to float32. */
  product(x: Value /* [tokens, in] */, name: string): Value {
    const { g } = this;
    const { values, scales, blocks } = this.constants.get(name)!;
    const parts = blocks?.map((block) => g.op('Gemm', [x, block], { transB: 1 })) ?? [this.halfProduct(x, values)];
    const y = parts.length > 1 ? g.op('Concat', parts, { axis: 1 }) : parts[0];
    return scales ? g.op('Mul', [y, scales]) : y;
  }

  /** Some of a matrix's rows, in float32. */
  rows(name: string, indices: Value): Value {
    const { g } = this;
    const { values, scales } = this.constants.get(name)!;
    const rows = g.op('Gather', [values, indices]);
    return scales ? g.op('Mul', [g.cast(rows, 'float32'), g.reshape(g.op('Gather', [scales, indices]), -1, 1)]) : rows;
  }

  /** Each token is scaled by itself, so that no member's numbers depend on another's. */
  private halfProduct(x: Value, matrix: Value): Value {
    const { g } = this;
    if (!this.halved.has(x)) {
      // On CUDA, ReduceL2 would need cuDNN.
      const squares = g.op('ReduceSum', [g.op('Mul', [x, x]), g.ints(1)]);
      const norms = g.op('Sqrt', [g.op('Add', [squares, g.float(1e-30)])]);
      const scales = g.op('Div', [norms, g.float(TOKEN_NORM)]);
      this.halved.set(x, { values: g.cast(g.op('Div', [x, scales]), 'float16'), scales });
    }
    const { values, scales } = this.halved.get(x)!;
    return g.op('Mul', [g.cast(g.op('Gemm', [values, matrix], { transB: 1 }), 'float32'), scales]);
  }

  private widened(values: Value, [rows, columns]: number[], blockElements: number): Value[] {
    const { g } = this;
    const height = Math.ceil(blockElements / columns);
    return Array.from({ length: Math.ceil(rows / height) }, (_, block) => {
      const bounds = (): Value[] => [g.ints(block * height), g.ints((block + 1) * height)];
      return g.cast(height < rows ? g.op('Slice', [values, ...bounds()]) : values, 'float32');
    });
  }
}

/** The bytes behind those constants. */
export function externalData({ matrices }: Matrices): InferenceSession.SessionOptions['externalData'] {
  return [...matrices].map(([path, { values }]) => ({
    path,
    data: new Uint8Array(values.buffer, values.byteOffset, values.byteLength),
  }));
}
