import { chooseDevice, readied, type Choice } from '../lib/devices/choice.js';
import type { DeviceSettings } from '../lib/devices/settings.js';
import type { OnProgress } from '../lib/download.js';
import { InputError } from '../lib/errors.js';
import type { Run } from '../lib/store/run.js';
import { searchOf } from './searches.js';

/** The device that a run last used, or the one that `given` moves it to. A run with no model of its own has none. */
export async function readyDevice(
  run: Run,
  given: DeviceSettings,
  onDownload?: OnProgress,
): Promise<Choice | undefined> {
  const search = searchOf(run);
  const last = search.needs(run, await run.lastEvent()).device;
  if (!last) {
    if (!(given.device ?? given.gpuMemory)) return undefined;
    throw new InputError(`${run.name} runs no model of its own. Leave out --device and --gpu-memory.`);
  }
  const settings = given.device ? given : { ...last, gpuMemory: given.gpuMemory ?? last.gpuMemory };
  const options = { store: run.records.store, oneGpu: !search.sharesGpus, isRecorded: !given.device };
  return readied(await chooseDevice(settings, options), { onDownload });
}
