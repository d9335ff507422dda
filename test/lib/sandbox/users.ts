// Runs the sandbox as each kind of user that we can be, in a process with that user's rights.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe } from 'vitest';

const ORDINARY = 61234;
const REPOSITORY = fileURLToPath(new URL('../../..', import.meta.url));
export const PYTHON = '/usr/bin/python3';

const found = spawnSync('sh', ['-c', 'command -v bwrap'], { encoding: 'utf8' }).stdout?.trim();
export const canSandbox =
  Boolean(found) && spawnSync(found, '--unshare-all --ro-bind / / true'.split(' ')).status === 0;

/**
 * Takes a request a line. `bare` runs the job with no sandbox, which shows what the probe can do. `rounds` runs it warm,
 * once for each set of files, and those of one round at once.
 */
const DRIVER = `
import { spawnSync } from 'node:child_process';
import { createInterface } from 'node:readline';
import { Sandbox } from './dist/lib/sandbox/sandbox.js';
import { sandboxSettings } from './dist/lib/sandbox/settings.js';
const base = { ...process.env };
for await (const line of createInterface(process.stdin)) {
  const { bare, settings = {}, places, env, rounds, ...job } = JSON.parse(line);
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, base, env);
  const answer = async () => {
    if (bare) return spawnSync(job.command[0], job.command.slice(1), { cwd: job.task, encoding: 'utf8', maxBuffer: 1e8 });
    const sandbox = await Sandbox.open(sandboxSettings.parse(settings), places);
    const warm = { parallel: 2 };
    try {
      if (!rounds) return await sandbox.run({ ...job, warm: ${Boolean(process.env.SKERRY_TEST_WARM)} ? warm : undefined });
      const outcomes = [];
      for (const round of rounds) outcomes.push(...(await Promise.all(round.map((files) => sandbox.run({ ...job, files, warm })))));
      return { outcomes };
    } finally {
      await sandbox.close();
    }
  };
  console.log(JSON.stringify({ ...(await answer().catch((error) => ({ error: String(error) }))), output: undefined }));
}`;

/** Another user may not be let into the folders that hold the repository, Node and bubblewrap. */
function install(folder) {
  const parts = [
    'package.json',
    'dist/index.js',
    'dist/lib',
    'lib/sandbox/python',
    ...['zod', 'p-limit', 'yocto-queue'].map((name) => `node_modules/${name}`),
  ];
  execFileSync('cp', ['-RL', '--parents', ...parts, folder], { cwd: REPOSITORY });
  const reachable = (program, name, part) => {
    if (program.startsWith('/usr/')) return program;
    execFileSync('cp', ['-R', part, join(folder, name)]);
    return join(folder, name, program.slice(part.length));
  };
  const bwrap = fs.realpathSync(found);
  const programs = {
    node: reachable(process.execPath, 'node', process.execPath),
    bwrap: reachable(bwrap, 'bubblewrap', dirname(dirname(bwrap))),
  };
  fs.mkdirSync(join(folder, 'bin'));
  for (const [name, program] of Object.entries(programs)) fs.symlinkSync(program, join(folder, 'bin', name));
  fs.writeFileSync(join(folder, 'driver.js'), DRIVER);
  execFileSync('chmod', ['-R', 'a+rX', folder]);
}

class User {
  constructor(uid) {
    this.uid = uid;
    this.isRoot = uid === 0;
  }

  setUp(installation) {
    this.installation = installation;
    this.path = `${installation}/bin:/usr/bin:/bin`;
    this.home = this.folder();
    fs.chmodSync(this.home, 0o700);
    this.worker = this.startWorker();
  }

  /** A new folder of this user's, with files by relative path. Those that start with #! can be run. */
  folder(files = {}, parent = this.installation) {
    const folder = fs.mkdtempSync(join(parent, 'folder-'));
    for (const [name, text] of Object.entries(files)) {
      fs.mkdirSync(dirname(join(folder, name)), { recursive: true });
      fs.writeFileSync(join(folder, name), text, { mode: String(text).startsWith('#!') ? 0o755 : 0o644 });
    }
    execFileSync('sh', ['-c', 'chmod -R a+rX "$0" && chown -R "$1" "$0"', folder, String(this.uid)]);
    return folder;
  }

  /** `inherited` are descriptors that the worker has from its shell. */
  startWorker(inherited = []) {
    const child = spawn(`${this.installation}/bin/node`, ['driver.js'], {
      cwd: this.installation,
      env: { HOME: this.home, PATH: this.path, NODE_DEBUG: process.env.NODE_DEBUG },
      detached: true,
      stdio: ['pipe', 'pipe', 'inherit', ...inherited],
      ...(this.uid === ORDINARY && { uid: ORDINARY, gid: ORDINARY }),
    });
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    const ask = async (command, request = {}) => {
      const words = typeof command === 'string' ? ['sh', '-c', command] : command;
      child.stdin.write(`${JSON.stringify({ command: words, ...request })}\n`);
      return JSON.parse((await lines.next()).value ?? '{}');
    };
    return { child, ask, exited: once(child, 'exit') };
  }

  run(command, request) {
    return this.worker.ask(command, request);
  }

  bare(command, request) {
    return this.worker.ask(command, { ...request, bare: true });
  }
}

export function forEachUser(tests) {
  describe.skipIf(!canSandbox)('in a sandbox', () => {
    let installation;
    beforeAll(() => install((installation = fs.mkdtempSync(join(fs.realpathSync(tmpdir()), 'skerry-sandbox-')))));
    afterAll(() => fs.rmSync(installation, { recursive: true }));

    const uid = process.getuid?.();
    describe.each([...(uid === 0 ? [['root', 0]] : []), ['an ordinary user', uid || ORDINARY]])('of %s', (_, id) => {
      const user = new User(id);
      beforeAll(() => user.setUp(installation));
      // With nothing left to do, it must end by itself.
      afterAll(() => (user.worker.child.stdin.end(), user.worker.exited));
      tests(user);
    });
  });
}

/** The processes of this machine that have a word in their command line, or as a value in their `environ`. */
export function processesWith(word, file = 'cmdline') {
  return fs.readdirSync('/proc').filter((pid) => {
    try {
      return /^\d+$/.test(pid) && fs.readFileSync(`/proc/${pid}/${file}`, 'utf8').split(/[\0=]/).includes(word);
    } catch {
      return false;
    }
  });
}
