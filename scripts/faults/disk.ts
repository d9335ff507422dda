// A small disk in memory that can really be filled. It is mounted only in a mount namespace of the suite's own.
import { appendFileSync, readlinkSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { hasCode } from '../../lib/errors.js';
import { runProgram } from '../../lib/process/child.js';
import { rerunInNamespaces } from '../support/namespace.js';
import { succeeds } from '../support/waiting.js';

const AS_ROOT = ['--mount'];
/** Open to any user, but the sandbox for programs cannot start in it. */
const POSING_AS_ROOT = ['--user', '--map-root-user', '--mount'];
const OUTER = 'SKERRY_FAULTS_OUTER_NAMESPACE';
const namespace = (): string => readlinkSync('/proc/self/ns/mnt');

export function canMount(): boolean {
  return process.env[OUTER] !== undefined && process.env[OUTER] !== namespace();
}

/** Runs this script again in a private namespace and ends with it. Returns if it is in one, or the system allows none. */
export async function enterNamespace(needsSandbox: boolean): Promise<void> {
  if (process.env[OUTER] !== undefined) return;
  for (const flags of needsSandbox ? [AS_ROOT] : [AS_ROOT, POSING_AS_ROOT]) {
    if (!(await succeeds(runProgram('unshare', [...flags, 'true'])))) continue;
    process.exit(await rerunInNamespaces(flags, { ...process.env, [OUTER]: namespace() }));
  }
}

export class Disk {
  private readonly ballast: string;

  private constructor(private readonly folder: string) {
    this.ballast = join(folder, 'ballast');
  }

  static async mount(folder: string): Promise<Disk> {
    if (!canMount()) throw new Error('A disk is mounted only in a private namespace.');
    await runProgram('mount', ['-t', 'tmpfs', '-o', 'size=64m', 'skerry-faults', folder]);
    return new Disk(folder);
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

  async unmount(): Promise<void> {
    await runProgram('umount', ['--lazy', this.folder]);
  }
}
