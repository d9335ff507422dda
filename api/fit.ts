import type { z } from 'zod';
import { refuseUnused } from '../lib/conditions.js';
import { splitHome, splitHomeToWrite, type HomeOptions } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import { fitTrajectories, saveSystemFit } from '../lib/searches/dynamics/fit.js';
import type { SavedSystemFit, SystemFit } from '../lib/searches/dynamics/status.js';
import { fitTable, type TableFit } from '../lib/searches/fit/fit.js';
import { fitResult, saveFit, type SavedFit } from '../lib/searches/fit/saved-fit.js';
import { fitSettings } from '../lib/searches/fit/settings.js';
import { leaveReport } from '../lib/searches/report-file.js';
import { parseSettings } from '../lib/settings.js';
import { Run } from '../lib/store/run.js';

export type FitOptions = z.input<typeof fitSettings> & HomeOptions;

/** Fits the constants of one equation or, with `dynamics`, of a system of differential equations. With a name, the fit is kept as a run. */
export function fit(
  table: string,
  options: FitOptions & { dynamics: string },
  watcher?: Watcher,
): Promise<SystemFit & Partial<SavedSystemFit>>;
export function fit(table: string, options: FitOptions, watcher?: Watcher): Promise<TableFit & Partial<SavedFit>>;
export async function fit(table: string, options: FitOptions, watcher: Watcher = {}): Promise<TableFit | SystemFit> {
  const [home, given] = (options.name === undefined ? splitHome : splitHomeToWrite)(options);
  const settings = parseSettings(fitSettings, given);
  refuseUnused(fitSettings, given, settings);
  if (settings.name !== undefined) await Run.checkName(home.store, settings.name);
  const fitted = await (settings.dynamics === undefined ? fitTable : fitTrajectories)(table, settings);
  for (const note of fitted.fit.notes) watcher.onNote?.(note);
  if (settings.name === undefined) return fitted.fit;
  const result =
    'findings' in fitted
      ? await saveSystemFit(home.store, fitted, settings)
      : fitResult(await saveFit(home.store, fitted, settings));
  await leaveReport(home, [result], watcher);
  return result;
}
