// Counts the GPUs that a provider can really use, by giving each some work.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { env, listSupportedBackends, Tensor, type InferenceSession } from 'onnxruntime-node';
import { InputError } from '../../errors.js';
import { serve } from '../../service.js';
import { Graph } from '../onnx.js';
import { SOFTWARE_VARIABLE, type Gpu } from './device.js';
import { causeOf, openOnGpu } from './provider.js';

/** The product of two matrices this wide is 2 GFLOP. */
const TEST_SIZE = 1024;
/** Mesa's software driver spends ten times this much processor time on it. */
const SOFTWARE_MILLISECONDS = 60;
const OR_CPU = 'or use --device cpu.';

// Each failure is reported once, in our words.
env.logLevel = 'fatal';

async function countCuda(): Promise<number> {
  const root = dirname(createRequire(import.meta.url).resolve('onnxruntime-node/package.json'));
  const library = join(root, 'bin/napi-v6/linux/x64/libonnxruntime_providers_cuda.so');
  if (!existsSync(library)) {
    throw new InputError(
      "--device cuda needs ONNX Runtime's CUDA provider, which is not installed. Download it with\n" +
        `  ONNXRUNTIME_NODE_INSTALL=cuda12 node "${join(root, 'script/install.js')}"\n${OR_CPU}`,
    );
  }
  for (let index = 0; ; index++) {
    try {
      const session = await openOnGpu(testGraph(), { provider: 'cuda', index });
      await multiply(session, 8);
      await session.release();
    } catch (error) {
      if (index > 0 && causeOf(error).includes('invalid device ordinal')) return index;
      throw new InputError(
        `--device cuda cannot use GPU ${index}: ${causeOf(error)}\n` +
          "It needs NVIDIA's driver, and CUDA's libraries on LD_LIBRARY_PATH (see docs/gpu.md). " +
          `Check nvidia-smi, CUDA_VISIBLE_DEVICES and "ldd ${library}", ${OR_CPU}`,
      );
    }
  }
}

/** ONNX Runtime's binding for Node takes the fastest adapter. It can neither pick another nor name the one it took. */
async function countWebGpu(): Promise<number> {
  const session = await openOnGpu(testGraph(), { provider: 'webgpu', index: 0 }).catch((error) => {
    throw new InputError(
      `--device webgpu found no GPU: ${causeOf(error)}\n` +
        `Install the GPU's driver (on Linux, its Vulkan driver and libvulkan.so.1; check with vulkaninfo), ${OR_CPU}`,
    );
  });
  await multiply(session, 8).catch((error) => {
    throw new InputError(
      `--device webgpu needs a GPU with 16-bit floats: ${causeOf(error)}\nUpdate its driver, ${OR_CPU}`,
    );
  });
  if (process.env[SOFTWARE_VARIABLE] !== '1' && (await isSoftware(session))) {
    throw new InputError(
      '--device webgpu found only a software driver, which imitates a GPU on the processor and is far slower than ' +
        `--device cpu. Install the GPU's driver, or use --device cpu. To test on it anyway, set ${SOFTWARE_VARIABLE}=1.`,
    );
  }
  return 1;
}

/** Goes by processor time, which the machine's load does not change. The first try may also compile a shader. */
async function isSoftware(session: InferenceSession): Promise<boolean> {
  for (let tries = 0; tries < 2; tries++) {
    const before = process.cpuUsage();
    await multiply(session, TEST_SIZE);
    const { user, system } = process.cpuUsage(before);
    if (user + system < 1000 * SOFTWARE_MILLISECONDS) return false;
  }
  return true;
}

/** Needs half precision, as a model does. */
function testGraph(): Uint8Array {
  const g = new Graph();
  const x = g.cast(g.cast(g.input('x'), 'float16'), 'float32');
  g.output('y', g.op('ReduceSum', [g.op('Gemm', [x, x], { transB: 1 }), g.ints(1)]));
  return g.encode();
}

async function multiply(session: InferenceSession, size: number): Promise<void> {
  await session.run({ x: new Tensor(new Float32Array(size * size), [size, size]) });
}

const methods = {
  async count(provider: Gpu['provider']): Promise<number> {
    if (!listSupportedBackends().some(({ name }) => name === provider)) {
      const other = provider === 'cuda' ? 'CUDA needs Linux on x64. Try --device webgpu' : 'Take another machine';
      throw new InputError(
        `ONNX Runtime has no ${provider} for ${process.platform} on ${process.arch}. ${other}, ${OR_CPU}`,
      );
    }
    return provider === 'cuda' ? countCuda() : countWebGpu();
  },
};
export type ProbeProcess = typeof methods;

serve(methods);
