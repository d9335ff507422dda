// A seccomp filter for what namespaces leave open: the user's keyrings, sockets to a hypervisor, memory that no process
// is charged for, a hold on the evaluator's process, and new namespaces with their own mounts.

/** The numbers of a call on x86-64 and on ARM64. */
type Call = [x64: number, arm64: number];

const SOCKET: Call = [41, 198];
const CLONE: Call = [56, 220];
const UNSHARE: Call = [272, 97];

/** These are answered as by a kernel that lacks them, so that libraries take their other way. */
const ABSENT: Record<string, Call> = {
  add_key: [248, 217],
  request_key: [249, 218],
  keyctl: [250, 219],
  shmget: [29, 194],
  semget: [64, 190],
  msgget: [68, 186],
  memfd_create: [319, 279],
  memfd_secret: [447, 447],
  ptrace: [101, 117],
  process_vm_readv: [310, 270],
  process_vm_writev: [311, 271],
  pidfd_getfd: [438, 438],
  bpf: [321, 280],
  perf_event_open: [298, 241],
  userfaultfd: [323, 282],
  // A filter cannot read what these two are asked to do.
  io_uring_setup: [425, 425],
  clone3: [435, 435],
};

const MOUNTING: Record<string, Call> = {
  mount: [165, 40],
  umount2: [166, 39],
  pivot_root: [155, 41],
  open_tree: [428, 428],
  move_mount: [429, 429],
  fsopen: [430, 430],
  fspick: [433, 433],
  mount_setattr: [442, 442],
  open_tree_attr: [467, 467],
};

/** What is left open. Only our own code in a warm sandbox is spared any: its keeper all, and a cell's first process one. */
export type Spared = 'nothing' | 'user namespaces' | 'namespaces and mounts';

export const ARCHITECTURES = ['x64', 'arm64'];
const AUDIT_ARCH: Call = [0xc000003e, 0xc00000b7];
const FIRST_X32_CALL = 0x40000000;
const CLONE_NEWUSER = 0x10000000;
/** Those of mounts, cgroups, host names, IPC, processes and networks. */
const OTHER_NAMESPACES = 0x6e020000;
/** Unix, IPv4, IPv6 and netlink, all of which stay within a network namespace. */
const SOCKET_FAMILIES = [1, 2, 10, 16];

const [EPERM, ENOSYS, EAFNOSUPPORT] = [1, 38, 97];
const FIELD = { call: 0, architecture: 4, firstArgument: 16 };
const TEST = { equals: 0x15, atLeast: 0x35, hasBits: 0x45 };

type Instruction = [code: number, skipIfTrue: number, skipIfFalse: number, value: number];

const load = (field: number): Instruction => [0x20, 0, 0, field];
const fail = (errno: number): Instruction => [0x06, 0, 0, 0x50000 + errno];
const allow: Instruction = [0x06, 0, 0, 0x7fff0000];
const when = (test: number, value: number, ...then: Instruction[]): Instruction[] => [
  [test, 0, then.length, value],
  ...then,
];

/** A classic BPF program, as bubblewrap's --seccomp reads it. */
export function systemCallFilter(spared: Spared = 'nothing'): Buffer {
  const column = ARCHITECTURES.indexOf(process.arch);
  const on = (call: Call, ...then: Instruction[]): Instruction[] => when(TEST.equals, call[column], ...then);
  const namespaces = OTHER_NAMESPACES | (spared === 'nothing' ? CLONE_NEWUSER : 0);
  const noNamespace = [load(FIELD.firstArgument), ...when(TEST.hasBits, namespaces, fail(EPERM)), allow];
  const enclosing = [
    ...[CLONE, UNSHARE].flatMap((call) => on(call, ...noNamespace)),
    ...Object.values(MOUNTING).flatMap((call) => on(call, fail(EPERM))),
  ];
  const families = SOCKET_FAMILIES.flatMap((family) => when(TEST.equals, family, allow));
  const native = [
    load(FIELD.call),
    ...when(TEST.atLeast, FIRST_X32_CALL, fail(ENOSYS)),
    ...Object.values(ABSENT).flatMap((call) => on(call, fail(ENOSYS))),
    ...(spared === 'namespaces and mounts' ? [] : enclosing),
    ...on(SOCKET, load(FIELD.firstArgument), ...families, fail(EAFNOSUPPORT)),
    allow,
  ];
  const program = [load(FIELD.architecture), ...on(AUDIT_ARCH, ...native), fail(ENOSYS)];

  const bytes = Buffer.alloc(8 * program.length);
  program.forEach(([code, skipIfTrue, skipIfFalse, value], index) => {
    bytes.writeUInt16LE(code, 8 * index);
    bytes.set([skipIfTrue, skipIfFalse], 8 * index + 2);
    bytes.writeUInt32LE(value, 8 * index + 4);
  });
  return bytes;
}
