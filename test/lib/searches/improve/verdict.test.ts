// What is made of an OpenEvolve evaluator's result.
import { describe, expect, test, vi } from 'vitest';
import { folderOf, hasPython, improveHere, measuredBy } from '../../programs/tasks.js';

const evaluating = (body) => ({
  'initial_program.py': 'def f(): return 1',
  'evaluator.py': `import runpy\nfrom openevolve import EvaluationResult as Result\ndef evaluate(path):\n${body}`,
});
const verdictOn = async (result) => (await measuredBy(evaluating(`    return ${result}`), ['x = 1']))[0];
const SWALLOWING = evaluating(`    try: return {'combined_score': -runpy.run_path(path)['f']()}
    except Exception: return {'combined_score': 0}`);

describe.skipIf(!hasPython)("an OpenEvolve evaluator's result", () => {
  test.each(["{'hits': 1, 'misses': 90}", "{'loss': 3}"])('%s is no score', async (result) => {
    expect((await verdictOn(result)).reason).toContain('no combined_score');
  });

  test.each([
    "{'accuracy': 0.5, 'complexity': 9}",
    "{'combined_score': 0.5, 'error': 0.25}",
    "Result({'combined_score': 0.5}, {'error': '', 'stderr': 'a warning'})",
  ])('%s is a score', async (result) => {
    expect((await verdictOn(result)).score).toBe(0.5);
  });

  test.each([
    "Result({'combined_score': 3}, {'error': b'broke'})",
    "{'combined_score': 0, 'error': ValueError('broke')}",
    "Result({'combined_score': 0}, {'error_message': 'broke'})",
  ])('%s makes the candidate invalid', async (result) => {
    expect(await verdictOn(result)).toMatchObject({ kind: 'rejected', reason: expect.stringContaining('broke') });
  });

  test('a failure that it swallows does not outrank a negative score', async () => {
    const results = await measuredBy(SWALLOWING, ['def f(): return 2', 'def f(:', 'def f(): return missing']);
    expect(results.map(({ score, reason }) => score ?? /\w+Error/.exec(reason)[0])).toEqual([
      -2,
      'SyntaxError',
      'NameError',
    ]);
  });

  test('a broken start is refused before any call', async () => {
    const script = vi.fn();
    const folder = folderOf({ ...SWALLOWING, 'initial_program.py': 'def f(): return missing' });
    await expect(improveHere(folder, script)).rejects.toThrow(/starting program[^]*NameError/);
    expect(script).not.toHaveBeenCalled();
  });

  test('every artifact gets a share of the feedback', async () => {
    const { feedback } = await verdictOn(
      "Result({'combined_score': 1}, {'a': 'x' * 9000, 'b': 'y' * 9000 + 'end', 'c': 'Short.'})",
    );
    expect(feedback).toMatch(/^a: x{500,}…x+\nb: y{500,}…y+end\nc: Short\.$/);
  });
});
