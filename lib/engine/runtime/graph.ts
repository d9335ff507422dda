// Writes ONNX graphs. The field numbers are those of onnx.proto; only what our graphs use is covered.
import protobuf from 'protobufjs/minimal.js';
import { ELEMENT_TYPES, floats, longs, type ElementType, type HostTensor } from './tensor.js';

/** The name of a tensor in a graph. */
export type Value = string;
/** A bare number is an integer. */
export type Attributes = Record<string, number | number[] | string | { float: number }>;

/** The newest for which CUDA and WebGPU have all our operators. */
const OPSET = 23;
/** An operator of ONNX Runtime's own is written as `microsoft.Name`. */
const MICROSOFT = 'microsoft.';

interface Node {
  type: string;
  inputs: Value[];
  outputs: Value[];
  attributes: Attributes;
  /** The longest way from an input of the graph. */
  depth: number;
}

export class Graph {
  readonly inputs = new Map<string, ElementType>();
  readonly outputs = new Map<string, ElementType>();
  private readonly constants = new Map<string, HostTensor>();
  /** By what they compute, so that nothing is computed twice. */
  private readonly nodes = new Map<string, Node>();
  private readonly makers = new Map<Value, Node>();
  private readonly renamed = new Map<Value, string>();

  /** Declares an input of any shape, once however often it is asked for. */
  input(name: string, type: ElementType = 'float32'): Value {
    this.inputs.set(name, type);
    return name;
  }

  /** Gives an operator's result a name by which it can be bound. Later operators may still read it. */
  output(name: string, value: Value, type: ElementType = 'float32'): Value {
    const isFree = this.makers.has(value) && !this.renamed.has(value);
    this.renamed.set(isFree ? value : this.op('Identity', [value]), name);
    this.outputs.set(name, type);
    return value;
  }

  constant(name: string, tensor: HostTensor): Value {
    this.constants.set(name, tensor);
    return name;
  }

  /** A constant vector of 64-bit integers, such as a shape. */
  ints(...values: number[]): Value {
    return this.constant(`ints[${values}]`, longs(values));
  }

  float(value: number): Value {
    return this.constant(`float[${value}]`, floats(Float32Array.of(value), []));
  }

  op(type: string, inputs: Value[], attributes: Attributes = {}): Value {
    return this.opWithOutputs(1, type, inputs, attributes)[0];
  }

  opWithOutputs(count: number, type: string, inputs: Value[], attributes: Attributes = {}): Value[] {
    const key = JSON.stringify([type, inputs, attributes]);
    if (!this.nodes.has(key)) {
      const outputs = Array.from({ length: count }, (_, index) => `${type}.${this.nodes.size}.${index}`);
      const depth = 1 + Math.max(0, ...inputs.map((input) => this.makers.get(input)?.depth ?? 0));
      this.nodes.set(key, { type, inputs, outputs, attributes, depth });
      for (const output of outputs) this.makers.set(output, this.nodes.get(key)!);
    }
    return this.nodes.get(key)!.outputs;
  }

  cast(value: Value, type: ElementType): Value {
    return this.op('Cast', [value], { to: ELEMENT_TYPES[type].code });
  }

  reshape(value: Value, ...shape: number[]): Value {
    return this.op('Reshape', [value, this.ints(...shape)]);
  }

  encode(): Uint8Array {
    const w = protobuf.Writer.create();
    const int = (id: number, value: number): void => void w.uint32(id << 3).int64(value);
    const text = (id: number, value: string): void => void w.uint32((id << 3) | 2).string(value);
    const nested = (id: number, write: () => void): void => {
      w.uint32((id << 3) | 2).fork();
      write();
      w.ldelim();
    };
    const attribute = (value: Attributes[string]): void => {
      if (typeof value === 'number') int(3, value);
      else if (typeof value === 'string') text(4, value);
      else if (Array.isArray(value)) value.forEach((item) => int(8, item));
      else w.uint32((2 << 3) | 5).float(value.float);
      int(20, typeof value === 'number' ? 2 : typeof value === 'string' ? 3 : Array.isArray(value) ? 7 : 1);
    };
    const node = ({ type, inputs, outputs, attributes }: Node): void => {
      for (const input of inputs) text(1, this.renamed.get(input) ?? input);
      for (const output of outputs) text(2, this.renamed.get(output) ?? output);
      text(4, type.replace(MICROSOFT, ''));
      for (const [name, value] of Object.entries(attributes)) nested(5, () => (text(1, name), attribute(value)));
      text(7, type.startsWith(MICROSOFT) ? 'com.microsoft' : '');
    };
    const constant = (name: string, { type, shape, data }: HostTensor): void => {
      for (const size of shape) int(1, size);
      int(2, ELEMENT_TYPES[type].code);
      text(8, name);
      w.uint32((9 << 3) | 2).bytes(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
    };
    const port = (name: string, type: ElementType): void => {
      text(1, name);
      nested(2, () => nested(1, () => int(1, ELEMENT_TYPES[type].code)));
    };

    int(1, 11);
    nested(8, () => (text(1, ''), int(2, OPSET)));
    nested(8, () => (text(1, 'com.microsoft'), int(2, 1)));
    nested(7, () => {
      text(2, 'skerry');
      // ONNX Runtime works out an operator's last-listed input first. So what is near the inputs, such as a widened
      // matrix, is listed early, and takes memory only once it is needed.
      for (const one of [...this.nodes.values()].sort((a, b) => a.depth - b.depth)) nested(1, () => node(one));
      for (const [name, tensor] of this.constants) nested(5, () => constant(name, tensor));
      for (const [name, type] of this.inputs) nested(11, () => port(name, type));
      for (const [name, type] of this.outputs) nested(12, () => port(name, type));
    });
    return w.finish();
  }
}
