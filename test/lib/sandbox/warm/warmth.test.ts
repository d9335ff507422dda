// Forks of a warm parent are held as sandboxes of their own are. With SKERRY_TEST_WARM=1, all the other sandbox tests run warm.
import { randomInt } from 'node:crypto';
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { scriptIn } from '../../../../lib/sandbox/warm/script.js';
import { until } from '../../../support/cli.js';
import { forEachUser, processesWith, PYTHON } from '../users.js';

/** A fork's parent is outside its namespace, and so has no number. */
const START = `import ctypes, json, os, resource, signal, socket, sys, time
def say(**facts): print(json.dumps({'isWarm': os.getppid() == 0, **facts}))
def works(action):
    try: return action() != -1
    except OSError: return False
exec(open('program.py').read())`;

const SURROUNDINGS = `
status = dict(line.split(':\\t') for line in open('/proc/self/status').read().splitlines())
libc, mounts = ctypes.CDLL(None), {line.split()[1]: line.split()[3][:2] for line in open('/proc/mounts')}
say(rights=[status[name] for name in ('CapEff', 'CapPrm', 'NoNewPrivs', 'Seccomp', 'Uid', 'SigIgn', 'SigBlk', 'Umask')],
    writable=sorted(at for at in mounts if mounts[at] == 'rw'), variables=dict(os.environ), place=[os.getcwd(), __file__, sys.argv, sys.path],
    descriptors=os.listdir('/proc/self/fd'), processes=len([name for name in os.listdir('/proc') if name.isdigit()]),
    limits=[resource.getrlimit(limit) for limit in (resource.RLIMIT_NPROC, resource.RLIMIT_CORE)],
    files=[sorted(os.listdir(at)) for at in ('.', '/tmp', '/dev/shm', '/dev/pts')], big=[os.path.getsize('big'), os.access('big', os.W_OK)],
    forbidden=[works(lambda: libc.unshare(0x10000000)), works(lambda: libc.memfd_create(b'a', 0)),
               works(lambda: open('/dev/stdout', 'w')), works(lambda: open('/proc/self/mem', 'r+b'))])
open('/dev/stderr', 'w').write('last')
raise ValueError('end')`;

const LEAVE = `
for at in ('.', '/tmp', '/dev/shm'): open(at + '/left', 'w').close()
json.left, terminal, server = 1, os.openpty(), socket.create_server(('127.0.0.1', 8000))
named = socket.socket(socket.AF_UNIX); named.bind('\\0left'); named.listen()
ctypes.CDLL('librt.so.1').mq_open(b'/left', os.O_CREAT, 0o600, None)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
for pid in (-1, 0, 1): works(lambda: os.kill(pid, signal.SIGTERM))
if os.fork() == 0: time.sleep(60)`;

const LOOK = `
found = [os.path.exists(at + '/left') for at in ('.', '/tmp', '/dev/shm')] + [hasattr(json, 'left'), os.path.exists('/dev/pts/0')]
found += [works(lambda: socket.create_connection(('127.0.0.1', 8000))), works(lambda: socket.socket(socket.AF_UNIX).connect('\\0left'))]
found += [works(lambda: ctypes.CDLL('librt.so.1').mq_open(b'/left', 0)), sum(map(str.isdigit, os.listdir('/proc'))) > 2]
say(found=sum(found), reachesFirst=works(lambda: os.listdir('/proc/1/root')))`;

