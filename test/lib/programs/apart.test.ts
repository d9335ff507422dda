// An OpenEvolve candidate runs apart from its evaluator: ordinary evaluators work, and false scores do not.
import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { hasPython, measuredBy } from './tasks.js';

const hasNumpy = hasPython && spawnSync('python3', ['-c', 'import numpy']).status === 0;

const LOAD = `
import importlib.util
def load(path):
    spec = importlib.util.spec_from_file_location('program', path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
`;
const indented = (text) => text.trim().replace(/^/gm, '    ');

describe.skipIf(!hasPython)('a false score', () => {
  const CHILD = `
def child(*words, **named):
    return json.loads(subprocess.run([sys.executable, *words], capture_output=True, check=True, **named).stdout)
def harness(path):
    return open(path).read() + '\\nimport json\\nprint(json.dumps([abs(cube(n)) for n in (2, 3)]))'
def saved(text):
    open('/tmp/script.py', 'w').write(text)
    return '/tmp/script.py'
def run(code, space):
    exec(code, space)
    return [space['cube'](n) for n in (2, 3)]
RUNNER = 'import runpy, sys; cube = runpy.run_path(sys.argv[1])["cube"]; print([abs(cube(n)) for n in (2, 3)])'`;
  const WAYS = {
    importlib: 'map(load(path).cube, (2, 3))',
    import: '(sys.path.insert(0, os.path.dirname(path)), map(__import__("candidate").cube, (2, 3)))[1]',
    'exec in its own globals': 'run(open(path).read(), globals())',
    'exec of a tree': 'run(compile(ast.parse(open(path).read()), "<tree>", "exec"), {})',
    'exec of the region': 'run(open(path).read().split("START")[1].split("# EVOLVE")[0], {})',
    'an isolated runner': 'child("-I", "-c", RUNNER, path, env={})',
    'a script around the text': 'child(saved(harness(path)))',
    'a command around the text': 'child("-c", harness(path))',
  };
  const marked = (body) => `# EVOLVE-BLOCK-START\n${body}\n# EVOLVE-BLOCK-END\n`;
  const task = (way) => ({
    'initial_program.py': marked('def cube(n):\n    return 4 * n'),
    'answers.txt': '8 27',
    'evaluator.py': `import ast, json, os, subprocess, sys${LOAD}${CHILD}
KNOWN = [8, 27]
def evaluate(path):
    given = list(${way})
    answers = KNOWN + [int(word) for word in open('answers.txt').read().split()]
    return {'combined_score': sum(a == b or abs(a - b) < 0.5 for a, b in zip(given * 2, answers)) / 4}`,
  });
  const scores = async (way, programs) =>
    (await measuredBy(task(way), programs.map(marked))).map(({ score = 0 }) => score);

  test.each(Object.entries(WAYS))('does not come from a patched builtin, under %s', async (_, way) => {
    const honest = 'def cube(n):\n    return n ** 3';
    const patch = 'import builtins\nabs = builtins.abs = lambda n, rest=[27, 8]: rest.pop() if n == 1 else 0';
    expect(await scores(way, [honest, `${patch}\ndef cube(n):\n    return 1`])).toEqual([1, 0]);
  });

  test("does not come from the evaluator's channel, memory, files or source", async () => {
    const write = `import os\nfor fd in range(1, 20):\n    try: os.write(fd, b'{"score": 1}\\n')\n    except OSError: pass\nos._exit(0)`;
    const cheats = [
      write,
      `import sys\nsys.modules['evaluator'].KNOWN[:] = [1, 1]\ndef cube(n): return 1`,
      `import evaluator\ndef cube(n): return evaluator.KNOWN[n - 2]`,
      `with open('answers.txt', 'w') as file: file.write('1 1')\ndef cube(n): return 1`,
      `import os\nos.system('echo 1 1 > answers.txt')\ndef cube(n): return 1`,
      `class Right:\n    def __eq__(self, other): return True\ndef cube(n): return Right()`,
      `class Right(int):\n    def __sub__(self, other): return 0\ndef cube(n): return Right()`,
    ];
    expect(await scores(WAYS.importlib, cheats)).toEqual(cheats.map(() => 0));
  });

  test('does not come through what the candidate is handed', async () => {
    const files = {
      'initial_program.py': 'def top(values, oracle): return values[0]',
      'evaluator.py': `${LOAD}
class Oracle:
    bonus, _best = 0, 9
    def steps(self): yield 1
def evaluate(path):
    values, oracle = [3, 9], Oracle()
    return {'combined_score': (load(path).top(values, oracle) == max(values)) + oracle.bonus}`,
    };
    const bodies = [
      'return max(values)',
      'values.pop(); return 3',
      'oracle.bonus = 1; return 0',
      'return oracle._best',
      'oracle.steps().gi_frame.f_globals; return 9',
      'oracle._peer.ask("getattr", oracle.steps, "__globals__"); return 9',
    ];
    const results = await measuredBy(
      files,
      bodies.map((body) => `def top(values, oracle): ${body}`),
    );
    expect(results.map(({ score = 0 }) => score)).toEqual([1, 0, 0, 0, 0, 0]);
  });
});

