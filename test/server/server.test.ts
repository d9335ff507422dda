import { execFileSync } from 'node:child_process';
import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { holderOf } from '../../dist/lib/process/lock.js';
import { temporalBinary } from '../../dist/server/binary.js';
import { acquireServer } from '../../dist/server/server.js';
import { scratchFolder } from '../lib/mock-hub.js';
import { built, startScript } from '../support/processes.js';

const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 });
const database = (home) => join(home, 'server', 'temporal.db');
const supervisorOf = async (home) => (await holderOf(join(home, 'server', 'lock')))?.pid;

async function acquire(home) {
  const server = await acquireServer(home);
  onTestFinished(() => server.release());
  return server;
}

/** A command in a terminal of its own, which prints its server and then waits. */
const command = (home) =>
  startScript(`
    import { acquireServer } from ${built('server/server.js')};
    console.log(JSON.stringify(await acquireServer(${JSON.stringify(home)})));
    process.stdin.resume();`);

/** Asked through the UI, which asks the server. A new database gives the namespace a new id. */
async function namespaceOf({ uiUrl, namespace }) {
  return eventually(async () => {
    const { namespaceInfo, config } = await (await fetch(`${uiUrl}/api/v1/namespaces/${namespace}`)).json();
    return { id: namespaceInfo.id, retention: config.workflowExecutionRetentionTtl };
  });
}

async function visit(home) {
  const server = await acquire(home);
  return namespaceOf(server).finally(() => server.release());
}

/** The live members of a supervisor's process group. */
function groupOf(leader) {
  return execFileSync('ps', ['-A', '-o', 'pid=,pgid=,stat=,args='], { encoding: 'utf8' })
    .split('\n')
    .map((line) => [...line.trim().split(/\s+/, 3), line])
    .filter(([, group, state]) => Number(group) === leader && !state.startsWith('Z'))
    .map(([pid, , , line]) => ({ pid: Number(pid), line }));
}

test('a server is up only between acquire and release, and keeps closed workflows for years', async () => {
  const home = join(await scratchFolder(), 'a home? #1 100%');
  expect(await supervisorOf(home)).toBeUndefined();
  const server = await acquire(home);
  expect((await namespaceOf(server)).retention).toBe('315360000s');
  await server.release();
  expect(await supervisorOf(home)).toBeUndefined();
  await expect(fetch(server.uiUrl)).rejects.toThrow();
});

test('a database overwritten beside its intact write-ahead log stops nobody', async () => {
  const home = await scratchFolder();
  await visit(home);
  for (const content of ['x'.repeat(50_000), '']) {
    await writeFile(database(home), content);
    expect((await visit(home)).id).toBeTruthy();
  }
});

test('a moved home keeps its database, and a damaged one is set aside', async () => {
  const folder = await scratchFolder();
  const [before, home] = [join(folder, 'before'), join(folder, 'after')];
  const first = await visit(before);
  await rename(before, home);
  expect(await visit(home)).toEqual(first);

  await rm(`${database(home)}-wal`, { force: true });
  await writeFile(database(home), 'not a database, though long enough to be taken for one'.repeat(99));
  expect((await visit(home)).id).not.toBe(first.id);
  expect(await readFile(`${database(home)}.unreadable`, 'utf8')).toMatch(/^not a database/);
});

describe.skipIf(process.platform === 'win32')('with signals and process groups', () => {
  test('commands that start together share a server, which outlives one Ctrl-C and not the last kill -9', async () => {
    const home = await scratchFolder();
    const commands = [command(home), command(home), command(home)];
    const [server, ...others] = await Promise.all(commands.map(async ({ nextLine }) => JSON.parse(await nextLine())));
    expect(others).toEqual([server, server]);
    const supervisor = await supervisorOf(home);

    for (const { child, exited } of commands.slice(0, 2)) await (process.kill(-child.pid, 'SIGINT'), exited);
    await namespaceOf(server);
    expect(await supervisorOf(home)).toBe(supervisor);

    process.kill(-commands[2].child.pid, 'SIGKILL');
    await eventually(() => expect(groupOf(supervisor)).toEqual([]));
  });

  test('whatever is killed or deleted, nothing is orphaned and the server returns at its address', async () => {
    const home = await scratchFolder();
    const server = await acquire(home);
    const first = await namespaceOf(server);
    const kill = (pid) => process.kill(pid, 'SIGKILL');
    const member = (name) => (leader) => kill(groupOf(leader).find(({ line }) => line.includes(name)).pid);
    const survives = async (harm) => {
      const supervisor = await supervisorOf(home);
      await harm(supervisor);
      await eventually(() => expect(groupOf(supervisor)).toEqual([]));
      await eventually(() => namespaceOf(server));
      return namespaceOf(server);
    };
    for (const harm of [kill, (leader) => kill(-leader), member('start-dev'), member('skerry-guard')]) {
      expect(await survives(harm)).toEqual(first);
    }
    expect((await survives(() => rm(database(home)))).id).not.toBe(first.id);
  });

  test('a command killed with its supervisor leaves no server, and its stale lock stops nobody', async () => {
    const home = await scratchFolder();
    const only = command(home);
    await only.nextLine();
    const supervisor = await supervisorOf(home);
    only.child.kill('SIGSTOP');
    process.kill(supervisor, 'SIGKILL');
    await only.kill();
    await eventually(() => expect(groupOf(supervisor)).toEqual([]));
    expect(await supervisorOf(home)).toBeUndefined();
    expect((await visit(home)).id).toBeTruthy();
  });

  test('a home whose path is too long for SQLite works', async () => {
    const folder = await scratchFolder();
    vi.stubEnv('PATH', join(await temporalBinary(), '..'));
    vi.stubEnv('SKERRY_CACHE', join(folder, 'cache'));
    onTestFinished(() => vi.unstubAllEnvs());
    expect((await visit(join(folder, ...Array(4).fill('long'.repeat(45))))).id).toBeTruthy();
  });

  test('a binary that cannot start says why, and costs no database', async () => {
    const home = await scratchFolder();
    await visit(home);
    const before = await readFile(database(home));
    await writeFile(join(home, 'temporal'), '#!/bin/sh\necho unknown flag >&2; exit 1', { mode: 0o755 });
    vi.stubEnv('PATH', home);
    onTestFinished(() => vi.unstubAllEnvs());
    await expect(acquireServer(home)).rejects.toThrow(/did not start.*unknown flag/);
    expect(before.equals(await readFile(database(home)))).toBe(true);
  });
});
