import { InferenceSession } from 'onnxruntime-node';
import { messageOf } from '../../errors.js';

/** `cpu` runs the graph that is meant for CUDA, to test it. */
export interface Target {
  provider: 'webgpu' | 'cuda' | 'cpu';
  index: number;
}

/** Fails if any node would run on the processor in the GPU's place. */
export function openOnGpu(
  graph: Uint8Array,
  { provider, index }: Target,
  options: InferenceSession.SessionOptions = {},
): Promise<InferenceSession> {
  // Otherwise cuBLAS rounds float32 products to 10 bits, and Node cannot pass the provider's own switch.
  process.env.NVIDIA_TF32_OVERRIDE = '0';
  return InferenceSession.create(graph, {
    executionProviders: [provider === 'cuda' ? { name: provider, deviceId: index } : provider],
    // Folding constants would keep a float32 copy of every half-precision matrix.
    graphOptimizationLevel: 'disabled',
    enableMemPattern: false,
    intraOpNumThreads: 1,
    logSeverityLevel: 4,
    extra: {
      session: {
        disable_cpu_ep_fallback: provider === 'cpu' ? '0' : '1',
        // CUDA's arena grows in powers of two, which could double what the matrices take.
        use_device_allocator_for_initializers: '1',
        use_external_initializer_file_buffers_directly: '1',
      },
    },
    ...options,
  });
}

/** An error of ONNX Runtime's, without the C++ source lines around it. */
export function causeOf(error: unknown): string {
  const message = messageOf(error).trim();
  const cause = /CU\w+ failure \d+: [^;]*[^; ]|(?<= was false\. ).+/.exec(message);
  return cause?.[0] ?? message;
}
