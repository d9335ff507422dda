// Casts and quantises tensors on their device.
import { elementCount } from '../model/architecture.js';
import { sum } from '../statistics.js';
import { castIfNeeded, HALF_SCALE, panelWidth, quantizeRows, type MatrixForm } from './graph/products.js';
import type { Device } from './runtime/device.js';
import type { Graph, Value } from './runtime/graph.js';
import { zeros, type DeviceTensor } from './runtime/tensor.js';
import { inSlices } from './updates.js';

/** A tensor in float32, float16 or int8. Int8 values are [panels, in, panel width], and their scales [panels, 1, panel width]. */
export interface Converted {
  values: DeviceTensor;
  scales?: DeviceTensor;
}

export class Conversions {
  private levels?: Promise<number>;

  constructor(private readonly device: Device) {}

  allocate(form: MatrixForm, shape: number[]): Converted {
    const { device } = this;
    if (form !== 'int8') return { values: device.allocate(form, shape) };
    const width = panelWidth(shape[0]);
    return {
      values: device.allocate('int8', [shape[0] / width, shape[1], width]),
      scales: device.allocate('float32', [shape[0] / width, 1, width]),
    };
  }

  /** From a checkpoint's own type to float32, which is exact. */
  toFloat32(from: DeviceTensor, to: DeviceTensor): Promise<void> {
    const build = (g: Graph): Value =>
      g.output('to', castIfNeeded(g, g.input('from', from.type), from.type, 'float32'));
    return this.device.run({ key: `widen ${from.type}`, build }, { from, to });
  }

  /** From float32 to the scaled float16 or the int8 of products.ts. */
  async toReducedPrecision(matrix: DeviceTensor, { values, scales }: Converted): Promise<void> {
    const { device } = this;
    const { shape } = matrix;
    if (!scales) {
      const build = (g: Graph): Value =>
        g.output('values', g.cast(g.op('Mul', [g.input('matrix'), g.float(HALF_SCALE)]), 'float16'), 'float16');
      return inSlices(device, shape, (from, to, rows) =>
        device.run({ key: 'halve', build }, { matrix: rows(matrix, from, to), values: rows(values, from, to) }),
      );
    }
    const [, columns, width] = values.shape;
    const levels = await (this.levels ??= this.usableLevels());
    const build = (g: Graph): void => {
      const rounded = quantizeRows(g, g.input('matrix'), columns, 'int8', g.float(1 / levels));
      const panels = g.op('Transpose', [g.reshape(rounded.values, -1, width, columns)], { perm: [0, 2, 1] });
      g.output('values', panels, 'int8');
      g.output('scales', g.reshape(rounded.scales, -1, 1, width));
    };
    const program = { key: `round ${columns} ${width}`, build };
    await inSlices(
      device,
      shape,
      (from, to, rows) =>
        device.run(program, {
          matrix: rows(matrix, from, to),
          values: rows(values, from / width, to / width),
          scales: rows(scales, from / width, to / width),
        }),
      width,
    );
  }

  async moments(tensor: DeviceTensor): Promise<{ mean: number; rms: number }> {
    const { type, shape } = tensor;
    const build = (g: Graph): void => {
      const wide = castIfNeeded(g, g.input('matrix', type), type, 'float32');
      const x = type === 'float16' ? g.op('Mul', [wide, g.float(1 / HALF_SCALE)]) : wide;
      g.output('sums', g.op('ReduceSum', [x, g.ints(-1)]));
      g.output('squares', g.op('ReduceSum', [g.op('Mul', [x, x]), g.ints(-1)]));
    };
    const total = { sums: 0, squares: 0 };
    await inSlices(this.device, shape, async (from, to, rows) => {
      const matrix = rows(tensor, from, to);
      const [sums, squares] = [0, 1].map(() => zeros('float32', matrix.shape.with(-1, 1)));
      await this.device.run({ key: `moments ${type}`, build }, { matrix, sums, squares });
      total.sums += sum([...sums.data]);
      total.squares += sum([...squares.data]);
    });
    return { mean: total.sums / elementCount(shape), rms: Math.sqrt(total.squares / elementCount(shape)) };
  }

  /** x86 processors without VNNI add pairs of products in 16 bits, which only 7-bit weights cannot overflow. */
  private async usableLevels(): Promise<number> {
    const size = 64;
    const [a, b, sums] = (['uint8', 'int8', 'int32'] as const).map((type) => zeros(type, [size, size]));
    a.data.fill(255);
    b.data.fill(127);
    const build = (g: Graph): Value =>
      g.output('sums', g.op('MatMulInteger', [g.input('a', 'uint8'), g.input('b', 'int8')]), 'int32');
    await this.device.run({ key: 'overflow', build }, { a, b, sums });
    return sums.data[0] === size * 255 * 127 ? 127 : 63;
  }
}
