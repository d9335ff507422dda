import { describe, expect, test } from 'vitest';
import { Script } from '../../../../lib/programs/shinka/literals.js';
import { readRequest } from '../../../../lib/searches/improve/request.js';
import { scratch } from '../../../support/models.js';
import { folderOf, hasPython, improveHere, measuredBy, reply } from '../tasks.js';

test.each([
  ['Config(a=1, m="x\\ty\\u00e9\\d")', 'x\tyé\\d'],
  ['text: str = """\r\n Go.\r\n""".strip()\r\nconfig["evo"]["m"] = text', 'Go.'],
  ['def main():\n  c.m = (A  # why\n    + r"\\n" "!")\nA = "a"', 'a\\n!'],
  ['N = 1_000\nd = {"m": f"{N} of {{x}}"}', '1000 of {x}'],
  ['m = textwrap.dedent("""\\\n    a\n      b""")\nConfig(m=m)', 'a\n  b'],
  ['Config(m=dict(n=-3, fast=True))', { n: '-3', fast: 'True' }],
  ['Config(m=Path("prompt.txt").read_text())', null],
  ['m = "a"\nm += "b"', null],
  ['m = m + m', null],
  ['# m = "a"\nConfig(m=None)', undefined],
])('the script %j gives %j', (text, value) => expect(new Script(text).valueOf('m')).toEqual(value));

const requestOf = (files, options) =>
  readRequest(folderOf({ 'evaluate.py': '', 'initial.jl': 'x', ...files }), { llm: 'm', ...options }, scratch());

test('the message, the limit and the arguments come from the script and the YAML that it loads', async () => {
  const files = {
    'run_evo.py': 'config = load("small.yaml")\nEvolutionConfig(task_sys_msg=config["message"])\nJob(time="00:01:30")',
    'small.yaml': 'evo_config: {task_sys_msg: Small.}\njob_config: {extra_cmd_args: {size: 3}}',
    'large.yaml': 'evo_config: {task_sys_msg: Large., init_program_path: examples/other.go}',
    'other.go': 'y',
    'results/first/gen_0/metrics.json': '{}',
  };
  const { setup, files: copied } = await requestOf(files);
  expect(setup).toMatchObject({ task: { description: 'Small.', program: 'initial.jl' }, sandbox: { evalTimeout: 90 } });
  expect(setup.task.command.at(-1)).toContain('["--size","3"]');
  expect(copied.filter(({ path }) => path.startsWith('results'))).toEqual([]);
  expect((await requestOf(files, { config: 'large.yaml' })).setup.task).toMatchObject({
    description: 'Large.',
    program: 'other.go',
  });
  await expect(requestOf({ 'run_evo.py': 'Job(extra_cmd_args=load())' })).rejects.toThrow('plain dictionary');
});

describe.skipIf(!hasPython)('a ShinkaEvolve folder', () => {
  const main = (body) => `import argparse, json, sys
parser = argparse.ArgumentParser()
parser.add_argument('--program_path')
parser.add_argument('--results_dir')
given = parser.parse_args()
${body}`;

  test('is scored by run_shinka_eval, with its candidate apart and its private metrics unseen', async () => {
    const evaluator = main(`from shinka.core import run_shinka_eval
def aggregate(results):
    print('hidden', file=sys.stderr)
    return {'combined_score': sum(results), 'public': {'runs': len(results), 'mood': 'calm'}, 'private': {'hidden': 7},
            'also': 'hidden', 'text_feedback': ['Go', 'on.'], 'extra_data': object()}
if __name__ == '__main__':
    metrics, correct, error = run_shinka_eval(given.program_path, given.results_dir, 'run', 2, aggregate_metrics_fn=aggregate,
        validate_fn=lambda result: (result >= 0, 'Negative.'), run_workers=2)
    print(metrics)`);
    const programs = ['10 * seed', '-1', '1 / 0', 'len(open("/task/evaluate.py").read())', 'float("inf")'];
    const results = await measuredBy(
      { 'initial.py': 'def run(seed): return 0', 'evaluate.py': evaluator },
      programs.map((value) => `def run(seed): return ${value}`),
    );
    expect(results[0]).toEqual({ ok: true, score: 30, metrics: { runs: 2 }, feedback: 'Go\non.\nmood: calm' });
    const reasons = [/Negative[^]*Go\non/, /ZeroDivisionError/, /PermissionError/, /finite/];
    expect(results.slice(1)).toMatchObject(
      reasons.map((words) => ({ ok: false, reason: expect.stringMatching(words) })),
    );
    expect(JSON.stringify(results)).not.toContain('hidden');
  });

  test('is searched with its message and public metrics in the prompts, and nothing private', async () => {
    const evaluator = main(`from shinka.core import run_shinka_eval
aggregate = lambda results: {'combined_score': results[0], 'public': {'shown': 5}, 'private': {'hidden': 7}}
print(run_shinka_eval(given.program_path, given.results_dir, 'run', 1, aggregate_metrics_fn=aggregate))`);
    const folder = folderOf({
      'initial.py': 'def run(seed): return 1',
      'evaluate.py': evaluator,
      'run_evo.py': 'Config(task_sys_msg="Go high.")',
    });
    const replies = ['2', 'len(open("/task/evaluate.py").read())'].map((value) =>
      reply(`def run(seed): return ${value}`),
    );
    const { best, totals, prompts } = await improveHere(folder, replies, { samples: 2, repeats: 0 });
    expect([best.score, totals.failures]).toEqual([2, { rejected: 1 }]);
    expect(prompts[0]).toMatch(/Go high[^]*shown 5/);
    expect(prompts.join()).not.toContain('hidden');
  });

  test('may write its own results, for a program in another language', async () => {
    const evaluator = main(`text = open(given.program_path).read()
print('hidden', file=sys.stderr)
json.dump({'combined_score': int(text)}, open(given.results_dir + '/metrics.json', 'w'))
json.dump({'correct': text != '9', 'error': ''}, open(given.results_dir + '/correct.json', 'w'))`);
    const results = await measuredBy({ 'initial.go': 'start', 'evaluate.py': evaluator }, ['2', '9', 'x', 'start']);
    expect(results).toMatchObject([
      { score: 2 },
      { kind: 'rejected' },
      { reason: expect.stringMatching(/^ValueError/) },
      { ok: false },
    ]);
    expect(results.map((result) => JSON.stringify(result).includes('hidden'))).toEqual([false, false, false, true]);
  });
});
