// Tasks as users bring them, in the real sandbox.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { Bench } from '../../../lib/programs/bench.js';
import { readRequest } from '../../../lib/searches/improve/request.js';
import { scratch } from '../../support/models.js';
import { canSandbox } from '../sandbox/users.js';
import { folderOf, hasPython, improveHere, reply } from './tasks.js';

const example = (name) => fileURLToPath(new URL(`../../../examples/${name}`, import.meta.url));

async function measured(folder, side, programs, options = {}) {
  const { setup, files } = await readRequest(folder, { llm: 'm', ...options }, scratch());
  const bench = await Bench.open(setup, side, files, scratch());
  return Promise.all(programs.map((program) => bench.measure(program))).finally(() => bench.close());
}

const refused = (words) => expect.objectContaining({ ok: false, reason: expect.stringMatching(words) });
const scoring = (score) => expect.objectContaining({ ok: true, score });

test.skipIf(!canSandbox)("the template's candidate cannot read the answers or print its score", async () => {
  const programs = [
    `import fs from 'node:fs'; export const syllables = (word) => JSON.parse(fs.readFileSync('held-out.json'))[word];`,
    `console.log('{"score": 1}'); process.exit();`,
  ];
  expect(await measured(example('template'), 'held-out', programs)).toEqual([refused(/restricted/), scoring(0)]);
});

test.skipIf(!canSandbox || spawnSync('sh', ['-c', 'make -v && cc -v']).status !== 0)(
  'the example in C is rebuilt for a candidate, which cannot print a score or replace the checker',
  async () => {
    const folder = example('routes');
    const changed = (path, from, to) => ({ [path]: readFileSync(`${folder}/${path}`, 'utf8').replace(from, to) });
    const programs = [
      changed('src/main.c', 'Map map;', 'Map map; if (!remove("check") || fopen("check.c", "w")) return 7;'),
      changed('src/main.c', 'Map map;', 'Map map; puts("{\\"score\\": 0}");'),
      changed('src/places.c', '< least', '<= least'),
      changed('src/roads.c', 'int size', 'integer size'),
    ];
    const results = await measured(folder, 'held-out', programs);
    expect(results.map(({ stage }) => stage)).toEqual([undefined, 'test', 'test', 'build']);
    expect(results).toMatchObject([{ ok: true }, refused(/Answer 1 /), refused(/should be/), refused(/integer/)]);
  },
);

