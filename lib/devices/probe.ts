import { Service } from '../process/service.js';
import { within } from '../promises.js';
import type { ProbeProcess } from './probe-process.js';

/** A wedged driver never answers. A sound one may take a minute to wake a machine full of cards. */
const PATIENCE_SECONDS = 180;

/** Each question gets a process of its own: one that has touched a GPU holds some of its memory until it ends. */
export async function probe<Name extends keyof ProbeProcess>(
  question: Name,
  ...args: Parameters<ProbeProcess[Name]>
): Promise<Awaited<ReturnType<ProbeProcess[Name]>>> {
  const service = new Service<ProbeProcess>('lib/devices/probe-process.js');
  try {
    const answer = await within<unknown>(1000 * PATIENCE_SECONDS, service.call(question, ...args));
    if (answer === undefined) throw new Error(`No answer came in ${PATIENCE_SECONDS} s.`);
    return answer as Awaited<ReturnType<ProbeProcess[Name]>>;
  } finally {
    await service.close();
  }
}
