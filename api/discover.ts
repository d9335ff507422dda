import { parse } from 'node:path';
import type { z } from 'zod';
import { previewOf, type Preview } from '../lib/coevo/run/preview.js';
import { splitHome, type HomeOptions } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import { planDiscovery } from '../lib/searches/discover/plan.js';
import { readRequest } from '../lib/searches/discover/request.js';
import type { discoverSettings } from '../lib/searches/discover/settings.js';
import type { DiscoverResult } from '../lib/searches/discover/status.js';
import { planDynamics, readDynamicsRequest } from '../lib/searches/dynamics/plan.js';
import type { DynamicsResult } from '../lib/searches/dynamics/status.js';
import { start } from '../workers/drive.js';

export type DiscoverOptions = z.input<typeof discoverSettings> & HomeOptions & { name?: string };

/** Searches for the equation behind a table. A run that fails comes back with the status `failed` and a `reason`. */
export function discover(
  table: string,
  options: DiscoverOptions & { dynamics: string },
  watcher?: Watcher,
): Promise<DynamicsResult>;
export function discover(table: string, options?: DiscoverOptions, watcher?: Watcher): Promise<DiscoverResult>;
export function discover(
  table: string,
  options: DiscoverOptions = {},
  watcher: Watcher = {},
): Promise<DiscoverResult | DynamicsResult> {
  const [kind, planOf] =
    options.dynamics === undefined ? (['discover', planDiscovery] as const) : (['dynamics', planDynamics] as const);
  return start(kind, options, watcher, async ({ store }, settings) => {
    const plan = await planOf(store, table, settings, watcher);
    return { plan, generations: plan.limits.generations, lag: plan.search.lag, stem: parse(table).name };
  });
}

/** What `discover` would first ask a model. Nothing is sent, and no run is made. */
export async function previewDiscovery(table: string, options: DiscoverOptions = {}): Promise<Preview> {
  const [, settings] = splitHome({ ...options, name: undefined });
  if (options.dynamics !== undefined) return previewOf(await readDynamicsRequest(table, settings));
  return previewOf(await readRequest(table, settings));
}
