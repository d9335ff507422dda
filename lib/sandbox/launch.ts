// The command line that makes one sandbox.
import { readFileSync } from 'node:fs';
import { release } from 'node:os';
import { dirname, join } from 'node:path';
import type { Bubblewrap } from './bubblewrap.js';
import { isRoot, NOBODY } from './identity.js';
import { SCRATCH_FOLDERS } from './meter.js';
import { parentsOf } from './paths.js';
import { MEGABYTE, type Limits } from './settings.js';
import { systemCallFilter } from './system-calls.js';
import { bytesCopied, mountArguments, WORKING_FOLDER, type Built, type Layout } from './working-folder.js';

export interface Order {
  bubblewrap: Bubblewrap;
  command: string[];
  task?: string;
  files: Record<string, string>;
  notExecutable?: string[];
  built?: Built;
  keep?: string;
  env: Record<string, string>;
  /** Bubblewrap's arguments for what is seen of this machine. */
  view: string[];
  /** Files that the sandbox has in place of the machine's, by path. */
  standIns: Record<string, string>;
  network: boolean;
  limits: Limits;
}

/** The descriptors that bubblewrap is started with. Those from `inputs` on are each read to their end. */
export const FD = { control: 3, info: 4, usersMapped: 5, keeper: 6, inputs: 7 };

/**
 * Node's pipes are sockets, which cannot be opened by name. For standard output that is welcome, since a candidate cannot
 * reach its evaluator's through /proc. But scripts do write to /dev/stderr, so that is a real pipe.
 */
export const STDERR_PIPE = '/dev/shm/stderr';

/**
 * The sandbox's first process, whose death kills all the others. It starts the command only on our word, by which time
 * it is sure to die with us. Then it gives the status and stays, so that what the command left can be measured.
 */
const INIT = `
mkfifo -m 666 ${STDERR_PIPE} && exec 2<>${STDERR_PIPE} ${FD.usersMapped}>&- || exit
echo >&${FD.control}
read go <&${FD.control} || exit
(exec "$@" ${FD.control}>&-)
echo $? >&${FD.control}
read end <&${FD.control}`;

/** With `cells`, the command must be our keeper, which is left the rights to make so many at once. */
export function launchOf(order: Order, layout: Layout, cells?: number): { args: string[]; inputs: Buffer[] } {
  const { bubblewrap, limits } = order;
  const inputs: Buffer[] = [];
  const input = (bytes: Buffer): string => String(FD.inputs + inputs.push(bytes) - 1);
  const scratchBytes = scratchLimit(limits, layout);
  const size = bubblewrap.hasSizes ? ['--size', String(scratchBytes)] : [];

  // Bubblewrap covers parts of root's /proc, and the kernel gives a cell its own only beside one that is whole.
  const needsWholeProc = cells !== undefined && isRoot();
  const filter = systemCallFilter(cells ? 'namespaces and mounts' : 'nothing');
  const standInFolders = new Set(Object.keys(order.standIns).flatMap(parentsOf));

  const options = [
    ...['--unshare-all', '--unshare-user', '--hostname', 'sandbox', '--new-session', '--as-pid-1', '--cap-drop', 'ALL'],
    ...(order.network ? ['--share-net'] : []),
    ...(isRoot()
      ? ['--userns-block-fd', `${FD.usersMapped}`, '--cap-add', 'CAP_SETUID', '--cap-add', 'CAP_SETGID']
      : []),
    ...(needsWholeProc ? ['--cap-add', 'CAP_SYS_ADMIN'] : []),
    ...['--die-with-parent', '--info-fd', `${FD.info}`, '--seccomp', input(filter)],
    ...['--proc', '/proc', '--dev', '/dev'],
    ...SCRATCH_FOLDERS.flatMap((folder) => ['--perms', '1777', ...size, '--tmpfs', folder]),
    ...[...standInFolders].flatMap((folder) => ['--perms', '0755', '--dir', folder]),
    ...Object.entries(order.standIns).flatMap(([path, text]) => [
      '--perms',
      '0644',
      '--file',
      input(Buffer.from(text)),
      path,
    ]),
    ...order.view,
    ...mountArguments(layout),
    // A writable /proc would let a candidate write into the memory of its evaluator. A keeper sees to its own.
    ...[...(cells ? [] : ['/proc']), '/dev', '/'].flatMap((folder) => ['--remount-ro', folder]),
    ...['--chdir', WORKING_FOLDER],
    ...Object.entries(order.env).flatMap(([name, value]) => ['--setenv', name, value]),
  ];
  const asNobody = [bubblewrap.setpriv, `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups', '--inh-caps=-all'];
  const withWholeProc = [join(dirname(bubblewrap.setpriv), 'unshare'), '--mount', '--mount-proc'];
  const processes = processLimit(limits, 1 + (cells ?? 0));
  const limited = [
    bubblewrap.prlimit,
    '--core=0',
    `--fsize=${scratchBytes}`,
    ...(processes ? [`--nproc=${processes}`] : []),
    '--',
  ];
  const command = [
    ...(needsWholeProc ? withWholeProc : []),
    ...(isRoot() ? asNobody : []),
    ...limited,
    ...order.command,
  ];
  // The options hold granted variables, and a command line is there for every user to read.
  const hidden = input(Buffer.from(options.map((option) => `${option}\0`).join('')));
  return { args: ['--args', hidden, '/bin/sh', '-c', INIT, 'sandbox', ...command], inputs };
}

/** The kernel's limit is a little above ours, so that the meter sees ours passed and can name it. */
export function scratchLimit({ maxScratch }: Limits, layout: Layout): number {
  return (maxScratch + 1) * MEGABYTE + bytesCopied(layout);
}

/** The kernel allows this many more than our limit, so that the meter sees ours passed and can name it. */
const SPARE_PROCESSES = 16;

/** Before Linux 5.14 the kernel counts all of a user's processes, in the sandbox or not, so only the meter can judge. */
export function processLimit({ maxProcesses }: Limits, evaluations = 1): number | undefined {
  const [major, minor] = release().split('.').map(Number);
  if (major < 5 || (major === 5 && minor < 14)) return undefined;
  const ours = /^Max processes +\S+ +(\d+)/m.exec(readFileSync('/proc/self/limits', 'utf8'))?.[1];
  return Math.min(evaluations * (maxProcesses + SPARE_PROCESSES), Number(ours ?? Infinity));
}
