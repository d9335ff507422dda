// What a command can reach. Each control runs the same probe with no sandbox, or with a grant.
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:net';
import { basename, join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Sandbox } from '../../../lib/sandbox/sandbox.js';
import { sandboxSettings } from '../../../lib/sandbox/settings.js';
import { forEachUser, PYTHON } from './users.js';

const SECRET = 'planted-secret';

async function listen(address) {
  const server = createServer((socket) => socket.end(SECRET)).listen(address);
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return server.address();
}

const connect = (address) => [
  'node',
  '-e',
  `net.connect(${JSON.stringify(address)}).on('error', (error) => console.log(error.code)).pipe(process.stdout)`,
];

forEachUser((user) => {
  const withPython = test.skipIf(!fs.existsSync(PYTHON));

  async function expectUnseen(probe, request) {
    expect((await user.bare(probe, request)).stdout).toContain(SECRET);
    const { ending, stdout, stderr } = await user.run(probe, request);
    expect(ending.kind).toBe('exit');
    expect(stdout + stderr).not.toContain(SECRET);
  }

  describe('the working folder', () => {
    test('is a writable copy of the task with the extra files, which no later command sees', async () => {
      const task = user.folder({ 'check.sh': '#!/bin/sh\ncat program held/out', program: 'old ', 'logs/a b': '' });
      fs.chmodSync(task, 0o700);
      const files = { program: 'new ', 'held/out': 'held' };
      const writes = 'echo >"logs/a b" && rm program && echo >/tmp/left && echo oh >/dev/stderr; exit 3';
      expect(await user.run(`./check.sh && ${writes}`, { task, files })).toMatchObject({
        ending: { kind: 'exit', code: 3 },
        stdout: 'new held',
        stderr: 'oh\n',
      });
      expect((await user.run('cat program "logs/a b"; ls held /tmp/left', { task })).stdout).toBe('old ');
    });

    test('has large files too, unchangeable', async () => {
      const task = user.folder({ 'data/big': Buffer.alloc(2e7) });
      const { stdout } = await user.run('true >data/big; echo >data/new && wc -c <data/big', { task });
      expect([stdout, fs.statSync(join(task, 'data/big')).size]).toEqual(['20000000\n', 2e7]);
    });

    test('does not follow a link out of the task', async () => {
      const [task, outside] = [user.folder(), user.folder({ key: SECRET })];
      fs.symlinkSync(outside, join(task, 'link'));
      await expectUnseen('cat link/key', { task });
      expect((await user.run('cat link/key', { task, files: { 'link/key': 'other' } })).stdout).toBe('other');
      expect(fs.readFileSync(join(outside, 'key'), 'utf8')).toBe(SECRET);
    });
  });

  test('a command that is missing ends as it would in a shell', async () => {
    expect(await user.run(['no-such-program'])).toMatchObject({
      ending: { code: 127 },
      stderr: expect.stringContaining('no-such-program'),
    });
  });

  test('files outside the task are unseen unless granted, and cannot be written even then', async () => {
    const folder = user.folder({ key: SECRET }, user.home);
    fs.chmodSync(folder, 0o777);
    const settings = { allowRead: [folder] };
    await expectUnseen(`cat ${folder}/key`);
    expect((await user.run(`cat ${folder}/key; touch ${folder}/new`, { settings })).stdout).toBe(SECRET);
    await user.run(`mkdir -p ${folder}; touch ${folder}/new`);
    expect(fs.readdirSync(folder)).toEqual(['key']);
    await user.bare(`touch ${folder}/new`);
    expect(fs.readdirSync(folder)).toEqual(['key', 'new']);
  });

  test('only the scratch folders are mounted for writing', async () => {
    const { stdout } = await user.run(
      `awk '{ top[$2] = $4 } END { for (at in top) if (top[at] ~ /^rw/ && at !~ /^.dev.(null|zero|full|u?random|tty|pts)$/) print at }' /proc/mounts | sort`,
    );
    expect(stdout).toBe('/dev/shm\n/task\n/tmp\n');
  });

  test("the home folder, the records and the user's task folder stay unseen inside a grant", async () => {
    const names = ['home', 'runs', '.skerry', 'task'];
    const top = user.folder({
      ...Object.fromEntries(names.map((name) => [`${name}/key`, SECRET])),
      'task/data/a': 'a',
      b: 'b',
    });
    const request = {
      env: { HOME: `${top}/home` },
      settings: { allowRead: [top, `${top}/task/data`] },
      places: { records: `${top}/runs`, hidden: [`${top}/task`] },
    };
    const probe = `cd ${top}; cat */key .skerry/key task/data/a b`;
    expect((await user.bare(probe, request)).stdout).toBe(`${SECRET.repeat(4)}ab`);
    expect((await user.run(probe, request)).stdout).toBe('ab');
  });

  test.runIf(user.isRoot)('a file that only root may read is not read', async () => {
    const folder = user.folder({ key: SECRET });
    fs.chmodSync(join(folder, 'key'), 0o640);
    await expectUnseen(`cat ${folder}/key`, { settings: { allowRead: [folder] } });
    expect((await user.run('true', { settings: { allowRead: [`${folder}/key`] } })).error).toMatch(/nobody.*chmod/);
  });

  test('variables are unseen unless granted, and a granted value is taken out of the output', async () => {
    const env = { KEY: SECRET, SIZE: '12345678' };
    await expectUnseen('env; cat /proc/*/environ', { env });
    const { stdout } = await user.run('echo ${#KEY} $KEY $SIZE', { env, settings: { allowEnv: ['KEY', 'SIZE'] } });
    expect(stdout).toBe('14 $KEY 12345678\n');
  });

  test('a grant that cannot be kept is refused with its cause', async () => {
    const records = user.folder({ 'store/a': '' });
    for (const [settings, cause] of [
      [{ allowEnv: ['UNSET'] }, /UNSET: it is not set/],
      [{ allowRead: [`${records}/missing`] }, /no such file/],
      [{ allowRead: [user.home] }, /not shown whole/],
      [{ allowRead: [`${records}/store`] }, /records of runs/],
    ])
      expect((await user.run('true', { settings, places: { records } })).error).toMatch(cause);
  });

  test("no file that the worker's shell left open is handed down", async () => {
    const descriptor = fs.openSync(join(user.folder({ key: SECRET }), 'key'));
    const worker = user.startWorker([...Array(37).fill('ignore'), descriptor]);
    const probe = ['node', '-e', 'const b = Buffer.alloc(14); fs.readSync(40, b, 0, 14, 0); console.log(`${b}`)'];
    expect((await worker.ask(probe, { bare: true })).stdout).toContain(SECRET);
    expect((await worker.ask(probe)).stderr).toContain('EBADF');
    worker.child.stdin.end();
    fs.closeSync(descriptor);
  });

  test('a server on this machine is out of reach unless the network is granted', async () => {
    const address = { host: '127.0.0.1', port: (await listen({ host: '127.0.0.1', port: 0 })).port };
    expect((await user.run(connect(address))).stdout).toBe('ECONNREFUSED\n');
    expect((await user.run(connect(address), { settings: { allowNetwork: true } })).stdout).toBe(SECRET);
  });

  test('a socket is out of reach in a granted folder, and by an abstract name', async () => {
    const folder = user.folder();
    for (const path of [join(folder, 'socket'), `\0${basename(folder)}`]) {
      await listen({ path, writableAll: path.startsWith('/') });
      await expectUnseen(connect({ path }), { settings: { allowRead: [folder] } });
    }
  });

  withPython('a child cannot print as its parent, or write into its memory', async () => {
    const child = `for name in fd/1 mem; do (: >>/proc/$PPID/$name) 2>/dev/null && echo $name; done; true`;
    const parent = `import ctypes, subprocess; ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_long(-1), 0, 0, 0); subprocess.run(['sh', '-c', '''${child}'''])`;
    const task = user.folder({ 'parent.py': parent });
    expect((await user.bare(`${PYTHON} parent.py | cat`, { task })).stdout).toBe('fd/1\nmem\n');
    expect(await user.run([PYTHON, 'parent.py'], { task })).toMatchObject({ ending: { code: 0 }, stdout: '' });
  });

  withPython('memory that is charged to no process, and new user namespaces, cannot be had', async () => {
    const probe = `
import ctypes
c = ctypes.CDLL(None)
segment = c.shmget(0, 4096, 0o600); c.shmctl(segment, 0, None)
print(c.memfd_create(b'a', 0) >= 0, segment >= 0, c.unshare(0x10000000) == 0)`;
    expect((await user.bare([PYTHON, '-c', probe])).stdout).toBe('True True True\n');
    expect((await user.run([PYTHON, '-c', probe])).stdout).toBe('False False False\n');
  });

  describe('an interpreter under the home folder', () => {
    const python = (source) => ['python3', '-c', source];
    const sitePackages = async (env, of) =>
      (await user.bare(python(`import site; print(${of})`), { env })).stdout.trim();

    withPython('works as a virtual environment with an editable project, and shows nothing beside it', async () => {
      const secrets = { '.env': SECRET, 'pip.conf': SECRET, 'conf/key': SECRET };
      const [venv, project] = [secrets, { ...secrets, 'mine/__init__.py': '' }].map((files) =>
        user.folder(files, user.home),
      );
      await user.bare([PYTHON, '-m', 'venv', '--without-pip', venv]);
      const env = { PATH: `${venv}/bin:${user.path}` };
      const packages = await sitePackages(env, 'site.getsitepackages()[0]');
      fs.writeFileSync(join(packages, 'installed.py'), '');
      fs.writeFileSync(join(packages, 'mine.pth'), project);

      const pool =
        'import installed, mine, multiprocessing as m, sys; print(sys.prefix, m.Pool(2).map(abs, [-1]), m.Manager().list())';
      expect(await user.run(python(pool), { env })).toMatchObject({ stdout: `${venv} [1] []\n` });
      await expectUnseen(`for at in ${venv} ${project}; do cat $at/.env $at/pip.conf $at/conf/key; done`, { env });
    });

    withPython("has the user's site-packages, and no more of ~/.local", async () => {
      const env = { HOME: user.folder({ '.local/share/key': SECRET, '.local/bin/key': SECRET }) };
      const packages = await sitePackages(env, 'site.USER_SITE');
      fs.mkdirSync(packages, { recursive: true });
      fs.writeFileSync(join(packages, 'installed.py'), 'print("found")');
      fs.symlinkSync(PYTHON, `${env.HOME}/.local/bin/python3`);
      env.PATH = `${env.HOME}/.local/bin:${user.path}`;
      expect((await user.run(python('import installed'), { env })).stdout).toBe('found\n');
      await expectUnseen(`cat ${env.HOME}/.local/*/key`, { env });
    });

    test("is found behind a version manager's shim, and through links", async () => {
      const home = user.folder(
        {
          'manager/shims/ruby': '#!/bin/sh\necho "$(dirname "$0")/../versions/3/bin/ruby"',
          'manager/versions/3/bin/ruby': '#!/bin/sh\ncat "$(dirname "$0")/../lib/name"',
          'manager/versions/3/lib/name': 'ruby ',
          'manager/token': SECRET,
          'rare-1.0/bin/rare': '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/name"',
          'rare-1.0/lib/name': 'rare',
          'bin/deploy': `#!/bin/sh\n# ${SECRET}`,
        },
        user.home,
      );
      fs.symlinkSync('rare-1.0', `${home}/current`);
      fs.symlinkSync('../current/bin/rare', `${home}/bin/rare`);
      const env = { PATH: `${home}/manager/shims:${home}/bin:${user.path}` };
      expect((await user.run('ruby && rare', { env })).stdout).toBe('ruby rare');
      await expectUnseen(`rare; cat ${home}/manager/token ${home}/bin/deploy`, { env });
    });
  });

  test('a bubblewrap that is missing or fails is refused, with a way out', async () => {
    const failing = '#!/bin/sh\n[ "$1" = --help ] && echo --perms && exit\necho "bwrap: No permissions" >&2; exit 1';
    const run = (files) => user.run('true', { env: { PATH: user.folder(files) } });
    expect((await run({})).error).toMatch(/^InputError: .*not on the PATH.*apt install bubblewrap/);
    expect((await run({ bwrap: failing })).error).toMatch(/^InputError: .*No permissions.*(namespaces|container)/s);
  });
});

test.each([
  ['darwin', /Linux virtual machine/],
  ['win32', /WSL 2/],
])('on %s the sandbox is refused, with a way out', async (platform, remedy) => {
  const spy = vi.spyOn(process, 'platform', 'get').mockReturnValue(platform);
  onTestFinished(() => spy.mockRestore());
  await expect(Sandbox.open(sandboxSettings.parse({}))).rejects.toThrow(remedy);
});
