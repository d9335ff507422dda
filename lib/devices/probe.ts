import { Service } from '../process/service.js';
import type { ProbeProcess } from './probe-process.js';

/** A wedged driver never answers. A sound one may take a minute to wake a machine full of cards. */
const PATIENCE_SECONDS = 180;

/** Each question gets a process of its own: one that has touched a GPU holds some of its memory until it ends. */
export async function probe<Name extends keyof ProbeProcess>(
  question: Name,
  ...args: Parameters<ProbeProcess[Name]>
): Promise<Awaited<ReturnType<ProbeProcess[Name]>>> {
  const service = new Service<ProbeProcess>('lib/devices/probe-process.js');
  let timer: NodeJS.Timeout | undefined;
  const silence = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`No answer came in ${PATIENCE_SECONDS} s.`)), 1000 * PATIENCE_SECONDS);
  });
  try {
    return await Promise.race([service.call(question, ...args), silence]);
  } finally {
    clearTimeout(timer);
    await service.close();
  }
}
