// Writes an expression as plain text, Python and LaTeX.
import {
  call,
  factorsOf,
  isLiteral,
  isNumber,
  isOperation,
  literal,
  mul,
  power,
  usesInput,
  type Constant,
  type Expression,
  type Literal,
} from './expression.js';
import { UNARY, type UnaryName } from './functions.js';
import { factorsOfNamed } from './numbers.js';
import { GREEK, timeLegend, type Variables } from './names.js';

interface Notation {
  input(index: number): string;
  number(node: Literal | Constant): string;
  /** Absent where the name is taken by a column. */
  pi?: string;
  group(text: string): string;
  product(factors: string[]): string;
  /** `below` holds at least one factor. */
  fraction(above: Expression[], below: Expression[]): string;
  power(base: string, exponent: Expression): string;
  call(name: UnaryName | 'sqrt' | 'min' | 'max', args: string[]): string;
  where(args: string[]): string;
}

const isSigned = (node: Expression): node is Literal | Constant =>
  isNumber(node) && node.value < 0 && !('name' in node);
const isDivisor = (node: Expression): boolean =>
  node.op === 'pow' && node.args[1].op === 'literal' && node.args[1].value < 0;
const isRoot = (node: Expression): boolean => node.op === 'pow' && isLiteral(node.args[1], 0.5);

function splitSign(term: Expression): [boolean, Expression] {
  const [first, ...rest] = factorsOf(term);
  if (!isSigned(first)) return [false, term];
  return [true, isLiteral(first, -1) ? mul(...rest) : mul({ ...first, value: -first.value }, ...rest)];
}

/** Spells out each fixed number that has a name, such as 1/(4π), among the factors beside it. */
function withNames(node: Expression): Expression {
  if (node.op === 'literal') {
    const factors = factorsOfNamed(Math.abs(node.value));
    return factors ? mul(...(node.value < 0 ? [literal(-1)] : []), ...factors) : node;
  }
  if (!isOperation(node)) return node;
  if (node.op === 'mul')
    return mul(...node.args.flatMap((arg) => (arg.op === 'literal' ? factorsOf(withNames(arg)) : [withNames(arg)])));
  return call(node.op, ...node.args.map(withNames));
}

/** A product within a product would be written in brackets, as in (-k)*x. */
function flatProducts(node: Expression): Expression {
  if (!isOperation(node)) return node;
  const args = node.args.map(flatProducts);
  return call(node.op, ...(node.op === 'mul' ? args.flatMap(factorsOf) : args));
}

const writeWhole = (expression: Expression, notation: Notation): string =>
  write(flatProducts(notation.pi ? withNames(expression) : expression), notation);

function write(node: Expression, notation: Notation): string {
  if (notation.pi && isLiteral(node, Math.PI)) return notation.pi;
  if (node.op === 'input') return notation.input(node.index);
  if (isNumber(node)) return notation.number(node);
  const [negative, magnitude] = splitSign(node);
  if (negative) return `-${writeFactor(magnitude, notation, true)}`;
  if (node.op === 'add') {
    const terms = node.args.map(splitSign);
    // `1 - x` reads better than `-x + 1`.
    const lead = terms.findIndex(([minus]) => !minus);
    if (lead > 0) terms.unshift(...terms.splice(lead, 1));
    return terms
      .map(([minus, term], i) => (i ? (minus ? ' - ' : ' + ') : minus ? '-' : '') + writeFactor(term, notation, true))
      .join('');
  }
  if (node.op === 'mul' || isDivisor(node)) {
    const above = factorsOf(node).filter((factor) => !isDivisor(factor));
    const below = factorsOf(node).flatMap((factor) =>
      factor.op === 'pow' && isDivisor(factor) ? [power(factor.args[0], -(factor.args[1] as Literal).value)] : [],
    );
    return below.length
      ? notation.fraction(above, below)
      : notation.product(above.map((factor) => writeFactor(factor, notation)));
  }
  if (node.op === 'pow') {
    const [base, exponent] = node.args;
    return isRoot(node)
      ? notation.call('sqrt', [write(base, notation)])
      : notation.power(writeAtom(base, notation), exponent);
  }
  const args = node.args.map((arg) => write(arg, notation));
  return node.op === 'where' ? notation.where(args) : notation.call(node.op, args);
}

function writeFactor(node: Expression, notation: Notation, isTerm = false): string {
  const text = write(node, notation);
  const loose = node.op === 'add' || text.startsWith('-') || (!isTerm && (node.op === 'mul' || isDivisor(node)));
  return loose ? notation.group(text) : text;
}

function writeAtom(node: Expression, notation: Notation): string {
  const text = write(node, notation);
  const loose = node.op === 'add' || node.op === 'mul' || (node.op === 'pow' && !isRoot(node));
  return loose || (isNumber(node) && /^-|\^/.test(text)) ? notation.group(text) : text;
}

const namesPi = ({ inputs, target }: Variables): boolean =>
  [...inputs, target].some(({ identifier }) => identifier === 'pi');

