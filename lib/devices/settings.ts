import { z } from 'zod';
import { only, type Condition } from '../conditions.js';

/** With no `device`, the machine has yet to choose, and either may hold. */
const ON_GPU: Condition<{ device?: string }> = {
  isFor: 'a GPU',
  holds: ({ device }) => device !== 'cpu',
  remedy: 'Name another --device',
};
export const ON_CPU: Condition<{ device?: string }> = {
  isFor: 'the processor',
  holds: ({ device = 'cpu' }) => device === 'cpu',
  remedy: 'Use --device cpu',
};

export const deviceSettings = z.object({
  device: z
    .enum(['cpu', 'webgpu', 'cuda'])
    .optional()
    .describe(
      "what runs the model (default: cuda with a usable NVIDIA card, otherwise cpu; cpu for a cluster's run; for resume what the run last used)",
    ),
  ...only(ON_GPU, {
    gpuMemory: z
      .number()
      .positive()
      .optional()
      .describe(
        "GB to use on each GPU (default: most of the card's free memory on cuda; the weights and room for batches on webgpu)",
      ),
  }),
});
export type DeviceSettings = z.output<typeof deviceSettings>;
export type DeviceName = NonNullable<DeviceSettings['device']>;

/** Set to 1, it lets WebGPU run on a driver that only imitates a GPU. */
export const SOFTWARE_VARIABLE = 'SKERRY_SOFTWARE_GPU';