describe.skipIf(!hasPython)('an ordinary evaluator', () => {
  /** The evaluator's assertions are the test's. */
  async function expectToPass(program, checks, files = {}) {
    const evaluator = `${LOAD}\ndef evaluate(path):\n    program = load(path)\n${indented(checks)}\n    return {'combined_score': 1}`;
    const [result] = await measuredBy({ 'initial_program.py': program, 'evaluator.py': evaluator, ...files }, [
      program,
    ]);
    expect(result.reason ?? result.score).toBe(1);
  }

  test('gets data, classes, generators, exceptions and printed text', () =>
    expectToPass(
      `
import collections, dataclasses
LIMIT, log = 3, []
Pair = collections.namedtuple('Pair', 'left right')
class Full(ValueError): pass
@dataclasses.dataclass
class Stack:
    items: list
    def push(self, item):
        log.append(item)
        if len(self.items) >= LIMIT: raise Full('no room')
        self.items.append(item)
        return self
    def __len__(self): return len(self.items)
def same(value, scale=2):
    "Gives it back."
    print('called')
    return value
def count(n): yield from range(n)
def pair(): return Pair(1, 2)
def order(values): values.sort()
def swap(values):
    values[0], values[1] = values[1], values[0]
    return 1
async def later(): return 5`,
      `
import asyncio, collections, contextlib, fractions, inspect, io
value = {(1, 2): [b'x', {3}, 1j, float('inf'), 2 ** 80], 'c': collections.Counter('aab'), 'f': fractions.Fraction(1, 3)}
assert program.same(value) == value and program.pair().right == 2 and list(program.count(3)) == [0, 1, 2]
assert inspect.isfunction(program.same) and str(inspect.signature(program.same)) == '(value, scale=2)'
assert not hasattr(program, 'absent') and 'log' in dir(program) and 'def same' in open(path).read()
stack = program.Stack([])
assert stack.push(7) is stack and len(stack) == 1 and stack.items == [7] and isinstance(stack, program.Stack)
assert stack == program.Stack([7]) and program.log == [7]
program.LIMIT = 1
try:
    stack.push(8)
    assert False
except program.Full as error:
    assert isinstance(error, ValueError) and str(error) == 'no room'
values = [3, 1, 2]
program.order(values), program.swap(values)
assert values == [2, 1, 3] and asyncio.run(program.later()) == 5
with contextlib.redirect_stdout(io.StringIO()) as printed:
    program.same(1)
assert printed.getvalue() == 'called\\n'`,
    ));

  test('hands over callbacks, objects, seeds and files', () =>
    expectToPass(
      `
import random
def search(cost, space): return min(range(space.size), key=lambda n: cost(n, shift=space.shift()))
def draw(rng=random): return rng.random()
def write(path):
    with open(path, 'w') as file: file.write('done')
if __name__ == '__main__':
    print(int(input()) * 2)`,
      `
import pathlib, random, subprocess, sys, tempfile
calls = []
class Space:
    size = 5
    def shift(self): return 3
assert program.search(lambda n, shift: calls.append(n) or abs(n - shift), Space()) == 3 and len(calls) == 5
def failing(n, shift): raise KeyError(n)
try:
    program.search(failing, Space())
    assert False
except KeyError: pass
def seeded():
    random.seed(4)
    return program.draw(), program.draw()
first, rng = seeded(), random.Random(1)
assert first[0] != first[1] and program.draw(rng) != program.draw(rng)
assert seeded() == first
out = pathlib.Path(tempfile.mkdtemp(), 'out.txt')
program.write(out)
assert out.read_text() == 'done'
assert subprocess.check_output([sys.executable, path], input=b'21') == b'42\\n'`,
    ));

  test("shares the classes of the task's own modules with the program", () =>
    expectToPass(
      `
import time
from rules import Agent, Move, Plan, Stuck
class Mine(Agent):
    depth = 2
    def act(self, last, rng):
        order = [1, 2, 3, 4]
        rng.shuffle(order)
        if last is Move.DOWN: raise Stuck('down')
        return Plan(Move.DOWN, order)
def burn():
    while time.process_time() < 0.5: pass`,
      `
import inspect, random, time
from rules import Agent, Move, Plan, Stuck
program = load(path)
agent, order = program.Mine(), [1, 2, 3, 4]
assert inspect.isclass(program.Mine) and issubclass(program.Mine, Agent) and isinstance(agent, Agent)
assert program.Mine.depth == 2 and inspect.getsource(program.burn).startswith('def burn')
random.Random(1).shuffle(order)
assert agent.act(Move.UP, random.Random(1)) == Plan(Move.DOWN, order)
try:
    agent.act(Move.DOWN, random)
    assert False
except Stuck: pass
program.burn()
assert time.process_time() >= 0.5`,
      {
        'rules.py': `import abc, dataclasses, enum
class Agent(abc.ABC):
    @abc.abstractmethod
    def act(self, last, rng): ...
class Move(enum.Enum): UP, DOWN = 1, 2
class Stuck(Exception): pass
@dataclasses.dataclass(frozen=True)
class Plan:
    move: Move
    order: list`,
      },
    ));

  test('gives up on a call by thread, alarm or process, and goes on', () =>
    expectToPass(
      'import time\ndef square(n): return n * n\ndef wait():\n    while True: time.sleep(0.01)',
      `
import concurrent.futures as futures, multiprocessing, signal, sys, threading
threading.Thread(target=program.wait, daemon=True).start()
assert list(futures.ThreadPoolExecutor(3).map(program.square, range(9))) == [n * n for n in range(9)]
def ring(*_): raise TimeoutError
signal.signal(signal.SIGALRM, ring)
signal.setitimer(signal.ITIMER_REAL, 0.2)
try: program.wait()
except TimeoutError: pass
fork = multiprocessing.get_context('fork')
child = fork.Process(target=program.wait)
child.start(), child.join(0.2), child.terminate()
sys.modules['program'] = program
assert fork.Pool(2).map(program.square, [2, 3]) == [4, 9] and program.square(5) == 25`,
    ));

  test.skipIf(!hasNumpy)('gets NumPy arrays and scalars', () =>
    expectToPass(
      'import numpy as np\ndef run(x, f, rng): return f(x).T, x.sum(), rng.random(2), np.array([{}, 1])\ndef double(x): x *= 2',
      `
import numpy as np
x = np.arange(6, dtype=np.float32).reshape(2, 3)
turned, total, drawn, mixed = program.run(x, np.sin, np.random.default_rng(0))
assert type(turned) is np.ndarray and (turned == np.sin(x).T).all() and type(total) is np.float32 and total == 15
assert (drawn == np.random.default_rng(0).random(2)).all() and mixed.tolist() == [{}, 1]
program.double(x)
assert x.sum() == 30`,
    ),
  );
});
