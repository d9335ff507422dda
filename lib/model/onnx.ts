// Writes ONNX graphs. The field numbers are those of onnx.proto; only what our graphs use is covered.
import protobuf from 'protobufjs/minimal.js';

/** The name of a tensor in a graph. */
export type Value = string;
export type ElementType = keyof typeof ELEMENT_CODES;
/** A bare number is an integer. */
export type Attributes = Record<string, number | number[] | string | { float: number }>;

export const ELEMENT_CODES = {
  float32: 1,
  uint8: 2,
  int8: 3,
  uint16: 4,
  int32: 6,
  int64: 7,
  float16: 10,
  bfloat16: 16,
};
const MICROSOFT_OPERATORS = new Set(['FusedMatMul', 'MatMulIntegerToFloat', 'QuickGelu']);

export class Graph {
  private readonly fields: Uint8Array[] = [];
  private readonly inputs = new Set<Value>();
  private readonly constants = new Set<Value>();
  private count = 0;

  constructor(private readonly opset: number = 23) {}

  /** Declares an input of any shape, once however often it is asked for. */
  input(name: string, type: ElementType = 'float32'): Value {
    if (!this.inputs.has(name)) this.fields.push(nested(11, valueInfo(name, type)));
    this.inputs.add(name);
    return name;
  }

  output(name: string, value: Value, type: ElementType = 'float32'): void {
    this.addNode('Identity', [value], [name], {});
    this.fields.push(nested(12, valueInfo(name, type)));
  }

  /** A constant vector of 64-bit integers, such as a shape. */
  ints(...values: number[]): Value {
    return this.constant(`ints[${values}]`, 'int64', [values.length], BigInt64Array.from(values, BigInt));
  }

  float(value: number): Value {
    return this.constant(`float[${value}]`, 'float32', [], Float32Array.of(value));
  }

  /** Declares a constant, once however often it is asked for. */
  constant(
    name: string,
    type: ElementType,
    shape: number[],
    { buffer, byteOffset, byteLength }: ArrayBufferView,
  ): Value {
    if (!this.constants.has(name)) {
      const data = nested(9, new Uint8Array(buffer, byteOffset, byteLength));
      this.fields.push(
        nested(5, ...shape.map((size) => int(1, size)), int(2, ELEMENT_CODES[type]), text(8, name), data),
      );
    }
    this.constants.add(name);
    return name;
  }

  op(type: string, inputs: Value[], attributes: Attributes = {}): Value {
    const output = `${type}${this.count++}`;
    this.addNode(type, inputs, [output], attributes);
    return output;
  }

  reshape(value: Value, ...shape: number[]): Value {
    return this.op('Reshape', [value, this.ints(...shape)]);
  }

  /** Cuts a tensor in two along an axis. */
  split(value: Value, axis: number, sizes: Value): [Value, Value] {
    const outputs: [Value, Value] = [`Split${this.count++}`, `Split${this.count++}`];
    this.addNode('Split', [value, sizes], outputs, { axis });
    return outputs;
  }

  encode(): Uint8Array {
    const opset = (domain: string, version: number): Uint8Array => nested(8, text(1, domain), int(2, version));
    const graph = nested(7, text(2, 'skerry'), Buffer.concat(this.fields));
    return Buffer.concat([int(1, 11), opset('', this.opset), opset('com.microsoft', 1), graph]);
  }

  private addNode(type: string, inputs: Value[], outputs: Value[], attributes: Attributes): void {
    this.fields.push(
      nested(
        1,
        ...inputs.map((name) => text(1, name)),
        ...outputs.map((name) => text(2, name)),
        text(4, type),
        ...Object.entries(attributes).map(([name, value]) => nested(5, text(1, name), ...attribute(value))),
        text(7, MICROSOFT_OPERATORS.has(type) ? 'com.microsoft' : ''),
      ),
    );
  }
}

function attribute(value: Attributes[string]): Uint8Array[] {
  if (typeof value === 'number') return [int(3, value), int(20, 2)];
  if (typeof value === 'string') return [text(4, value), int(20, 3)];
  if (Array.isArray(value)) return [...value.map((item) => int(8, item)), int(20, 7)];
  return [field(2, 5).float(value.float).finish(), int(20, 1)];
}

function valueInfo(name: string, type: ElementType): Uint8Array {
  return Buffer.concat([text(1, name), nested(2, nested(1, int(1, ELEMENT_CODES[type])))]);
}

function field(id: number, wireType: number): protobuf.Writer {
  return protobuf.Writer.create().uint32((id << 3) | wireType);
}

function int(id: number, value: number): Uint8Array {
  return field(id, 0).int64(value).finish();
}

function text(id: number, value: string): Uint8Array {
  return field(id, 2).string(value).finish();
}

function nested(id: number, ...parts: Uint8Array[]): Uint8Array {
  return field(id, 2).bytes(Buffer.concat(parts)).finish();
}
