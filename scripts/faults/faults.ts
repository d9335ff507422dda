// What can go wrong. Each fault mends whatever a user would mend before it returns.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../lib/random.js';
import type { FAILURES } from './chat.js';
import type { Lines } from './cluster.js';
import type { Command } from '../support/command.js';
import { canMount } from './disk.js';
import { signalAll, type ProcessInfo } from '../support/processes.js';
import { now } from './ledger.js';
import type { Cut, Proxy } from './proxy.js';
import type { Place, Rig } from './rig.js';
import type { Subject } from './subjects.js';

export interface Fault {
  name: string;
  suits(place: Place, subject: Subject): boolean;
  /** Whether the command may stop, to be resumed. It must ride out any other fault. */
  mayStop?: boolean;
  /** Whether it ends a process that does units, so that the time until work restarts has a target. */
  killsWork?: boolean;
  /** Returns false if there was nothing to hit, and the fault then does not count. */
  strike(rig: Rig, random: Random): Promise<boolean>;
}

const local = (place: Place): boolean => place === 'local';
const cluster = (place: Place): boolean => place !== 'local';
const chats = (_: Place, subject: Subject): boolean => subject.chats;

/** Kills the process alone, or with its children as when a machine or a terminal goes. */
async function kill({ family }: Rig, { child, ended }: Command, random: Random): Promise<boolean> {
  const withChildren = random.next() < 0.5;
  const isHit = ({ pid, session }: ProcessInfo): boolean => (withChildren ? session : pid) === child.pid;
  const hasHit = signalAll(family.living().filter(isHit)) > 0;
  await ended;
  return hasHit;
}

function killOne(pattern: RegExp, signal?: NodeJS.Signals): Fault['strike'] {
  return async (rig, random) => {
    let members: ProcessInfo[] = [];
    await waitFor(rig, () => (members = rig.family.running(pattern)).length > 0, 30);
    return members.length > 0 && signalAll([random.pick(members)], signal) > 0;
  };
}

/** A silence may outlast the 10 s after which a worker is given up for dead, while that worker goes on working. */
function cut(linesOf: (rig: Rig, random: Random) => Proxy[], how: Cut): Fault['strike'] {
  return async (rig, random) => {
    const lines = linesOf(rig, random);
    const stopped = (): number => lines.reduce((sum, line) => sum + line.stopped, 0);
    const before = stopped();
    for (const line of lines) line.cut(how);
    await waitFor(rig, () => stopped() > before, 20);
    await sleep(2000 + random.int(how === 'silent' ? 13_000 : 5000));
    for (const line of lines) line.mend();
    return stopped() > before;
  };
}

/** Of one worker, or of every machine. */
function linesTo(server: keyof Lines): (rig: Rig, random: Random) => Proxy[] {
  return ({ cluster }, random) =>
    (random.next() < 0.5 ? cluster!.lines : [cluster!.lines[random.int(2)]]).map((lines) => lines[server]!);
}

function failChat(how: keyof typeof FAILURES): Fault['strike'] {
  return async (rig, random) => {
    const calls = how === 'down' ? Infinity : 1 + random.int(5);
    const failing = (rig.chat.failing = { how, calls });
    await waitFor(rig, () => failing.calls <= 0, 60);
    rig.chat.failing = undefined;
    return how === 'down' ? !rig.isComplete : failing.calls < calls;
  };
}

/** At most so many seconds, and no longer than the command lasts. */
async function waitFor(rig: Rig, condition: () => boolean, seconds: number): Promise<void> {
  for (const deadline = now() + seconds; !condition() && !rig.command.hasEnded && now() < deadline;) await sleep(200);
}

export const FAULTS: Fault[] = [
  {
    name: 'kill the command with its worker',
    suits: local,
    killsWork: true,
    strike: (rig, random) => kill(rig, rig.command, random),
  },
  { name: "kill a cluster's command", suits: cluster, strike: (rig, random) => kill(rig, rig.command, random) },
  {
    name: "kill a cluster's worker",
    suits: cluster,
    killsWork: true,
    strike: (rig, random) => kill(rig, random.pick(rig.cluster!.workers), random),
  },
  { name: "kill a worker's child", suits: () => true, killsWork: true, strike: killOne(/-process\.js$/) },
  {
    name: 'crash in native code',
    suits: (_, { args }) => args[0] === 'evolve',
    killsWork: true,
    strike: killOne(/model-process\.js$/, 'SIGSEGV'),
  },
  {
    name: 'suspend the machine',
    suits: local,
    // For longer than a heartbeat, a chat call or an evaluation may take.
    async strike({ family }, random) {
      const stopped = new Map<number, ProcessInfo>();
      // A second look finds what started during the first.
      for (let look = 0; look < 2; look++) {
        for (const member of family.living()) stopped.set(member.pid, member);
        signalAll([...stopped.values()], 'SIGSTOP');
      }
      await sleep(11_000 + random.int(4000));
      return signalAll([...stopped.values()], 'SIGCONT') > 0;
    },
  },
  { name: 'kill the supervisor', suits: local, strike: killOne(/supervisor\.js/) },
  { name: 'kill the embedded server', suits: local, strike: killOne(/ server start-dev /) },
  {
    name: "kill a cluster's server",
    suits: cluster,
    async strike({ cluster }, random) {
      cluster!.server.kill();
      await Promise.all([cluster!.server.exited, sleep(random.int(4000))]);
      await cluster!.startServer();
      return true;
    },
  },
  ...(['reset', 'silent'] as const).flatMap((how): Fault[] => [
    { name: `cut Temporal off: ${how}`, suits: cluster, strike: cut(linesTo('temporal'), how) },
    { name: `cut the bucket off: ${how}`, suits: (place) => place === 'bucket', strike: cut(linesTo('bucket'), how) },
    { name: `cut the chat server off: ${how}`, suits: chats, strike: cut((rig) => [rig.chatLine], how) },
  ]),
  {
    name: 'fill the disk',
    suits: (place) => place !== 'bucket' && canMount(),
    mayStop: true,
    async strike(rig) {
      // Again and again, since a file that is deleted gives its room back.
      await waitFor(rig, () => (rig.disk!.fill(), false), 120);
      rig.disk!.free();
      const { reason, error } = rig.command.result;
      if (!rig.isComplete && !/disk .* is full/.test(reason ?? error ?? '')) {
        rig.ledger.breaches.add(`a full disk was not named: ${reason ?? error ?? 'the command said nothing'}`);
      }
      return !rig.isComplete;
    },
  },
  ...([500, 429, 'hang', 'cut', 'error inside a 200'] as const).map((how) => ({
    name: `chat: ${how}`,
    suits: chats,
    strike: failChat(how),
  })),
  { name: 'chat: down until the run fails', suits: chats, mayStop: true, strike: failChat('down') },
];
