// All that differs between the kinds of device.
import type { Api, Handle } from './api.js';

export type Provider = 'cpu' | 'cuda' | 'webgpu';

export interface Backend {
  /** ONNX Runtime's name for the device's memory, and whether an arena hands it out. Absent for the host's own. */
  memory?: { name: string; isArena: boolean };
  /** The provider's name, where its graphs can share one arena. */
  arena?: string;
  /** Adds the provider to a session's options. */
  attach?(api: Api, options: Handle, index: number): void;
  /** The type in which members are ranked. WebGPU has none, since its kernels would add up long rows in float16 too. */
  reduced?: 'int8' | 'float16';
  /** Whether it has ONNX's Attention. MultiHeadAttention will not do: CUDA's needs cuDNN, and WebGPU's errs under a mask. */
  hasAttention: boolean;
  /** Whether a tensor has an address, so that a part of one can be bound and written over while it is read. */
  isAddressed: boolean;
  castsBfloat16: boolean;
  hasLogSoftmax: boolean;
}

export const BACKENDS: Record<Provider, Backend> = {
  cpu: { reduced: 'int8', hasAttention: true, isAddressed: true, castsBfloat16: true, hasLogSoftmax: true },
  cuda: {
    memory: { name: 'Cuda', isArena: true },
    arena: 'CUDAExecutionProvider',
    attach(api, options, index) {
      // By default a session's own arena grows in powers of two, and cuBLAS rounds float32 products to 10 bits.
      const settings = { device_id: String(index), arena_extend_strategy: 'kSameAsRequested', use_tf32: '0' };
      // Otherwise cuBLAS may keep the partial sums of a float16 product in float16, where they can overflow.
      process.env.ORT_CUDA_GEMM_OPTIONS = '2';
      const cuda = api.call('CreateCUDAProviderOptions');
      try {
        const keys = Object.keys(settings);
        api.call('UpdateCUDAProviderOptions', cuda, keys, Object.values(settings), keys.length);
        api.call('SessionOptionsAppendExecutionProvider_CUDA_V2', options, cuda);
      } finally {
        api.release('CUDAProviderOptions', cuda);
      }
    },
    reduced: 'float16',
    hasAttention: true,
    isAddressed: true,
    castsBfloat16: true,
    hasLogSoftmax: true,
  },
  webgpu: {
    memory: { name: 'WebGPU_Buffer', isArena: false },
    attach: (api, options) => void api.call('SessionOptionsAppendExecutionProvider', options, 'WebGPU', null, null, 0),
    hasAttention: false,
    isAddressed: false,
    castsBfloat16: false,
    hasLogSoftmax: false,
  },
};
