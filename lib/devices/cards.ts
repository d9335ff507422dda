// Which of this machine's NVIDIA cards the pinned CUDA provider can use. Nothing is downloaded.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../errors.js';
import type { Card, DriverReport } from './driver.js';
import { labelOf, type Findings, type Obstacle } from './gpu.js';
import { probe } from './probe.js';
import { CAPABILITIES, MIN_DRIVER } from './wheels.js';

export const NO_CARD: Obstacle = { cause: 'no NVIDIA card was found', remedy: 'See whether nvidia-smi lists one.' };
/** With less, cuBLAS and the provider's kernels leave no room for the smallest model. */
const MIN_FREE_BYTES = 1e9;
/** One command looks several times as it starts, and the driver takes up to a second for each card. */
const FRESH_MILLISECONDS = 30_000;
const TRY_WEBGPU = 'Try --device webgpu.';
const CHECK_DRIVER = 'Check nvidia-smi. After an update of the driver, restart the machine.';

let recent: Promise<Findings> | undefined;

/** With no usable card, there is at least one obstacle. */
export function findCards(): Promise<Findings> {
  return (recent ??= inspectCards().finally(() => setTimeout(() => (recent = undefined), FRESH_MILLISECONDS).unref()));
}

async function inspectCards(): Promise<Findings> {
  // Imported late, so that a command which runs no model loads no native code.
  const { canLoad, DRIVER_LIBRARY } = await import('./driver.js');
  const isSupported = process.platform === 'linux' && process.arch === 'x64';
  if (!canLoad(DRIVER_LIBRARY)) {
    if (!isSupported || !hasCardOnBus()) return noGpus(NO_CARD);
    return noGpus({
      cause: `this machine has an NVIDIA card, but its driver's ${DRIVER_LIBRARY} cannot be loaded`,
      remedy: `Install NVIDIA's driver ${MIN_DRIVER.release} or later. Start a container with --gpus all.`,
    });
  }
  if (!isSupported) {
    return noGpus({
      cause: `Skerry has CUDA only for Linux on x64, and this is ${process.platform} on ${process.arch}`,
      remedy: process.platform === 'win32' ? `Run it under WSL 2. ${TRY_WEBGPU}` : 'Take a machine with Linux on x64.',
    });
  }
  return probe('cards').then(usableCards, (error) =>
    noGpus({
      cause: "NVIDIA's driver failed when asked for its cards",
      remedy: `${messageOf(error)} ${CHECK_DRIVER}`,
    }),
  );
}

function usableCards({ cuda, cards, error }: DriverReport): Findings {
  // The toolkit's stub of the driver stands on machines that only compile.
  if (error && !['CUDA_ERROR_NO_DEVICE', 'CUDA_ERROR_STUB_LIBRARY'].includes(error)) {
    return noGpus({ cause: `NVIDIA's driver does not start (${error})`, remedy: CHECK_DRIVER });
  }
  if (cards.length === 0) {
    const visible = process.env.CUDA_VISIBLE_DEVICES;
    if (visible === undefined) return noGpus(NO_CARD);
    return noGpus({
      cause: `CUDA_VISIBLE_DEVICES=${visible} shows no NVIDIA card`,
      remedy: 'Unset it, or name a card that nvidia-smi lists.',
    });
  }
  // A newer driver is no remedy for a card that has no kernels.
  if (cuda < MIN_DRIVER.cuda && cards.some(hasKernels)) {
    return noGpus({
      cause: `NVIDIA's driver runs CUDA up to ${cuda.toFixed(1)}, and ${MIN_DRIVER.cuda.toFixed(1)} is needed`,
      remedy: `Update the driver to ${MIN_DRIVER.release} or later.`,
    });
  }
  return {
    gpus: cards
      .filter((card) => !obstacleOf(card))
      .map(({ index, name, free }) => ({ provider: 'cuda', index, name, free })),
    obstacles: cards.flatMap((card) => obstacleOf(card) ?? []),
  };
}

function obstacleOf(card: Card): Obstacle | undefined {
  const label = labelOf(card);
  if (!hasKernels(card)) {
    const known = CAPABILITIES.map((capability) => capability.toFixed(1)).join(', ');
    return {
      cause: `${label} has compute capability ${card.capability.toFixed(1)}, and the CUDA provider has kernels for ${known}`,
      remedy: TRY_WEBGPU,
    };
  }
  const remedy = 'See with nvidia-smi what is using it.';
  if (card.free === undefined) return { cause: `${label} lets no process in (${card.error})`, remedy };
  if (card.free < MIN_FREE_BYTES) return { cause: `${label} has only ${Math.floor(card.free / 1e6)} MB free`, remedy };
}

function hasKernels({ capability }: Card): boolean {
  return CAPABILITIES.includes(capability);
}

function noGpus(obstacle: Obstacle): Findings {
  return { gpus: [], obstacles: [obstacle] };
}

/** Linux lists a card even when no driver has taken it. */
export function hasCardOnBus(bus: string = '/sys/bus/pci/devices'): boolean {
  const [nvidia, display] = ['0x10de', '0x03'];
  const has = (slot: string, fact: string, start: string): boolean =>
    readFileSync(join(bus, slot, fact), 'utf8').startsWith(start);
  try {
    return readdirSync(bus).some((slot) => has(slot, 'vendor', nvidia) && has(slot, 'class', display));
  } catch {
    return false;
  }
}
