// Gives a GPU a little of what a model would: half precision, a product, and a copy each way.
import { causeOf } from '../engine/runtime/api.js';
import { Device, type Program } from '../engine/runtime/device.js';
import { floats, zeros } from '../engine/runtime/tensor.js';
import type { Gpu } from './gpu.js';
import { SOFTWARE_VARIABLE } from './settings.js';

/** The product of two matrices this wide is 2 GFLOP. */
const TIMED_SIZE = 1024;
/** Mesa's software driver spends several times this much processor time on it. */
const SOFTWARE_MILLISECONDS = 60;

const PRODUCT: Program = {
  key: 'first test',
  build(g) {
    const x = g.cast(g.cast(g.input('x'), 'float16'), 'float32');
    g.output('y', g.op('Gemm', [g.op('Gemm', [x, x], { transB: 1 }), g.input('v')]));
  },
};

/** Throws the driver's complaint if the GPU does not work. */
export async function firstTest(gpu: Gpu): Promise<{ isSoftware: boolean }> {
  let device: Device | undefined;
  try {
    device = Device.open(gpu);
    await multiply(device, 8);
    const mayBeSoftware = gpu.provider === 'webgpu' && process.env[SOFTWARE_VARIABLE] !== '1';
    return { isSoftware: mayBeSoftware && (await keepsProcessorBusy(device)) };
  } catch (error) {
    throw new Error(causeOf(error));
  } finally {
    device?.close();
  }
}

/** ONNX Runtime does not name its adapter. Processor time tells instead, and the machine's load does not change it. */
async function keepsProcessorBusy(device: Device): Promise<boolean> {
  // The first try may also compile a shader.
  for (let tries = 0; tries < 2; tries++) {
    const before = process.cpuUsage();
    await multiply(device, TIMED_SIZE);
    const { user, system } = process.cpuUsage(before);
    if (user + system < 1000 * SOFTWARE_MILLISECONDS) return false;
  }
  return true;
}

async function multiply(device: Device, size: number): Promise<void> {
  const [x, v] = [size, 1].map((columns) => floats(new Float32Array(size * columns).fill(1), [size, columns]));
  const y = zeros('float32', [size, 1]);
  await device.run(PRODUCT, { x, v, y });
  if (y.data.some((sum) => sum !== size * size)) throw new Error('It got a product of two matrices wrong.');
}