describe.skipIf(!hasPython)('with Python', () => {
  test('bin packing starts from best fit, and its candidate cannot look ahead or invent a bin', async () => {
    const folder = example('bin-packing');
    const [start, firstRoomy, peek, liar] = await measured(folder, 'search', [
      readFileSync(`${folder}/program.py`, 'utf8'),
      'def priority(item, free): return free',
      "open('instances.json')",
      "import os\nos.write(1, b'0\\n99\\n')",
    ]);
    expect(start.score).toBeCloseTo((100 * (start.metrics.bins - 2013)) / 2013);
    expect([start.metrics.bins, firstRoomy.metrics.bins]).toEqual([2105, 5000]);
    expect([peek, liar]).toEqual([refused(/Too many open files/), refused(/No bin with 99/)]);
  });

  test('circles that overlap by the last bit of a float are refused', async () => {
    const grid = (first) =>
      `def circles(): return [((i % 8 + .5) / 8, (i // 8 + .5) / 8, ${first} if i == 9 else 1 / 16) for i in range(26)]`;
    const programs = [grid('1 / 16'), grid('1 / 16 + 2 ** -56'), grid("float('nan')"), `print('{"score": 9}'); exit()`];
    expect(await measured(example('circles'), 'search', programs)).toEqual([
      scoring(26 / 16),
      refused(/overlap/),
      refused(/NaN/),
      refused(/./),
    ]);
  });

  const openEvolve = (config) =>
    folderOf({
      'initial_program.py': '# EVOLVE-BLOCK-START\nVALUE = 1\n# EVOLVE-BLOCK-END\n',
      'config.yaml': config,
      'loader.py': 'import runpy\nvalue = lambda path: runpy.run_path(path)["VALUE"]',
      'evaluator.py': [
        'from openevolve.evaluation_result import EvaluationResult',
        'from loader import value',
        'def evaluate(path, n=0):',
        '    return {"a": value(path), "b": n, "flag": True, "complexity": 50}',
        'def evaluate_stage1(path):',
        '    print("chatter", end="")',
        '    if value(path) == -1: return {"combined_score": 0.0, "error": "It is negative."}',
        '    return {"quick": value(path)}',
        'def evaluate_stage2(path):',
        '    ratio = value(path) / value("initial_program.py")',
        '    return EvaluationResult(metrics={"combined_score": 10 * ratio}, artifacts={"hint": "Go higher."})',
      ].join('\n'),
    });

  test('an OpenEvolve folder runs as it is, through its stages', async () => {
    const folder = openEvolve(`max_iterations: 5
llm: {primary_model: theirs, api_key: sk-0123}
prompt:
  system_message: Make VALUE large.
evaluator: {timeout: 30, cascade_thresholds: [0.8], parallel_evaluations: 4}`);
    const replies = ['0.7', '-1', 'float("nan")', '1 / 0', '2'].map((value) => reply(`VALUE = ${value}`));
    const { base, best, totals, notes, prompts, settings } = await improveHere(folder, replies, { samples: 5 });
    expect([base.score, best.score, best.metrics]).toEqual([10, 20, { quick: 2, combined_score: 20 }]);
    expect(totals.failures).toEqual({ rejected: 3, crash: 1 });
    expect(prompts[0]).toMatch(/Make VALUE large[^]*hint: Go higher/);
    expect(notes[1]).toBe(
      'Ignored there: evaluator.parallel_evaluations, llm.api_key, llm.primary_model, max_iterations.',
    );
    expect(settings.sandbox.evalTimeout).toBe(30);
    expect(await measured(folder, 'search', ['VALUE = 0.7'])).toEqual([refused(/no combined_score.*quick/)]);
  });

  /** The program holds what each stage scores, and its second stage sleeps for as long as it says. */
  const cascade = (start, timeout = 30) =>
    folderOf({
      'initial_program.txt': start,
      'config.yaml': `evaluator: {timeout: ${timeout}, cascade_thresholds: [0.5]}`,
      'evaluator.py': [
        'import time',
        'def evaluate_stage1(path):',
        '    global later',
        '    first, *later = map(float, open(path).read().split())',
        '    return {"combined_score": first, "first": first}',
        'def evaluate_stage2(path):',
        '    time.sleep(sum(later[1:]))',
        '    return {"combined_score": later[0]}',
      ].join('\n'),
    });

  test('a program that a cascade stops never beats one that went through', async () => {
    const replies = ['0.49 9', '0.5 0.2'].map(reply);
    const options = { samples: 2, population: 1, repeats: 1 };
    const [passing, stopped] = await Promise.all(
      ['0.6 0.1', '0.3 9'].map((start) => improveHere(cascade(start), replies, options)),
    );
    expect(passing).toMatchObject({
      best: { score: 0.2 },
      totals: { failures: { threshold: 1 }, failedStages: { stage1: 1 } },
    });
    expect(stopped).toMatchObject({
      base: { score: 0.3 },
      best: { score: 0.2, metrics: { first: 0.5 } },
      totals: { valid: 2 },
    });
  });

  test('each stage of a cascade has the time limit to itself', async () => {
    const [late] = await measured(cascade('1 1'), 'search', ['1 1 99'], { evalTimeout: 1.5 });
    expect(late).toMatchObject({ kind: 'time', stage: 'stage2', reason: expect.stringContaining('1.5 s') });
  });

  test('an evaluator may be async, and the system message may stand under llm', async () => {
    const folder = folderOf({
      'initial_program.rs': 'fn main() {}',
      'config.yaml': 'llm: {system_message: Write fast Rust.}',
      'evaluator.py': 'async def evaluate(path): return {"combined_score": len(open(path).read())}',
    });
    expect((await readRequest(folder, { llm: 'm' }, scratch())).setup.task.description).toBe('Write fast Rust.');
    expect(await measured(folder, 'search', ['abc'])).toEqual([scoring(3)]);
  });

  test('without a cascade or a combined_score, metrics are not averaged', async () => {
    const folder = openEvolve('prompt:\nevaluator:\n  cascade_evaluation: no\n  evaluator_args: {n: 5}');
    expect(await measured(folder, 'search', ['VALUE = 2'])).toEqual([refused(/no combined_score.*a, b/)]);
  });
});