forEachUser((user) =>
  describe.skipIf(!existsSync(PYTHON))('a warm job', () => {
    const COMMAND = 'python3 start.py a=1';
    const programs = (rounds) => rounds.map((round) => round.map((text) => ({ 'program.py': text })));
    const warm = async (rounds, { files, ...request } = {}) => {
      const task = user.folder({ 'start.py': START, ...files });
      return (await user.run(COMMAND, { task, rounds: programs(rounds), ...request })).outcomes;
    };
    const said = ({ stdout, stderr }) => (stdout ? JSON.parse(stdout) : stderr);

    test('has the rights, files, limits and ending of a cold one, which it becomes if no parent can be had', async () => {
      const files = { 'start.py': START, big: Buffer.alloc(2e7) };
      const task = user.folder(files);
      const run = async (request) =>
        (await user.run(['python3', 'start.py', 'a=1'], { task, rounds: programs([[SURROUNDINGS]]), ...request }))
          .outcomes[0];
      // A keeper and its parent are one process too many.
      const settings = { maxProcesses: 1 };
      const [fork, cold, fallen] = [await run(), await run({ settings: { warm: false } }), await run({ settings })];
      expect(said(fork)).toEqual({ ...said(cold), isWarm: true });
      expect(said(fallen)).toEqual({ ...said(cold), limits: expect.anything() });
      expect(said(cold)).toMatchObject({ isWarm: false, forbidden: Array(4).fill(false) });
      expect([fork.ending, fork.stderr]).toEqual([cold.ending, cold.stderr]);
      expect(cold.stderr).toContain('ValueError: end');
    });

    test('sees nothing that an earlier job or a neighbour has left, and outlives their signals', async () => {
      const rounds = [[LEAVE + LOOK], [LOOK], [`${LEAVE}\ntime.sleep(0.6)\nsay()`, `time.sleep(0.3)${LOOK}`], [LOOK]];
      const nothing = { isWarm: true, found: 0, reachesFirst: false };
      expect((await warm(rounds)).map(said)).toEqual([
        { ...nothing, found: 9 },
        nothing,
        { isWarm: true },
        nothing,
        nothing,
      ]);
    });

    test("is held to limits that count its parent's memory, and none of a neighbour's use", async () => {
      const library = user.folder({ 'heavy.py': "data = b'x' * (40 << 20)" });
      const take = (megabytes) => `data = b'x' * (${megabytes} << 20)\ntime.sleep(0.3)\nsay()`;
      const bomb = 'while True: works(lambda: os.fork() or time.sleep(60))';
      const few = 'time.sleep(0.03)\nfor _ in range(9): os.fork() or os._exit(0)\nsay()';
      const outcomes = await warm(
        [[take(40), take(1)], [bomb, few], ['open("a", "wb").write(bytes(9 << 20))'], ['say()']],
        {
          files: { 'start.py': `import heavy\n${START}` },
          env: { PYTHONPATH: library },
          settings: { maxMemory: 85, maxProcesses: 12, maxScratch: 4, allowRead: [library], allowEnv: ['PYTHONPATH'] },
        },
      );
      const fates = outcomes.map((outcome) => outcome.ending.limit ?? said(outcome).isWarm);
      expect(fates).toEqual(['memory', true, 'processes', true, 'scratch', true]);
    });

    test("finds a script's libraries imported, but not the task's modules, nor any after a change of variables", async () => {
      const files = {
        'start.py': `import sys\ndef loaded(): return set(sys.modules)\nready = loaded()\nimport helper\nimport sched\n${START}`,
        'helper.py': `import os, wave\nos.environ['A'] = '1'`,
      };
      const [outcome] = await warm([[`say(ready=sorted(ready & {'helper', 'wave', 'sched'}))`]], { files });
      expect(said(outcome)).toEqual({ isWarm: true, ready: ['wave'] });
    });

    test('dies with its parent when the worker is killed', async () => {
      const mark = `30.${randomInt(1e9)}`;
      const worker = user.startWorker();
      void worker.ask(`setsid sleep ${mark} & wait`, {
        rounds: [[{}]],
        env: { MARK: mark },
        settings: { allowEnv: ['MARK'] },
      });
      await until(() => processesWith(mark).length > 0);
      expect(processesWith(mark, 'environ').length).toBeGreaterThan(4);
      worker.child.kill('SIGKILL');
      await until(() => processesWith(mark, 'environ').length === 0);
    });
  }),
);

test('only a line that a shell would merely split is taken for a Python script', () => {
  const words = (line) => scriptIn(['/bin/sh', '-c', line]);
  expect(words('python3  checks/run.py --size=3')).toEqual(['python3', 'checks/run.py', '--size=3']);
  const others = [
    'python3 a.py > log',
    'A=1 python3 a.py',
    'python3 a.py *.txt',
    'python3 -O a.py',
    'python3 ../a.py',
    'python3 a.py; ls',
  ];
  expect(others.flatMap((line) => words(line) ?? [])).toEqual([]);
});
