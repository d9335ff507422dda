// The one place where native libraries are loaded, since koffi can be configured only before the first.
import koffi from 'koffi';

export type NativeLibrary = ReturnType<typeof koffi.load>;

/** koffi's default for calls on other threads, 128 KB, is too small for a shader compiler. */
const STACK_BYTES = 8 << 20;

export function loadLibrary(path: string): NativeLibrary {
  const config = koffi.config();
  if (config.async_stack_size !== STACK_BYTES) {
    koffi.config({ ...config, async_stack_size: STACK_BYTES, sync_stack_size: STACK_BYTES });
  }
  return koffi.load(path);
}
