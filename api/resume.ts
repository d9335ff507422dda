import { z } from 'zod';
import { only, refuseUnused, type Condition } from '../lib/conditions.js';
import { deviceSettings } from '../lib/devices/settings.js';
import { splitHomeToWrite, type HomeOptions } from '../lib/home.js';
import { OPEN_ENDED, type Watcher } from '../lib/progress.js';
import { needsOf, settingsOfKinds, type KindResumeOptions, type RunResult } from '../lib/searches/registry.js';
import { parseSettings } from '../lib/settings.js';
import { Run } from '../lib/store/run.js';
import { drive } from '../workers/drive.js';

const OWN_MODEL: Condition<{ asks?: string }> = {
  isFor: 'a run with a model of its own',
  holds: ({ asks }) => asks === 'local',
};

export const resumeSettings = z.strictObject({
  ...settingsOfKinds(({ search }) => search?.resume?.settings),
  ...only(OWN_MODEL, deviceSettings.shape),
  generations: z
    .int()
    .min(1)
    .max(OPEN_ENDED)
    .optional()
    .describe('a new total, which extends a finished or cancelled run'),
});
export type ResumeOptions = z.input<typeof resumeSettings> & KindResumeOptions & HomeOptions;

/** Goes on with a run from its records. A run that fails comes back with the status `failed` and a `reason`. */
export async function resume(name: string, options: ResumeOptions = {}, watcher: Watcher = {}): Promise<RunResult> {
  const [home, given] = splitHomeToWrite(options);
  const changes = parseSettings(resumeSettings, given);
  const run = await Run.open(home.store, name);
  const { endpoints, device } = needsOf(run, await run.lastEvent());
  const asks = endpoints?.length ? 'server' : device && 'local';
  refuseUnused(resumeSettings, given, { kind: run.header.kind, asks, device: changes.device ?? device?.device });
  return drive(home, run, watcher, changes);
}