function codeNotation(variables: Variables, numpy: boolean, number: Notation['number']): Notation {
  const notation: Notation = {
    input: (index) => variables.inputs[index].identifier,
    number,
    pi: numpy ? 'np.pi' : namesPi(variables) ? undefined : 'pi',
    group: (text) => `(${text})`,
    product: (factors) => factors.join('*'),
    fraction: (above, below) => `${writeFactor(mul(...above), notation, true)}/${writeFactor(mul(...below), notation)}`,
    power: (base, exponent) => `${base}${numpy ? '**' : '^'}${writeAtom(exponent, notation)}`,
    call: (name, args) => `${numpy ? `np.${name.replace(/^(min|max)$/, '$1imum')}` : name}(${args.join(', ')})`,
    where: ([a, b, yes, no]) => `${numpy ? 'np.' : ''}where(${a} < ${b}, ${yes}, ${no})`,
  };
  return notation;
}

/** Sizes from 10⁻⁴ up to 10⁷ are written in plain digits, and the rest with an exponent. */
export function formatNumber(value: number, digits = 6): string {
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size === 0 || (size >= 1e-4 && size < 1e7) ? String(rounded) : rounded.toExponential().replace('e+', 'e');
}

/** A formula that `parseEquation` reads back. Named constants appear by name, and others rounded. */
export function toText(expression: Expression, variables: Variables, digits?: number): string {
  const number: Notation['number'] = (node) =>
    (node.op === 'constant' && node.name) || formatNumber(node.value, digits);
  return writeWhole(expression, codeNotation(variables, false, number));
}

/** A NumPy expression. Named constants appear by name, and others in full. */
export function toNumpy(expression: Expression, variables: Variables): string {
  // Python reads plain digits as an integer, and NumPy holds none beyond 64 bits.
  const inFull = (value: number): string => (Math.abs(value) < 1e15 ? String(value) : value.toExponential());
  const number: Notation['number'] = (node) => (node.op === 'constant' && node.name) || inFull(node.value);
  return writeWhole(expression, codeNotation(variables, true, number));
}

/** A module that defines `equation`. Its arguments are `arrays`, which may be numbers, and then any `others`. */
export function pythonModule(
  variables: Variables,
  about: string,
  body: string[],
  arrays = variables.inputs.map(({ identifier }) => identifier),
  others: string[] = [],
): string {
  // Quoted as JSON in a comment, a header cannot end the line that it is on.
  const legend = [...variables.inputs, variables.target]
    .filter(({ name, identifier }) => name !== identifier)
    .map(({ name, identifier }) => `${identifier}: ${JSON.stringify(name)}`);
  const lines = [
    `"""${about}"""`,
    ...[...legend, ...timeLegend(variables)].map((line) => `# ${line}`),
    ...arrays.map((name) => `${name} = np.asarray(${name}, dtype=float)`),
    ...body,
  ];
  const head = `import numpy as np\n\n\ndef equation(${[...arrays, ...others].join(', ')}):\n`;
  return head + lines.map((line) => `    ${line}\n`).join('');
}

/** As an array of the first input's shape, even where it uses no input. */
export function toArray(expression: Expression, variables: Variables): string {
  const body = toNumpy(expression, variables);
  return usesInput(expression) ? body : `np.full_like(${variables.inputs[0]?.identifier}, ${body})`;
}

export function toPythonModule(expression: Expression, variables: Variables): string {
  return pythonModule(variables, `Predicts ${variables.target.identifier}.`, [
    `return ${toArray(expression, variables)}`,
  ]);
}

function latexName(identifier: string): string {
  const symbol = (word: string): string => {
    const isGreek = GREEK.includes(word)
      ? word !== 'omicron'
      : /^(Gamma|Delta|Theta|Lambda|Xi|Pi|Sigma|Phi|Psi|Omega)$/.test(word);
    return isGreek ? `\\${word}` : /^(.|\d+)$/.test(word) ? word : `\\mathrm{${word}}`;
  };
  const [head, ...tail] = identifier
    .replace(/^([A-Za-z]+)(\d+)$/, '$1_$2')
    .split('_')
    .filter(Boolean);
  if (tail.length === 0) return symbol(head);
  return tail.length === 1 ? `${symbol(head)}_{${symbol(tail[0])}}` : `\\mathrm{${[head, ...tail].join('\\_')}}`;
}

/** The whole equation, with its left side. */
export function toLatex(expression: Expression, { inputs, target }: Variables, digits?: number): string {
  const group = (text: string): string => `\\left(${text}\\right)`;
  const notation: Notation = {
    input: (index) => latexName(inputs[index].identifier),
    number: ({ value }) => formatNumber(value, digits).replace(/e(.+)/, ' \\times 10^{$1}'),
    pi: namesPi({ inputs, target }) ? undefined : '\\pi',
    group,
    product: (factors) =>
      factors.reduce((text, factor) => `${text}${/^\d/.test(factor) ? ' \\cdot ' : ' \\, '}${factor}`),
    fraction: (above, below) => `\\frac{${write(mul(...above), notation)}}{${write(mul(...below), notation)}}`,
    power: (base, exponent) => `${base}^{${write(exponent, notation)}}`,
    call: (name, args) => {
      if (name === 'sqrt') return `\\sqrt{${args[0]}}`;
      if (name === 'abs') return `\\left|${args[0]}\\right|`;
      return (name === 'min' || name === 'max' ? `\\${name}` : UNARY[name].latex) + group(args.join(', '));
    },
    where: ([a, b, yes, no]) => `\\begin{cases} ${yes} & ${a} < ${b} \\\\ ${no} & \\text{otherwise} \\end{cases}`,
  };
  return `${latexName(target.identifier)} = ${writeWhole(expression, notation)}`;
}
