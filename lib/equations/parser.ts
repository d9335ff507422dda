// Reads a formula or a NumPy function into an expression, by walking its syntax tree. Nothing is executed.
import type { SyntaxNode } from '@lezer/common';
import { parser } from '@lezer/python';
import type { Parsed } from '../coevo/problem.js';
import type { Expression } from './expression.js';
import { Interpreter } from './interpreter.js';
import { Refusal } from './syntax.js';
import { substituteHeaders, type Variables } from './names.js';

const MAX_CHARACTERS = 20_000;
const MAX_DEPTH = 250;

const SYMBOLS: Record<string, string> = {
  '^': '**',
  '−': '-',
  '–': '-',
  '×': '*',
  '·': '*',
  '⋅': '*',
  '÷': '/',
  '²': '**2',
  '³': '**3',
  '\u00a0': ' ',
};

/** Mends what is usual on paper and wrong in Python. */
function toPython(text: string, variables: Variables): string {
  let lines = text
    .replace(/\r\n?/g, '\n')
    .split('\n')
    .filter((line) => line.trim());
  const indent = lines[0]?.match(/^\s*/)![0] ?? '';
  lines = lines.map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line));
  let code = lines.join('\n');
  if (!/^\s*def\s|\blambda\s[^:\n]*:/m.test(code)) {
    code = substituteHeaders(code, variables).replace(/\blambda\b/g, 'lambda_');
    // A left side such as `f(x) =` or `dy/dt =` says nothing that is needed.
    if (lines.length === 1 && !code.includes(';')) code = code.replace(/^(?:[^=<>!()#]|\([^=()]*\))+=(?!=)\s*/, '');
  }
  return `${code.replace(/[\^−–×·⋅÷²³\u00a0]/g, (symbol) => SYMBOLS[symbol])}\n`;
}

function syntaxOf(code: string): SyntaxNode {
  const tree = parser.parse(code);
  let depth = 0;
  tree.iterate({
    enter: ({ type, from }) => {
      if (++depth > MAX_DEPTH) throw new Refusal('It is nested too deeply. Write a shorter equation.');
      if (!type.isError) return;
      const before = code.slice(0, from).trimEnd().split('\n').at(-1)!.trim().slice(-40);
      const place = before ? `after "${before}"` : 'at its start';
      throw new Refusal(`It has a syntax error ${place}. Close every bracket, and write each product with *.`);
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
    const code = toPython(text, variables);
    const solution = new Interpreter(code, variables).script(syntaxOf(code));
    return { ok: true, solution };
  } catch (error) {
    if (error instanceof Refusal) return { ok: false, reason: error.message };
    throw error;
  }
}
