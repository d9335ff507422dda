// What `fit` and `discover` do when they are given `dynamics`.
import { parse } from 'node:path';
import { splitHome, splitHomeToWrite, type HomeOptions } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import { storeTable } from '../lib/searches/discover/snapshot.js';
import { fitTrajectories, type SystemFitPlan } from '../lib/searches/dynamics/fit.js';
import { planDynamics } from '../lib/searches/dynamics/plan.js';
import { refuseOthers } from '../lib/searches/dynamics/settings.js';
import {
  systemFitOf,
  type DynamicsResult,
  type SavedSystemFit,
  type SystemFit,
} from '../lib/searches/dynamics/status.js';
import { fitSettings } from '../lib/searches/fit/settings.js';
import { leaveReport } from '../lib/searches/report-file.js';
import { parseSettings } from '../lib/settings.js';
import { Run } from '../lib/store/run.js';
import { start } from '../workers/drive.js';

type Options = HomeOptions & { name?: string };

export function discoverDynamics(table: string, options: Options, watcher: Watcher): Promise<DynamicsResult> {
  return start('dynamics', options, watcher, async ({ store }, settings) => {
    const plan = await planDynamics(store, table, settings, watcher);
    return { plan, generations: plan.limits.generations, lag: plan.search.lag, stem: parse(table).name };
  });
}

export async function fitDynamics(
  table: string,
  options: Options,
  watcher: Watcher,
): Promise<SystemFit | SavedSystemFit> {
  const [home, given] = (options.name === undefined ? splitHome : splitHomeToWrite)(options);
  const settings = parseSettings(fitSettings, given);
  refuseOthers(fitSettings, given, ['equation', 'start', 'name']);
  const { name } = given;
  if (name !== undefined) await Run.checkName(home.store, name);
  const fitted = await fitTrajectories(table, settings);
  for (const note of fitted.notes) watcher.onNote?.(note);
  if (name === undefined) return systemFitOf(fitted);
  const plan: SystemFitPlan = { ...fitted, table: await storeTable(home.store, fitted.table) };
  await Run.create(home.store, { name, stem: name }, { kind: 'dynamics-fit', generations: 0, plan });
  const saved: SavedSystemFit = { run: name, status: 'completed', ...systemFitOf(plan) };
  await leaveReport(home, [saved], watcher);
  return saved;
}
