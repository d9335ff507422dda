import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  add,
  call,
  complexityOf,
  constant,
  constantsOf,
  input,
  literal,
  mul,
  nodesOf,
  power,
  valueAt,
} from '../../../../lib/equations/syntax/expression.js';
import { toNumpy, toText } from '../../../../lib/equations/syntax/notation.js';
import { anonymize, simplify } from '../../../../lib/equations/syntax/simplification.js';
import { read, XV } from '../tables.js';

const { tree } = fc.letrec((self) => ({
  tree: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(input(0), input(1), input(0), literal(-1), literal(2), constant(0.7), constant(-1.3)),
    fc.array(self('tree'), { minLength: 2, maxLength: 3 }).map((args) => add(...args)),
    fc.array(self('tree'), { minLength: 2, maxLength: 3 }).map((args) => mul(...args)),
    fc.tuple(self('tree'), fc.constantFrom(-2, -1, 0.5, 2, 3)).map(([base, exponent]) => power(base, exponent)),
    fc.tuple(self('tree'), self('tree')).map((args) => call('pow', ...args)),
    fc
      .tuple(fc.constantFrom('exp', 'log', 'sin', 'cos', 'tanh', 'abs'), self('tree'))
      .map(([name, arg]) => call(name, arg)),
  ),
}));

function keepsValues(change) {
  const property = fc.property(tree, fc.constantFrom([0.83, 1.37], [-0.61, 0.29]), (expression, row) => {
    const sizes = nodesOf(expression).map((node) => Math.abs(valueAt(node, row)));
    fc.pre(sizes.every((size) => size > 1e-4 && size < 1e4));
    expect(valueAt(change(expression), row) / valueAt(expression, row)).toBeCloseTo(1, 5);
  });
  fc.assert(property, { numRuns: 1500, seed: 1 });
}

test('simplifying keeps the value', () => keepsValues(simplify));

test('printed code reads back with the same value', () => {
  keepsValues((expression) => read(toNumpy(expression, XV)));
  keepsValues((expression) => read(toNumpy(simplify(expression), XV)));
});

test.each([
  ['a*b*x + c*x', 1],
  ['a*(b*x + c)', 2],
  ['a*x/(b + c*x)', 2],
  ['a*exp(b*x + c)', 2],
  ['a*(b*x)**2', 1],
])('%s keeps only the constants that data can determine', (formula, count) => {
  expect(constantsOf(simplify(anonymize(read(formula))))).toHaveLength(count);
});

test.each([
  ['x*x*v/x', 'x*v', 3],
  ['-x + 1', '1 - x', 3],
  ['sqrt(x^2)', 'sqrt(x^2)', 5],
  ['sin(x + pi/2)/v', 'cos(x)/v', 5],
])('%s is written as %s', (formula, text, complexity) => {
  const simple = simplify(read(formula));
  expect([toText(simple, XV), complexityOf(simple)]).toEqual([text, complexity]);
});
