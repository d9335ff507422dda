// Writes ONNX graphs. The field numbers are those of onnx.proto; only what our graphs use is covered.
import protobuf from 'protobufjs/minimal.js';

/** The name of a tensor in a graph. */
export type Value = string;
export type ElementType = keyof typeof ELEMENT_CODES;
/** A bare number is an integer. */
export type Attributes = Record<string, number | number[] | string | { float: number } | { graph: Uint8Array }>;

export const ELEMENT_CODES = {
  float32: 1,
  uint8: 2,
  int8: 3,
  uint16: 4,
  int32: 6,
  int64: 7,
  bool: 9,
  float16: 10,
  bfloat16: 16,
};
const MICROSOFT_OPERATORS = new Set(['DynamicQuantizeMatMul', 'FusedMatMul', 'MatMulIntegerToFloat', 'QuickGelu']);

/** What one pass through a loop gives. */
export interface Pass {
  /** A boolean: whether another pass follows. */
  goesOn: Value;
  state: Value[];
  /** Each has the same shape in every pass. */
  results: Value[];
}

export class Graph {
  private readonly fields: Uint8Array[] = [];
  /** Where nodes go: the graph itself, or the body of a loop. */
  private scope = this.fields;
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
    this.outputOf(name, type, 'Identity', [value]);
  }

  /** An operator whose result is an output. WebGPU has no Identity for 64-bit integers. */
  outputOf(name: string, type: ElementType, operator: string, inputs: Value[], attributes: Attributes = {}): void {
    this.addNode(operator, inputs, [name], attributes);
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
      this.fields.push(nested(5, tensorHeader(name, type, shape), data));
    }
    this.constants.add(name);
    return name;
  }

  /** Declares a constant whose bytes the session is given as the external file `name`. Protobuf holds only 2 GB. */
  external(name: string, type: ElementType, shape: number[]): Value {
    if (!this.constants.has(name)) {
      const location = nested(13, text(1, 'location'), text(2, name));
      this.fields.push(nested(5, tensorHeader(name, type, shape), location, int(14, 1)));
    }
    this.constants.add(name);
    return name;
  }

  op(type: string, inputs: Value[], attributes: Attributes = {}): Value {
    const output = this.name(type);
    this.addNode(type, inputs, [output], attributes);
    return output;
  }

  /** An operator with two outputs. */
  pair(type: string, inputs: Value[], attributes: Attributes = {}): [Value, Value] {
    const outputs: [Value, Value] = [this.name(type), this.name(type)];
    this.addNode(type, inputs, outputs, attributes);
    return outputs;
  }

  /** Runs `body` up to `passes` times, and gives each of its results stacked over the passes. */
  loop(passes: Value, initial: Value[], body: (pass: Value, state: Value[]) => Pass): Value[] {
    const outer = this.scope;
    const [pass, condition] = [this.name('pass'), this.name('condition')];
    const before = initial.map(() => this.name('state'));
    const inner = [
      nested(11, scalarInfo(pass, 'int64')),
      nested(11, scalarInfo(condition, 'bool')),
      ...before.map((name) => nested(11, text(1, name))),
    ];
    this.scope = inner;
    const { goesOn, state, results } = body(pass, before);
    this.scope = outer;
    for (const name of [goesOn, ...state, ...results]) inner.push(nested(12, text(1, name)));
    const outputs = [...state, ...results].map(() => this.name('Loop'));
    const graph = Buffer.concat([text(2, this.name('body')), ...inner]);
    const always = this.constant('true', 'bool', [], Uint8Array.of(1));
    this.addNode('Loop', [passes, always, ...initial], outputs, { body: { graph } });
    return outputs.slice(state.length);
  }

  cast(value: Value, type: ElementType): Value {
    return this.op('Cast', [value], { to: ELEMENT_CODES[type] });
  }

  reshape(value: Value, ...shape: number[]): Value {
    return this.op('Reshape', [value, this.ints(...shape)]);
  }

  /** Cuts a tensor in two along an axis. */
  split(value: Value, axis: number, sizes: Value): [Value, Value] {
    return this.pair('Split', [value, sizes], { axis });
  }

  encode(): Uint8Array {
    const opset = (domain: string, version: number): Uint8Array => nested(8, text(1, domain), int(2, version));
    const graph = nested(7, text(2, 'skerry'), Buffer.concat(this.fields));
    return Buffer.concat([int(1, 11), opset('', this.opset), opset('com.microsoft', 1), graph]);
  }

  private name(stem: string): Value {
    return `${stem}.${this.count++}`;
  }

  private addNode(type: string, inputs: Value[], outputs: Value[], attributes: Attributes): void {
    this.scope.push(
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
  if ('graph' in value) return [nested(6, value.graph), int(20, 5)];
  return [field(2, 5).float(value.float).finish(), int(20, 1)];
}

function valueInfo(name: string, type: ElementType): Uint8Array {
  return Buffer.concat([text(1, name), nested(2, nested(1, int(1, ELEMENT_CODES[type])))]);
}

function scalarInfo(name: string, type: ElementType): Uint8Array {
  return Buffer.concat([text(1, name), nested(2, nested(1, int(1, ELEMENT_CODES[type]), nested(2)))]);
}

function tensorHeader(name: string, type: ElementType, shape: number[]): Uint8Array {
  return Buffer.concat([...shape.map((size) => int(1, size)), int(2, ELEMENT_CODES[type]), text(8, name)]);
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
