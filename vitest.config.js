import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  // Many tests wait on servers, so two files run at once even on two cores.
  // The limits only catch hangs: tests start real servers and models, on machines of any speed.
  test: {
    maxWorkers: Math.max(2, availableParallelism() - 1),
    include: ['test/**/*.test.ts'],
    // Otherwise every run that a test starts would choose the machine's card, and fetch CUDA for it.
    env: process.env.SKERRY_TEST_GPU === 'cuda' ? {} : { CUDA_VISIBLE_DEVICES: '-1' },
    testTimeout: 240_000,
    hookTimeout: 240_000,
  },
});
