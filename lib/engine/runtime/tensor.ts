import { elementCount } from '../../model/architecture.js';
import type { Handle } from './api.js';

/** Each type's number in ONNX, and the array that holds it. Node has no array of 16-bit floats, so those are bits. */
export const ELEMENT_TYPES = {
  float32: { code: 1, Array: Float32Array },
  uint8: { code: 2, Array: Uint8Array },
  int8: { code: 3, Array: Int8Array },
  int32: { code: 6, Array: Int32Array },
  int64: { code: 7, Array: BigInt64Array },
  bool: { code: 9, Array: Uint8Array },
  float16: { code: 10, Array: Uint16Array },
  bfloat16: { code: 16, Array: Uint16Array },
};

export type ElementType = keyof typeof ELEMENT_TYPES;
export type Elements = Float32Array | Uint8Array | Int8Array | Int32Array | BigInt64Array | Uint16Array;

/** In this process's memory. Given to a graph on a GPU, it is copied there or back. */
export interface HostTensor<Data extends Elements = Elements> {
  type: ElementType;
  shape: number[];
  data: Data;
}

/** Stays on a device until it is released there. */
export interface DeviceTensor {
  type: ElementType;
  shape: number[];
  handle: Handle;
  /** The host's array, where the processor has taken that as it is. */
  data?: Elements;
}

export type Tensor = HostTensor | DeviceTensor;
export type Tensors = Record<string, Tensor>;

export function floats(data: Float32Array, shape: number[] = [data.length]): HostTensor<Float32Array> {
  return { type: 'float32', shape, data };
}

export function indices(values: ArrayLike<number>, shape: number[] = [values.length]): HostTensor<Int32Array> {
  return { type: 'int32', shape, data: values instanceof Int32Array ? values : Int32Array.from(values) };
}

/** For the operators that take no other kind of index. */
export function longs(values: number[], shape: number[] = [values.length]): HostTensor<BigInt64Array> {
  return { type: 'int64', shape, data: BigInt64Array.from(values, BigInt) };
}

export function zeros<Data extends Elements = Float32Array>(type: ElementType, shape: number[]): HostTensor<Data> {
  return { type, shape, data: new ELEMENT_TYPES[type].Array(elementCount(shape)) as Data };
}

export function bytesOf({ type, shape }: Pick<Tensor, 'type' | 'shape'>): number {
  return elementCount(shape) * ELEMENT_TYPES[type].Array.BYTES_PER_ELEMENT;
}
