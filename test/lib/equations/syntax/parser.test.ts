import { expect, test } from 'vitest';
import { constantsOf, valueAt, withValues } from '../../../../lib/equations/syntax/expression.js';
import { nameVariables } from '../../../../lib/equations/syntax/names.js';
import { parseEquation } from '../../../../lib/equations/syntax/parser.js';
import { read, XV } from '../tables.js';

const body = (...lines) => `def equation(x, v, params):\n${lines.map((line) => `    ${line}`).join('\n')}`;

/** Constants are 2, 3, 4 and so on, from left to right. */
function evaluate(expression, row) {
  return valueAt(
    withValues(
      expression,
      constantsOf(expression).map((_, slot) => slot + 2),
    ),
    row,
  );
}

test.each([
  ['a*x^2 + b', (x) => 2 * x * x + 3],
  ['y = -x**2 + 2**-v', (x, v) => -(x * x) + 2 ** -v],
  ['dy/dt = a×x² − v', (x, v) => 2 * x * x - v],
  ['f(x, v) = k*x/(k + v)', (x, v) => (2 * x) / (2 + v)],
  ['a*x⁴ + v⁻¹ + √(x² + 1)∗k₁', (x, v) => 2 * x ** 4 + 1 / v + Math.sqrt(x * x + 1) * 3],
  ['d²x/dt² = -x', (x) => -x],
  ['y(x) = -x', (x) => -x],
  ['def g(u):\n  return u*u\ny = a*g(x) + v', (x, v) => 2 * x * x + v],
  ['def f(x, v):\n  return g(x) + v\ndef g(u):\n  return u*u', (x, v) => x * x + v],
  ['def equation(x, params, tiny=0.5):\n  return params[0]*x + tiny', (x) => 2 * x + 0.5],
  [
    body('return np.clip(x, 0, np.inf) + np.clip(v, a_min=-np.inf, a_max=1)'),
    (x, v) => Math.max(x, 0) + Math.min(v, 1),
  ],
  ['e^(-x) + e*v + pi', (x, v) => Math.exp(-x) + 2 * v + Math.PI],
  ['exp(-lambda*x)', (x) => Math.exp(-2 * x)],
  ['ln(abs(x)) + log10(v*v) + cbrt(x)', (x, v) => Math.log(Math.abs(x)) + Math.log10(v * v) + Math.cbrt(x)],
  ['lambda x, v, a: a*x + v', (x, v) => 2 * x + v],
  ['u = x + v\nu *= a\nu', (x, v) => 2 * (x + v)],
  ['def f(p, q, k):\n  return k*p - q', (x, v) => 2 * x - v],
  ['def f(v, x):\r\n\treturn v - x', (x, v) => v - x],
  [body('"""Doc', 'string."""', '# note', 'a, b, *_ = params', 'return a*x + b*v  # law'), (x, v) => 2 * x + 3 * v],
  [
    body('(a, b) = params[:2]', 'c: float = params[2]', 'return (a*x +', '   b*v + c + params[0])'),
    (x, v) => 2 * x + 3 * v + 6,
  ],
  [body('return np.where((x > 0) & (v <= 1), x, -v)'), (x, v) => (x > 0 && v <= 1 ? x : -v)],
  [body('return x if not x > 0 and v > 0 else 7'), (x, v) => (!(x > 0) && v > 0 ? x : 7)],
  [body('return (0 < x < 2) * v + (x == v)'), (x, v) => (0 < x && x < 2 ? v : 0) + Number(x === v)],
  [
    body('return np.clip(x, 0, None) + np.clip(v, a_min=-1, a_max=1)'),
    (x, v) => Math.max(x, 0) + Math.min(1, Math.max(v, -1)),
  ],
  [body('return max(x, v, 0) - np.minimum(x, v)'), (x, v) => Math.max(x, v, 0) - Math.min(x, v)],
  [
    body('if x > 2:', '    return 1', 'elif x > 0:', '    v = v * 2', 'return v'),
    (x, v) => (x > 2 ? 1 : x > 0 ? 2 * v : v),
  ],
  [body('if x > 0:', '    u = x', 'else:', '    u = v', 'return u + 1'), (x, v) => (x > 0 ? x : v) + 1],
  [
    body('def g(u, k=3):', '    return k*u', 'x = np.asarray(x, dtype=float)', 'return g(x) + g(v, k=5)'),
    (x, v) => 3 * x + 5 * v,
  ],
  [`import numpy as np\n\n@njit\n${body('return math.sin(x)')}\n\nprint(equation(1, 2, [3]))`, (x) => Math.sin(x)],
])('code means what it would in Python: %j', (code, expected) => {
  for (const row of [
    [1.5, 0.5],
    [-0.5, 2],
    [3, 3],
    [-2, -1.5],
  ])
    expect(evaluate(read(code), row)).toBeCloseTo(expected(...row), 10);
});

