import { chooseDevice, prepareDevice, type Choice } from '../lib/devices/choice.js';
import type { DeviceSettings } from '../lib/devices/settings.js';
import type { OnProgress } from '../lib/network/download.js';
import type { Run } from '../lib/store/run.js';
import { needsOf, searchOf } from '../lib/searches/registry.js';

/** The device that a run last used, or the one that `given` moves it to. A run with no model of its own has none. */
export async function readyDevice(
  run: Run,
  given: DeviceSettings,
  onDownload?: OnProgress,
): Promise<Choice | undefined> {
  const last = needsOf(run, await run.lastEvent()).device;
  if (!last) return undefined;
  const settings = given.device ? given : { ...last, gpuMemory: given.gpuMemory ?? last.gpuMemory };
  const options = { store: run.records.store, oneGpu: !searchOf(run).sharesGpus, isRecorded: !given.device };
  return prepareDevice(await chooseDevice(settings, options), { onDownload });
}
