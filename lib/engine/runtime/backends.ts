// All that differs between the kinds of device.
import type { Api, Handle } from './api.js';

export type Provider = 'cpu' | 'cuda' | 'webgpu';

export interface Backend {
  /** ONNX Runtime's name for the device's memory, and whether an arena hands it out. Absent for the host's own. */
  memory?: { name: string; isArena: boolean };
  /** Adds the provider to a session's options. */
  attach?(api: Api, options: Handle, index: number): void;
  /** The type in which members are ranked. WebGPU has none, since its kernels would add up long rows in float16 too. */
  reduced?: 'int8' | 'float16';
  attention: 'Attention' | 'microsoft.MultiHeadAttention';
  /** Whether a tensor has an address, so that a part of one can be bound and written over while it is read. */
  isAddressed: boolean;
  castsBfloat16: boolean;
}

export const BACKENDS: Record<Provider, Backend> = {
  cpu: { reduced: 'int8', attention: 'Attention', isAddressed: true, castsBfloat16: true },
  cuda: {
    memory: { name: 'Cuda', isArena: true },
    attach(api, options, index) {
      // By default the arena grows in powers of two, and cuBLAS rounds float32 products to 10 bits.
      const settings = { device_id: String(index), arena_extend_strategy: 'kSameAsRequested', use_tf32: '0' };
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
    attention: 'microsoft.MultiHeadAttention',
    isAddressed: true,
    castsBfloat16: true,
  },
  webgpu: {
    memory: { name: 'WebGPU_Buffer', isArena: false },
    attach: (api, options) => void api.call('SessionOptionsAppendExecutionProvider', options, 'WebGPU', null, null, 0),
    attention: 'microsoft.MultiHeadAttention',
    isAddressed: false,
    castsBfloat16: false,
  },
};
