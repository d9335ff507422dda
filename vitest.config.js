import { defineConfig } from 'vitest/config';

export default defineConfig({
  // The limits only catch hangs: tests start real servers and models, on machines of any speed.
  test: { include: ['test/**/*.test.ts'], testTimeout: 240_000, hookTimeout: 240_000 },
});
