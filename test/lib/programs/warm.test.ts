// An OpenEvolve evaluator is loaded once, unless its forks would then share what a new process draws afresh.
import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { measureStart } from '../../../lib/programs/assessment.js';
import { hasPython, measuredBy } from './tasks.js';

const hasNumpy = hasPython && spawnSync('python3', ['-c', 'import numpy']).status === 0;

describe.skipIf(!hasPython)('a warm evaluator', () => {
  /** The metrics of three evaluations. `loadedOnce` is 1 where the top of the evaluator ran in the parent. */
  async function metricsOf(top, metrics, { start = '', programs = Array(3).fill('def run(): return 0') } = {}) {
    const evaluator = `import os, random, runpy, time\nLOADED_IN_PARENT = os.getppid() != 0\n${top}
def evaluate(path):
    run = runpy.run_path(path)['run']
    return dict(combined_score=1, isFork=int(os.getppid() == 0), loadedOnce=int(LOADED_IN_PARENT), ${metrics})`;
    const results = await measuredBy(
      { 'initial_program.py': start + programs[0], 'evaluator.py': evaluator },
      programs,
    );
    expect(results.flatMap(({ reason }) => reason ?? [])).toEqual([]);
    const column = (name) => results.map((result) => result.metrics[name]);
    return Object.fromEntries(Object.keys(results[0].metrics).map((name) => [name, [...new Set(column(name))]]));
  }
  const FRESH = Array(3).fill(expect.any(Number));

  test('is loaded once, and each fork has its own variables, files, offsets and seeded numbers', async () => {
    const top = `import tempfile
began = time.time()
random.seed(1)
calls, source, log = [], open(__file__, 'rb', 0), open('/tmp/log', 'ab', 0)
source.read(7), log.write(b'loaded')`;
    const metrics = `calls=calls.append(1) or len(calls), letter=source.read(1)[0], logged=log.write(b'!') and os.path.getsize('/tmp/log'),
        drawn=random.random(), name=hash(tempfile.mkdtemp()) % 10 ** 9`;
    expect(await metricsOf(top, metrics)).toMatchObject({
      loadedOnce: [1],
      calls: [1],
      letter: ['o'.charCodeAt(0)],
      logged: [7],
      drawn: [0.13436424411240122],
      name: FRESH,
    });
  });

  test('cannot, while it loads, change mounts, make namespaces or reach the processes that may', async () => {
    const top = `import ctypes
def attempts():
    libc = ctypes.CDLL(None)
    calls = [libc.mount(b'', b'/usr', b'', 32 | 4096, 0), libc.umount2(b'/proc', 2), libc.unshare(0x40000000), libc.unshare(0x10000000)]
    return calls.count(0) + sum(os.access('/proc/%d/root/tmp' % pid, os.F_OK) for pid in (1, os.getppid())) + os.access('/proc/self/mem', os.W_OK)
SUCCESSES = attempts()`;
    expect(await metricsOf(top, 'successes=SUCCESSES')).toMatchObject({ loadedOnce: [1], successes: [0] });
  });

  test.each([
    ['a random number', 'FACE = random.random() < 2', 'random.random()'],
    ['a seed from the clock', 'rng = random.Random(int(time.time()) // 1000)', 'rng.random() and time.time()'],
    ['the time', 'class Budget:\n    end = time.monotonic() + 5', 'Budget.end'],
    [
      'shared memory',
      'import mmap\nshared = mmap.mmap(-1, 8)',
      'shared.read_byte() or shared.write(b"1") and time.time()',
    ],
    ['a thread', 'import threading\nthreading.Timer(60, print).start()', 'time.time()'],
  ])('is loaded for each candidate if loading leaves %s', async (_, top, value) => {
    expect(await metricsOf(top, `value=${value}`)).toMatchObject({ isFork: [1], loadedOnce: [0], value: FRESH });
  });

  test.skipIf(!hasNumpy)(
    "has the program's libraries ready apart from it, with fresh numbers and no earlier patch",
    async () => {
      const program = (number) => `import gc, os, sys
def has(name): return name in sys.modules
was_ready = has('wave')
import numpy, wave
def run():
    holds = any('ANSWER' in each for each in gc.get_objects() if type(each) is dict) or has('evaluator')
    wave.patches = getattr(wave, 'patches', 0) + 1
    return [int(was_ready), int(holds), wave.patches, numpy.random.rand(), ${number}]`;
      const metrics = `own=numpy.random.rand(), seeded=rng.random(), **dict(zip(['ready', 'holds', 'patches', 'drawn'], run()))`;
      const top = 'import numpy\nANSWER, rng = numpy.arange(3), numpy.random.default_rng(0)';
      expect(await metricsOf(top, metrics, { programs: [1, 2, 3].map(program) })).toMatchObject({
        loadedOnce: [1],
        own: FRESH,
        seeded: [0.6369616873214543],
        ready: [1],
        holds: [0],
        patches: [1],
        drawn: FRESH,
      });
    },
  );
});

test.each([
  ['agrees with the cold score', [1], 'warm', 1],
  ['varies', [2, 4, 2, 4], 'warm', 3],
  ['agrees only with itself', [2, 2, 2, 2], 'cold', 1],
  ['fails', [null], 'cold', 1],
])('a search whose warm start %s (%j) is %s', async (_, warm, start, score) => {
  const measure = async (how) => {
    const value = how === 'cold' ? 1 : warm.shift();
    return value === null ? { ok: false } : { ok: true, score: value, metrics: {}, feedback: '' };
  };
  expect(await measureStart(measure, 4, true)).toMatchObject({ start, estimate: { score } });
});
