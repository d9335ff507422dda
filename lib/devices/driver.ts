// What NVIDIA's driver says of its cards. It shows only those that CUDA_VISIBLE_DEVICES allows.
import { loadLibrary } from '../native.js';

export interface Card {
  index: number;
  name: string;
  /** The compute capability, such as 8.6. */
  capability: number;
  /** In bytes, with one process's own overhead already taken off. */
  free?: number;
  /** The driver's name for the error, where the card lets no process in. */
  error?: string;
}

export interface DriverReport {
  /** The newest CUDA that the driver runs, such as 13.0. */
  cuda: number;
  cards: Card[];
  /** The driver's name for the error, where it does not start. */
  error?: string;
}

export const DRIVER_LIBRARY = process.platform === 'win32' ? 'nvcuda.dll' : 'libcuda.so.1';
/** In the enum CUdevice_attribute. */
const [CAPABILITY_MAJOR, CAPABILITY_MINOR] = [75, 76];

/** Whether the system's loader finds a library and all that it links. */
export function canLoad(library: string): boolean {
  try {
    loadLibrary(library).unload();
    return true;
  } catch {
    return false;
  }
}

export function askDriver(): DriverReport {
  const driver = bindDriver();
  const version = driver.version();
  const cuda = Math.floor(version / 1000) + (version % 1000) / 100;
  try {
    driver.start(0);
    return { cuda, cards: Array.from({ length: driver.count() }, (_, index) => cardAt(driver, index)) };
  } catch (error) {
    return { cuda, cards: [], error: (error as Error).message };
  }
}

function cardAt(driver: Driver, index: number): Card {
  const device = driver.device(index);
  const text = Buffer.alloc(256);
  driver.name(text, text.length, device);
  const [major, minor] = [CAPABILITY_MAJOR, CAPABILITY_MINOR].map((attribute) => driver.attribute(attribute, device));
  const card = { index, name: text.toString('utf8', 0, text.indexOf(0)), capability: Number(`${major}.${minor}`) };
  try {
    driver.enter(driver.retain(device));
    const [free, total] = [[0], [0]];
    driver.memory(free, total);
    driver.release(device);
    return { ...card, free: Number(free[0]) };
  } catch (error) {
    return { ...card, error: (error as Error).message };
  }
}

type Call = (...args: unknown[]) => void;
type Query = (...args: unknown[]) => number;
type Driver = Record<'start' | 'name' | 'enter' | 'memory' | 'release', Call> &
  Record<'version' | 'count' | 'device' | 'attribute' | 'retain', Query>;

/** Only functions that drivers have had for many years, so that an old one can still be named as old. */
function bindDriver(): Driver {
  const library = loadLibrary(DRIVER_LIBRARY);
  const errorName = library.func('int cuGetErrorName(int, _Out_ const char **)');
  const call = (signature: string): Call => {
    const native = library.func(`int ${signature}`);
    return (...args) => {
      const code = native(...args);
      if (code === 0) return;
      const name = [null];
      errorName(code, name);
      throw new Error(name[0] ?? `error ${code}`);
    };
  };
  /** For a function whose first parameter takes its result. */
  const query = (signature: string): Query => {
    const native = call(signature);
    return (...args) => {
      const result = [0];
      native(result, ...args);
      return result[0];
    };
  };
  return {
    version: query('cuDriverGetVersion(_Out_ int *)'),
    start: call('cuInit(unsigned int)'),
    count: query('cuDeviceGetCount(_Out_ int *)'),
    device: query('cuDeviceGet(_Out_ int *, int)'),
    name: call('cuDeviceGetName(void *, int, int)'),
    attribute: query('cuDeviceGetAttribute(_Out_ int *, int, int)'),
    retain: query('cuDevicePrimaryCtxRetain(_Out_ uintptr_t *, int)'),
    enter: call('cuCtxSetCurrent(uintptr_t)'),
    memory: call('cuMemGetInfo_v2(_Out_ size_t *, _Out_ size_t *)'),
    release: call('cuDevicePrimaryCtxRelease(int)'),
  };
}
