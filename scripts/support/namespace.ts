import { Child } from '../../lib/process/child.js';

/** Runs this script again in the Linux namespaces that the flags of unshare name, and gives its status. */
export async function rerunInNamespaces(flags: string[], env: NodeJS.ProcessEnv): Promise<number> {
  const inner = new Child('unshare', [...flags, ...process.argv], { env, stdio: 'inherit' });
  // While it waits for a fork, unshare ignores SIGTERM. With --kill-child, its death ends the whole namespace.
  const ending = flags.includes('--kill-child') ? 'SIGKILL' : 'SIGTERM';
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => inner.kill(ending));
  const { code, error } = await inner.exited;
  if (error) throw error;
  return code ?? 1;
}
