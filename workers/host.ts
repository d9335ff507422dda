import type { Host } from '../activities/adapter.js';
import * as hosts from '../activities/hosts.js';
import type { Gpu } from '../lib/devices/gpu.js';
import type { Home } from '../lib/home.js';
import { searchOf } from '../lib/searches/registry.js';
import type { Run } from '../lib/store/run.js';

/** With no `gpus`, the run's checkpoint runs on the processor. */
export function hostOf(home: Home, run: Run, gpus: Gpu[]): Host {
  const makeHost = hosts[searchOf(run).method as keyof typeof hosts] as typeof hostOf;
  return makeHost(home, run, gpus);
}