test.each([
  [body('return np.gradient(v)'), /across rows/],
  [body('return x - x.mean()'), /across rows/],
  [body('return x - x[0]'), /across rows/],
  [body('return x / np.max(x)'), /across rows/],
  [body('return x / max(x)'), /across rows/],
  [body('for i in range(3):', '    x = x + 1', 'return x'), /not supported/],
  [body('__import__("os").system("true")', 'return x'), /not a known function/],
  [body('return constructor(x)'), /not a known function/],
  [body('u = x'), /no value/],
  [body('if x > 0:', '    return x'), /returns no value/],
  [body('return x, v'), /one number/],
  [body('return equation(x, v, params)'), /too long/],
  [body(...Array(60).fill('x = x*x'), 'return x'), /too long/],
  ['2x + 1', /syntax error after "2"/],
  ['x % 2', /operator/],
  ['a*√x', /"√x" is not a name/],
  ['log(y) = a + b*x', /left side is "log\(y\)"/],
  ['1/y = a + b/x', /left side/],
  ['y² = a*x', /left side/],
  ['y = a*x  # first\n  - b*v', /starts with -/],
  [body('return params[0]*x', '+ params[1]*v'), /starts with \+/],
  ['def equation(x, speed, params):\n  return params[0]*x + speed', /"speed" is not a column/],
  ['a*x + y', /column to predict/],
  ['sin(x, v)', /1 plain argument/],
  [`${'('.repeat(3000)}x${')'.repeat(3000)}`, /nested|syntax/],
  ['', /no value/],
])('what is no equation of one row is refused with the reason: %#', (code, reason) => {
  expect(parseEquation(code, XV)).toEqual({ ok: false, reason: expect.stringMatching(reason) });
});

test('any headers get distinct identifiers that Python accepts', () => {
  const headers = [
    'Time (s)',
    'Température [°C]',
    'lambda',
    'λ',
    'sin',
    'E',
    '2θ',
    '温度',
    'v (m/s)',
    'v (km/h)',
    'np',
    'Time',
  ];
  const identifiers = nameVariables(headers, 'a/b').inputs.map(({ identifier }) => identifier);
  expect(identifiers.join(' ')).toBe('Time_s Temperature lambda_ lambda__2 sin_ E x_2theta x8 v_m_s v_km_h np_ Time');
});

test.each([
  'Wave length (nm)*lambda + sin(sin) + E*Température',
  '`Wave length`*lambda_ + sin(sin_) + E*Temperature',
  'Wave_length*"lambda" + sin(sin) + E*Température [K]',
])('a formula may name columns by header or identifier: %s', (formula) => {
  const variables = nameVariables(['Wave length (nm)', 'lambda', 'sin', 'E', 'Température [K]'], 'y');
  expect(valueAt(read(formula, variables), [2, 3, 4, 5, 6])).toBeCloseTo(6 + Math.sin(4) + 30);
});

test('an equation of thousands of errors is refused at the first', () => {
  const variables = { inputs: [{ name: 'x', identifier: 'x' }], target: { name: 'y', identifier: 'y' } };
  const { reason } = parseEquation(`x = x*x\n${'(1. \t'.repeat(3800)}`, variables);
  expect(reason).toContain('syntax error');
});
