import { expect, test } from 'vitest';
import { EquationProblem } from '../../../lib/equations/problem.js';
import { equationSettings } from '../../../lib/equations/settings.js';
import { readUnits } from '../../../lib/equations/units/columns.js';
import { tableOf } from './tables.js';

const data = tableOf({ x: [-2, 2], v: [1, 2] }, (x, v) => 10 + 3 * v + x * x, { noise: 0.002 });
const problem = new EquationProblem(data, equationSettings.parse({}), 1);
const evaluate = (code) => problem.evaluate(problem.parse(code).solution, [1]);

test('the task gives units and the dimensionless groups', async () => {
  const units = await readUnits({ ...data, file: 'a.csv', names: ['x', 'v', 'y'] }, 'x=m,v=m/s,y=s');
  const { task } = new EquationProblem({ ...data, units }, problem.settings, 1).describe();
  expect(task).toMatch(/- v: from .*, in m\/s/);
  expect(task).toContain('y is x/v times a number');
});

test('feedback names the input that the residuals follow, and none where they are noise', async () => {
  const { feedback } = await evaluate('a + b*v');
  expect(feedback).toMatch(/Along x, .*: \+\S+ near -1\..*, -\S+ near .*, \+\S+ near 1\.\d+\.$/);
  expect(feedback).not.toContain('Along v');
  expect((await evaluate('a + b*v + c*x^2')).feedback).toContain('No single input');
});

test('the survey lists the front, and no equation that a simpler one beats', async () => {
  const members = await Promise.all(['a + c*x^2', 'a + b*v + c*x', 'a + b*v + c*x^2'].map(evaluate));
  expect(problem.survey(members)!.split('\n').slice(1)).toEqual([
    expect.stringMatching(/: \S+x\^2 \+ [\d.]+$/),
    expect.stringMatching(/v \+ \S+x\^2/),
  ]);
});

test('a refusal names the part that fails', async () => {
  expect((await evaluate('a*v + b*log(x)')).reason).toMatch(/log\(x\) fails in \d+ of \d+ rows, where x runs from -/);
  expect((await evaluate('a*v + b/x')).reason).toMatch(/its divisor x runs from .* through zero/);
});
