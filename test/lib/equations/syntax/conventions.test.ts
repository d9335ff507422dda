import { expect, test } from 'vitest';
import { conventional } from '../../../../lib/equations/syntax/conventions.js';
import { valueAt, withValues } from '../../../../lib/equations/syntax/expression.js';
import { toText } from '../../../../lib/equations/syntax/notation.js';
import { anonymize, simplify } from '../../../../lib/equations/syntax/simplification.js';
import { read, XV } from '../tables.js';

test.each([
  ['a*exp(b*x*(x + c))', [Math.exp(-2), -0.5, -4], '1*exp(-0.5*(x - 2)^2)'],
  ['v/(v/x + 1)', [], 'x*v/(x + v)'],
  ['a*cos(b*x + c)', [-2, 3, 1 - Math.PI], '2*cos(3*x + 1)'],
  ['1/(1/x + v)', [], 'x/(x*v + 1)'],
  ['v + 1/(exp(v)/x + v + sin(v) + 2)', [], 'v + 1/(v + sin(v) + exp(v)/x + 2)'],
])('%s keeps its value, and is rewritten only if it gets no longer', (formula, values, text) => {
  const expression = simplify(withValues(anonymize(read(formula)), values));
  const rewritten = conventional(expression);
  expect(toText(rewritten, XV)).toBe(text);
  expect(valueAt(rewritten, [1.3, 0.4])).toBeCloseTo(valueAt(expression, [1.3, 0.4]), 12);
});
