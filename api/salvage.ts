import type { z } from 'zod';
import { splitHome, type HomeOptions } from '../lib/home.js';
import { parseSettings } from '../lib/settings.js';
import { Run } from '../lib/store/run.js';
import { salvageRun, salvageSettings, type Salvage } from '../lib/store/salvage.js';

export type SalvageOptions = z.input<typeof salvageSettings> & HomeOptions;

/** Checks every record of a run. If some are damaged, the generations before them become a new run. */
export async function salvage(name: string, options: SalvageOptions = {}): Promise<Salvage> {
  const [{ store }, given] = splitHome(options);
  return salvageRun(store, await Run.open(store, name), parseSettings(salvageSettings, given));
}
