// What a sandbox's processes use between them, read from its own /proc. It needs no cgroup, and it counts memory that is
// in use, not address space, of which Node and the JVM reserve many gigabytes.
import { closeSync, openSync, readFileSync, statfsSync } from 'node:fs';
import type { Limit } from './outcome.js';
import { namesIn } from './paths.js';
import { MEGABYTE, type Limits } from './settings.js';
import { WORKING_FOLDER } from './working-folder.js';

/** All that can be written to. They live in memory, so they vanish with the sandbox however it ends. */
export const SCRATCH_FOLDERS = [WORKING_FOLDER, '/tmp', '/dev/shm'];

/** About what the kernel keeps for a file, even an empty one. */
const BYTES_PER_FILE = 1024;
/** A child touches fewer pages than this between vfork and exec. */
const VFORK_PAGE_FAULTS = 16;
const SHARED_MAPPING = /^(\w+)-(\w+) ...s (\w+) \S+ (\d+) +(?:\/dev\/zero|\/anon_hugepage|\[anon_shmem:)/gm;
const IN_CELL = /^NSpid:\t\d+\t/m;

interface Process {
  folder: string;
  status: string;
}

export class Meter {
  /** Held open, so that no path is followed again once the command runs. */
  private readonly handles: number[];
  private readonly givenBytes: number;

  /** `root` is the sandbox's root as we see it, with the working folder already filled. */
  constructor(root: string) {
    this.handles = ['/proc', ...SCRATCH_FOLDERS].map((folder) => openSync(root + folder, 'r'));
    this.givenBytes = this.fileBytes();
  }

  exceeded({ maxProcesses, maxScratch, maxMemory }: Limits): Limit | undefined {
    const processes = this.processes();
    if (sum(processes, ({ status }) => field(status, 'Threads')) > maxProcesses) return 'processes';
    const scratch = this.fileBytes() - this.givenBytes;
    if (scratch > maxScratch * MEGABYTE) return 'scratch';
    const room = maxMemory * MEGABYTE - scratch - sharedBytes(processes);
    // The resident size is quick to read, but counts a shared page once for each fork. So only a low one is trusted.
    if (sum(processes, residentBytes) <= room) return undefined;
    const isOver = (): boolean => distinctBytes(withOwnMemory(this.processes())) > room;
    // A fork that ends during the count has its pages counted twice, so a second count must agree.
    return isOver() && isOver() ? 'memory' : undefined;
  }

  close(): void {
    for (const handle of this.handles) closeSync(handle);
  }

  private fileBytes(): number {
    return sum(this.handles.slice(1), (handle) => {
      const { blocks, bfree, bsize, files, ffree } = statfsSync(`/proc/self/fd/${handle}`);
      return (blocks - bfree) * bsize + (files - ffree) * BYTES_PER_FILE;
    });
  }

  /** All but the first, which is ours, and those in a warm sandbox's cells, which have meters of their own. */
  private processes(): Process[] {
    const proc = `/proc/self/fd/${this.handles[0]}`;
    const pids = namesIn(proc).filter((name) => /^\d+$/.test(name) && name !== '1');
    const own = pids.map((pid) => processAt(`${proc}/${pid}`)).filter(({ status }) => !IN_CELL.test(status));
    return own.map((main) => {
      if (field(main.status, 'VmSize') > 0 || field(main.status, 'Threads') < 2) return main;
      // Once the main thread has ended, only the others show the memory.
      return processAt(`${main.folder}/task/${namesIn(`${main.folder}/task`).at(-1)}`);
    });
  }
}

const processAt = (folder: string): Process => ({ folder, status: read(`${folder}/status`) });

function residentBytes({ status }: Process): number {
  return 1024 * sum(['RssAnon', 'VmSwap', 'VmPTE'], (name) => field(status, name));
}

/**
 * The greater of two counts, neither of which has a page twice. Proportional shares add up only if all who share a page
 * are counted, and a warm parent and its other forks are not. So the other count takes one process whole.
 */
function distinctBytes(processes: Process[]): number {
  const sizes = processes.map(sizesOf);
  const mostShared = Math.max(0, ...sizes.map(({ whole, own }) => whole - own));
  return Math.max(
    sum(sizes, ({ share }) => share),
    sum(sizes, ({ own }) => own) + mostShared,
  );
}

/** In bytes: all that a process holds, its proportional share of that, and what no other process holds. */
function sizesOf({ folder, status }: Process): { whole: number; share: number; own: number } {
  const rollup = read(`${folder}/smaps_rollup`);
  if (!rollup.includes('Pss_Anon:')) return { whole: 0, share: residentBytes(processAt(folder)), own: 0 };
  const bytes = (name: string): number =>
    1024 * (field(rollup, name) + field(rollup, 'SwapPss') + field(status, 'VmPTE'));
  return {
    whole: bytes('Anonymous'),
    share: bytes('Pss_Anon'),
    own: Math.min(bytes('Pss_Anon'), bytes('Private_Dirty')),
  };
}

/** Leaves out children between vfork and exec. They borrow their parent's memory, which would be counted twice. */
function withOwnMemory(processes: Process[]): Process[] {
  const figures = (status: string): string =>
    ['VmSize', 'RssAnon', 'RssFile'].map((name) => field(status, name)).join();
  const byPid = new Map(processes.map(({ status }) => [field(status, 'Tgid'), figures(status)]));
  const faults = (folder: string): number => Number(read(`${folder}/stat`).split(') ').at(-1)!.split(' ')[7]);
  return processes.filter(
    ({ folder, status }) => byPid.get(field(status, 'PPid')) !== figures(status) || faults(folder) > VFORK_PAGE_FAULTS,
  );
}

/** Anonymous shared memory, at its full size: pages that a child filled before it ended show in no process. */
function sharedBytes(processes: Process[]): number {
  const sizes = new Map<string, number>();
  for (const { folder } of processes) {
    for (const [, start, end, offset, inode] of read(`${folder}/maps`).matchAll(SHARED_MAPPING)) {
      const size = parseInt(end, 16) - parseInt(start, 16) + parseInt(offset, 16);
      sizes.set(inode, Math.max(size, sizes.get(inode) ?? 0));
    }
  }
  return sum([...sizes.values()], (size) => size);
}

/** Empty for a process that has just ended. */
function read(path: string): string {
  try {
    return readFileSync(path, 'latin1');
  } catch {
    return '';
  }
}

function field(text: string, name: string): number {
  const start = text.indexOf(`\n${name}:`);
  return start < 0 ? 0 : parseInt(text.slice(start + name.length + 2));
}

function sum<T>(items: T[], amount: (item: T) => number): number {
  return items.reduce((total, item) => total + amount(item), 0);
}
