// Which device runs a model, and why. Nothing here loads ONNX Runtime.
// `chooseDevice` only lists the cards, and `prepareDevice` downloads libraries and tests them. A model that is too large
// is refused between the two, before any download.
import { InputError, messageOf } from '../errors.js';
import { reasonOf } from '../network/download.js';
import type { Watcher } from '../progress.js';
import type { Store } from '../store/store.js';
import { findCards, NO_CARD } from './cards.js';
import { labelOf, type Findings, type Gpu, type Obstacle } from './gpu.js';
import { cudaFolder, cudaLibraries, MIRROR_VARIABLE } from './libraries.js';
import { probe } from './probe.js';
import { SOFTWARE_VARIABLE, type DeviceName, type DeviceSettings } from './settings.js';

/** The device that will run a model. `gpus` is empty for `cpu` and for a cluster's run. */
export interface Choice extends Findings {
  device: DeviceName;
  /** Who chose. Only an automatic choice falls back to the processor when no GPU works. */
  by: 'machine' | 'flag' | 'run' | 'cluster';
}

export interface ChoiceOptions {
  /** Where the run is kept. A cluster's run takes no GPU here: it waits for workers that have its device. */
  store?: Store;
  /** For work that one process does. Default: it is shared among all usable cards. */
  oneGpu?: boolean;
  /** Whether the settings are a run's record, in which no device means `cpu`. Default: they are flags. */
  isRecorded?: boolean;
}

/** The GPUs that have passed their first test in this process. */
const tested = new Set<string>();

/** Looks at the cards and their free memory, and downloads nothing. Refuses a named device that is not there. */
export async function chooseDevice(
  settings: DeviceSettings,
  { store, oneGpu, isRecorded }: ChoiceOptions = {},
): Promise<Choice> {
  const { device = isRecorded ? 'cpu' : undefined, gpuMemory: memory } = settings;
  const by = isRecorded ? 'run' : device ? 'flag' : 'machine';
  if (store?.location !== undefined) {
    if (memory) throw new InputError('On a cluster, give --gpu-memory to each "skerry worker".');
    return { device: device ?? 'cpu', by: device ? by : 'cluster', gpus: [], obstacles: [] };
  }
  if (device === 'cpu') {
    if (memory) throw new InputError('--gpu-memory is for a GPU, and the device is cpu. Name another with --device.');
    return { device, by, gpus: [], obstacles: [] };
  }
  if (device === 'webgpu') return { device, by, gpus: [{ provider: device, index: 0, memory }], obstacles: [] };
  const { gpus, obstacles } = await findCards();
  const taken = gpus.slice(0, oneGpu ? 1 : undefined).map((gpu) => ({ ...gpu, memory }));
  return restrictGpus({ device: 'cuda', by, gpus: [], obstacles: [] }, { gpus: taken, obstacles });
}

/** Keeps only these GPUs. With none left, the machine's choice becomes `cpu` and any other is refused. */
export function restrictGpus(choice: Choice, found: Findings): Choice {
  const { gpus } = found;
  const obstacles = [...found.obstacles, ...choice.obstacles];
  if (gpus.length > 0) return { ...choice, gpus, obstacles };
  if (choice.by === 'machine') return { ...choice, device: 'cpu', gpus, obstacles };
  const whose = choice.by === 'run' ? ', which the run last used,' : '';
  throw new InputError(
    `--device ${choice.device}${whose} cannot be used, since ${describeObstacles(obstacles)} To go without, use --device cpu.`,
  );
}

/** Fetches what the GPUs need, gives each its first test, and tells the watcher what came of the choice. */
export async function prepareDevice(choice: Choice, { onNote, onDownload }: Watcher = {}): Promise<Choice> {
  const ready = choice.gpus.length > 0 ? restrictGpus(choice, await testGpus(choice, { onDownload })) : choice;
  onNote?.(describeChoice(ready));
  return ready;
}

/** What a run keeps of a choice, so that it goes on with the same device. */
export function recordOf({ device, gpus }: Choice): DeviceSettings {
  return { device, gpuMemory: gpus.at(0)?.memory };
}

