// A small disk in memory that can really be filled. It is mounted only in a mount namespace of the suite's own.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readlinkSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { hasCode } from '../../lib/errors.js';

/** The first is for root. In the second we only pose as root, and the sandbox for programs cannot start. */
const WAYS = [['--mount'], ['--user', '--map-root-user', '--mount']];
const OUTER = 'SKERRY_FAULTS_OUTER_NAMESPACE';
const namespace = (): string => readlinkSync('/proc/self/ns/mnt');

export function canMount(): boolean {
  return process.env[OUTER] !== undefined && process.env[OUTER] !== namespace();
}

/** Runs this script again in a private namespace and ends with it. Returns if it is in one, or the system allows none. */
export async function enterNamespace(needsSandbox: boolean): Promise<void> {
  if (process.env[OUTER] !== undefined) return;
  const way = WAYS.slice(0, needsSandbox ? 1 : 2).find(
    (flags) => spawnSync('unshare', [...flags, 'true']).status === 0,
  );
  if (!way) return;
  const env = { ...process.env, [OUTER]: namespace() };
  const inner = spawn('unshare', [...way, ...process.argv], { env, stdio: 'inherit' });
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => inner.kill());
  const [status] = await once(inner, 'exit');
  process.exit(status ?? 1);
}

export class Disk {
  private readonly ballast: string;

  constructor(private readonly folder: string) {
    if (!canMount()) throw new Error('A disk is mounted only in a private namespace.');
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=64m', 'skerry-faults', folder]);
    this.ballast = join(folder, 'ballast');
  }

  fill(): void {
    try {
      for (;;) appendFileSync(this.ballast, Buffer.alloc(1 << 22));
    } catch (error) {
      if (!hasCode(error, 'ENOSPC')) throw error;
    }
  }

  free(): void {
    rmSync(this.ballast, { force: true });
  }

  unmount(): void {
    execFileSync('umount', ['--lazy', this.folder]);
  }
}
