// The operations on equations.
import { parse } from 'node:path';
import type { z } from 'zod';
import { previewOf, type Preview } from '../lib/coevo/run/preview.js';
import { refuseUnused } from '../lib/conditions.js';
import { fitTable, type TableFit } from '../lib/searches/fit/fit.js';
import { planDiscovery, type DiscoverPlan } from '../lib/searches/discover/plan.js';
import { predictTable, type Predictions } from '../lib/searches/discover/predict.js';
import { readRequest } from '../lib/searches/discover/request.js';
import { fitSettings, predictSettings, type discoverSettings } from '../lib/searches/discover/settings.js';
import type { DiscoverResult } from '../lib/searches/discover/status.js';
import { InputError } from '../lib/errors.js';
import { splitHome, splitHomeToWrite, type HomeOptions } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import { parseSettings } from '../lib/settings.js';
import { Run } from '../lib/store/run.js';
import { drive } from './control.js';

export type DiscoverOptions = z.input<typeof discoverSettings> & HomeOptions & { name?: string };
export type FitOptions = z.input<typeof fitSettings> & HomeOptions;
export type PredictOptions = z.input<typeof predictSettings> & HomeOptions;

/** Searches for the equation behind a table. A run that fails comes back with the status `failed` and a `reason`. */
export async function discover(
  table: string,
  options: DiscoverOptions = {},
  watcher: Watcher = {},
): Promise<DiscoverResult> {
  const [home, { name, ...settings }] = splitHomeToWrite(options);
  if (name !== undefined) await Run.checkName(home.store, name);
  const plan = await planDiscovery(home.store, table, settings, watcher);
  const { generations } = plan.limits;
  const run = await Run.create(home.store, { name, stem: parse(table).name }, { kind: 'discover', generations, plan });
  return drive(home, run, watcher) as Promise<DiscoverResult>;
}

/** What `discover` would first ask a model. Nothing is sent, and no run is made. */
export async function previewDiscovery(table: string, options: DiscoverOptions = {}): Promise<Preview> {
  const [, settings] = splitHome({ ...options, name: undefined });
  return previewOf(await readRequest(table, settings));
}

/** Fits the constants of one equation. */
export async function fit(table: string, options: FitOptions, watcher: Watcher = {}): Promise<TableFit> {
  const [, given] = splitHome(options);
  const settings = parseSettings(fitSettings, given);
  refuseUnused(fitSettings, given, settings);
  return noted(await fitTable(table, settings), watcher);
}

/** Applies a run's equation to the rows of a table. */
export async function predict(
  name: string,
  table: string,
  options: PredictOptions = {},
  watcher: Watcher = {},
): Promise<Predictions> {
  const [{ store }, given] = splitHome(options);
  const settings = parseSettings(predictSettings, given);
  const run = await Run.open<DiscoverPlan>(store, name);
  if (run.header.kind !== 'discover') {
    throw new InputError(`${name} is a run of ${run.header.kind}, and has no equation. Name a run of discover.`);
  }
  return noted(await predictTable(store, run, table, settings), watcher);
}

function noted<Result extends { notes: string[] }>(result: Result, { onNote }: Watcher): Result {
  for (const note of result.notes) onNote?.(note);
  return result;
}