async function testGpus({ device, gpus }: Choice, { onDownload }: Watcher): Promise<Findings> {
  let libraries: string[] | undefined;
  try {
    if (device === 'cuda') libraries = await cudaLibraries(onDownload);
  } catch (error) {
    const remedy = `Check the network and the room in ${cudaFolder()}, or set ${MIRROR_VARIABLE}.`;
    return {
      gpus: [],
      obstacles: [{ cause: `CUDA's libraries could not be fetched (${oneLine(reasonOf(error))})`, remedy }],
    };
  }
  const equipped = gpus.map((gpu) => ({ ...gpu, libraries }));
  const failures = await Promise.all(equipped.map(failureOf));
  return {
    gpus: equipped.filter((_, place) => !failures[place]),
    obstacles: failures.flatMap((failure) => failure ?? []),
  };
}

async function failureOf(gpu: Gpu): Promise<Obstacle | undefined> {
  const key = JSON.stringify([gpu.provider, gpu.index, gpu.libraries]);
  if (tested.has(key)) return undefined;
  try {
    if ((await probe('test', gpu)).isSoftware) {
      return {
        cause:
          'it found only a software driver, which imitates a GPU on the processor and is far slower than --device cpu',
        remedy: `Install the GPU's driver. To test on this one anyway, set ${SOFTWARE_VARIABLE}=1.`,
      };
    }
    tested.add(key);
  } catch (error) {
    return {
      cause: `${labelOf(gpu)} failed its first test (${oneLine(messageOf(error))})`,
      remedy:
        gpu.provider === 'cuda'
          ? `Check nvidia-smi, and any CUDA libraries on LD_LIBRARY_PATH. To fetch Skerry's again, delete ${cudaFolder()}.`
          : 'WebGPU needs a GPU with 16-bit floats, and its driver: on Linux, its Vulkan driver and libvulkan.so.1 (check with vulkaninfo).',
    };
  }
}

export function describeChoice({ device, by, gpus, obstacles }: Choice): string {
  const start = `Device: ${device}`;
  if (device === 'cuda' && gpus.length > 0) {
    const others = obstacles.length > 0 ? `. Not every card is used, since ${describeObstacles(obstacles)}` : '';
    return `${start}, ${describeCards(gpus)}${others}`;
  }
  // With no card, there is nothing to remedy.
  if (obstacles.length > 0)
    return `${start}, since ${obstacles[0] === NO_CARD ? NO_CARD.cause : describeObstacles(obstacles)}`;
  if (by === 'cluster') return `${start}, since a cluster's run goes to its workers' cards only with --device cuda`;
  const mayBeSoftware = gpus.length > 0 && process.env[SOFTWARE_VARIABLE] === '1';
  const caveat = mayBeSoftware ? `. Under ${SOFTWARE_VARIABLE}, it may be a software driver.` : '';
  return `${start}, ${by === 'run' ? 'which the run last used' : 'as --device says'}${caveat}`;
}

function describeCards(gpus: Gpu[]): string {
  const gigabytes = (bytes: number): number => Number((bytes / 1e9).toFixed(bytes < 1e10 ? 1 : 0));
  const kinds = [...new Set(gpus.map(({ name }) => name))].map((name) => {
    const free = gpus.filter((gpu) => gpu.name === name).map((gpu) => gigabytes(gpu.free!));
    const [least, most] = [Math.min(...free), Math.max(...free)];
    const amount = `${least === most ? least : `${least} to ${most}`} GB free`;
    return free.length > 1 ? `${free.length} × ${name} (${amount} each)` : `${name} (${amount})`;
  });
  return kinds.join(' and ');
}

function describeObstacles(obstacles: Obstacle[]): string {
  const remedies = new Set(obstacles.map(({ remedy }) => remedy));
  return `${obstacles.map(({ cause }) => cause).join(', and ')}. ${[...remedies].join(' ')}`;
}

/** A message as one line, to stand in brackets. */
function oneLine(message: string): string {
  return message.trim().replace(/\s+/g, ' ').replace(/\.$/, '');
}
