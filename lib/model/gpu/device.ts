// Which device runs a model. Nothing here loads ONNX Runtime.
import { z } from 'zod';
import { InputError, messageOf } from '../../errors.js';
import { Service } from '../../service.js';
import type { Store } from '../../store/store.js';
import type { ProbeProcess } from './probe-process.js';

export const deviceSettings = z.object({
  device: z
    .enum(['cpu', 'webgpu', 'cuda'])
    .optional()
    .describe('what runs the model (default: cpu, or for resume what the run last used)'),
  gpuMemory: z.number().positive().optional().describe('GB to use on each GPU (default: a little over the weights)'),
});
export type DeviceSettings = z.output<typeof deviceSettings>;

export interface Gpu {
  provider: 'webgpu' | 'cuda';
  /** Among those that the provider can see. */
  index: number;
  /** In GB. */
  memory?: number;
}

/** Set to 1, it lets WebGPU run on a driver that only imitates a GPU. */
export const SOFTWARE_VARIABLE = 'SKERRY_SOFTWARE_GPU';

const counts = new Map<Gpu['provider'], Promise<number>>();

/** The GPUs of this machine that the settings ask for, which under `cpu` are none. Refuses a device that is not there. */
export async function findGpus({ device = 'cpu', gpuMemory }: DeviceSettings): Promise<Gpu[]> {
  if (device === 'cpu' && gpuMemory) throw new InputError('--gpu-memory is for a GPU. Name one with --device.');
  if (device === 'cpu') return [];
  if (!counts.has(device)) counts.set(device, countGpus(device));
  return Array.from({ length: await counts.get(device)! }, (_, index) => ({
    provider: device,
    index,
    memory: gpuMemory,
  }));
}

/** The same for a run in a store. A cluster's run has none here: it waits for workers that have its device. */
export async function localGpus(store: Store, settings: DeviceSettings): Promise<Gpu[]> {
  if (store.location === undefined) return findGpus(settings);
  if (settings.gpuMemory) throw new InputError('On a cluster, give --gpu-memory to each "skerry worker".');
  return [];
}

export function describeGpus(gpus: Gpu[]): string {
  const [{ provider }] = gpus;
  if (provider === 'webgpu' && process.env[SOFTWARE_VARIABLE] === '1') {
    return `Device: webgpu, which under ${SOFTWARE_VARIABLE} may be a software driver`;
  }
  return `Device: ${provider}, ${gpus.length} GPU${gpus.length > 1 ? 's' : ''}`;
}

/** The arguments that tell a model's process its GPU, which it reads with `ownGpu`. */
export function gpuArguments(gpu: Gpu | undefined): { args: string[] } {
  return { args: gpu ? [JSON.stringify(gpu)] : [] };
}

export function ownGpu(): Gpu | undefined {
  return process.argv[2] ? JSON.parse(process.argv[2]) : undefined;
}

/** In a process of its own, since a process that has touched a GPU holds some of its memory until it ends. */
async function countGpus(provider: Gpu['provider']): Promise<number> {
  const probe = new Service<ProbeProcess>('lib/model/gpu/probe-process.js');
  try {
    return await probe.call('count', provider);
  } catch (error) {
    counts.delete(provider);
    if (error instanceof InputError) throw error;
    throw new InputError(`--device ${provider} failed its first test. Update the GPU's driver. ${messageOf(error)}`);
  } finally {
    await probe.close();
  }
}
