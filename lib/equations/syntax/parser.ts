// Reads a formula or a NumPy function into an expression, by walking its syntax tree. Nothing is executed.
import type { SyntaxNode, Tree } from '@lezer/common';
import { parser } from '@lezer/python';
import type { Parsed } from '../../coevo/problem.js';
import type { Expression } from './expression.js';
import { Interpreter } from './interpreter.js';
import { MAX_QUOTED, Refusal } from './tree.js';
import { substituteHeaders, type Variables } from './names.js';
import { FUNCTIONS } from './vocabulary.js';

/** Far longer than any equation, and short enough to parse at once. */
const MAX_CHARACTERS = 20_000;
/** The syntax tree is read by recursion, which must not overflow the stack. */
const MAX_DEPTH = 250;

const SYMBOLS: Record<string, string> = {
  '^': '**',
  '−': '-',
  '–': '-',
  '×': '*',
  '·': '*',
  '⋅': '*',
  '÷': '/',
  '∗': '*',
  '√(': 'sqrt(',
  '\u00a0': ' ',
};

/** Rewrites notation that is usual on paper and wrong in Python, such as x² or a left side. */
function toPython(text: string, variables: Variables): string {
  let lines = text
    .replace(/\r\n?/g, '\n')
    .split('\n')
    .filter((line) => line.trim());
  const indent = lines[0]?.match(/^\s*/)![0] ?? '';
  lines = lines.map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line));
  const code = lines.join('\n');
  if (/^\s*def\s|\blambda\s[^:\n]*:/m.test(code)) return withPlainSymbols(code);
  const formula = withPlainSymbols(substituteHeaders(code, variables).replace(/\blambda\b/g, 'lambda_'));
  return lines.length === 1 && !formula.includes(';') ? rightSideOf(formula, variables) : formula;
}

function withPlainSymbols(code: string): string {
  return code
    .replace(/[⁺⁻]?[⁰¹²³⁴-⁹]+/g, (exponent) => `^${exponent.normalize('NFKC')}`)
    .replace(/[\^−–×·⋅∗÷\u00a0]|√\(/g, (symbol) => SYMBOLS[symbol]);
}

/** A left side such as `f(x) =` or `dy/dt =` only names the target. One such as `log(y) =` would change the equation. */
function rightSideOf(formula: string, { inputs, target }: Variables): string {
  const [whole = '', left = ''] = /^((?:[^=<>!()#]|\([^=()]*\))+)=(?!=)\s*/.exec(formula) ?? [];
  const name = /^([\p{L}\p{N}_]+)\s*(\([^()]*\)\s*)?$/u.exec(left);
  const isName = name && !(name[2] && FUNCTIONS.has(name[1]));
  const words = left.split(/[^\p{L}\p{N}_]+/u);
  if (!isName && [...inputs, target].some(({ identifier }) => words.includes(identifier))) {
    throw new Refusal(`Its left side is "${left.trim().slice(0, MAX_QUOTED)}". Solve it for the column to predict.`);
  }
  return formula.slice(whole.length);
}

/** Python would take a line such as `+ b*v` for a statement of its own, and lose a part of the formula. */
function isStrayTerm(node: SyntaxNode, code: string): boolean {
  if (node.name !== 'ExpressionStatement' || !'+-'.includes(code[node.from])) return false;
  let before = node.prevSibling;
  while (before?.name === 'Comment') before = before.prevSibling;
  return /^(Assign|Update|Return|Expression)Statement$/.test(before?.name ?? '');
}

function syntaxError(code: string, at: number): Refusal {
  const before = code.slice(0, at).trimEnd().split('\n').at(-1)!.trim().slice(-40);
  const place = before ? `after "${before}"` : 'at its start';
  return new Refusal(`It has a syntax error ${place}. Close every bracket, and write each product with *.`);
}

/** Stops at the first error, since recovering from thousands of them takes very long. */
const strictParser = parser.configure({ strict: true });

function treeOf(code: string): Tree {
  try {
    return strictParser.parse(code);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw syntaxError(code, Number(/\d+/.exec(error.message)?.[0] ?? code.length));
  }
}

function syntaxOf(code: string): SyntaxNode {
  const tree = treeOf(code);
  let depth = 0;
  tree.iterate({
    enter: ({ type, from, node }) => {
      if (++depth > MAX_DEPTH) throw new Refusal('It is nested too deeply. Write a shorter equation.');
      if (isStrayTerm(node, code)) {
        throw new Refusal(`A line starts with ${code[from]}. Put brackets around a formula that spans lines.`);
      }
      if (type.isError) throw syntaxError(code, from);
    },
    leave: () => void depth--,
  });
  return tree.topNode;
}

/** Names that are not columns become constants, with the value 1. */
export function parseEquation(text: string, variables: Variables): Parsed<Expression> {
  try {
    if (text.length > MAX_CHARACTERS)
      throw new Refusal(`It is over ${MAX_CHARACTERS} characters long. Write a shorter equation.`);
    const code = `${toPython(text, variables)}\n`;
    const solution = new Interpreter(code, variables).script(syntaxOf(code));
    return { ok: true, solution };
  } catch (error) {
    if (error instanceof Refusal) return { ok: false, reason: error.message };
    throw error;
  }
}
