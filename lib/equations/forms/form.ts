// A form with holes, such as A*exp(-k*t) + f(x), and the equation that it becomes once they are filled.
import { InputError } from '../../errors.js';
import {
  add,
  constantsOf,
  flattened,
  input,
  mapConstants,
  mapLeaves,
  usesInput,
  withInputs,
  type Expression,
} from '../syntax/expression.js';
import { substituteHeaders, type Variables } from '../syntax/names.js';
import { parseEquation } from '../syntax/parser.js';

export interface Hole {
  name: string;
  /** Its arguments are the inputs of whatever fills it. */
  variables: Variables;
}

export interface Form {
  /** Each use of a hole stands in it as a constant, named by `placeholder`. */
  frame: Expression;
  holes: Hole[];
  uses: { hole: number; args: Expression[] }[];
  /** The user's own constants. */
  names: string[];
}

/** One letter, so that a misspelt function is an error and not a hole. */
const HOLE = /(?<![\p{L}\p{N}_.])([A-Za-z]\d*)\s*\(/u;
const LEFT_SIDE = /^[^=<>!\n]*=(?!=)/;

const placeholder = (use: number): string => `hole_${use}_`;

/** The form of a search that is given none: one hole of all the inputs. */
export function openForm(variables: Variables): Form {
  return {
    frame: { op: 'constant', value: 1, name: placeholder(0) },
    holes: [{ name: 'equation', variables }],
    uses: [{ hole: 0, args: variables.inputs.map((_, index) => input(index)) }],
    names: [],
  };
}

/** The arguments of a call, from just after its bracket, and the text that follows it. */
function splitCall(text: string): [args: string[], rest: string] | undefined {
  const args: string[] = [];
  let [depth, from] = [0, 0];
  for (const { 0: sign, index } of text.matchAll(/[(),]/g)) {
    if (sign === '(') depth++;
    else if (depth > 0) depth -= Number(sign === ')');
    else {
      args.push(text.slice(from, index));
      from = index + 1;
      if (sign === ')') return [args, text.slice(from)];
    }
  }
}

export function readForm(text: string, variables: Variables): Form {
  const columns = variables.inputs.map(({ identifier }) => identifier);
  const refusal = (reason: string): InputError =>
    new InputError(`The form "${text.slice(0, 200)}" cannot be used. ${reason} The inputs are: ${columns.join(', ')}.`);
  const parse = (formula: string): Expression => {
    const parsed = parseEquation(formula, variables);
    if (!parsed.ok) throw refusal(parsed.reason);
    return parsed.solution;
  };
  const holes: Hole[] = [];
  const uses: Form['uses'] = [];
  const spelled = substituteHeaders(text, variables);
  let done = LEFT_SIDE.exec(spelled)?.[0] ?? '';
  let rest = spelled.slice(done.length);
  for (let match = HOLE.exec(rest); match; match = HOLE.exec(rest)) {
    const name = match[1];
    const [texts, after] = splitCall(rest.slice(match.index + match[0].length)) ?? [];
    if (!texts) throw refusal(`The bracket after ${name} is not closed.`);
    if (columns.includes(name)) throw refusal(`${name} is a column, so it cannot be a hole. Write a product with *.`);
    if (texts.some((arg) => HOLE.test(arg))) throw refusal(`${name} has a hole inside it. Use one hole for both.`);
    const args = texts.filter((arg) => arg.trim()).map(parse);
    if (args.length === 0 || !args.every(usesInput))
      throw refusal(`Each argument of the hole ${name} must use a column, as in ${name}(${columns[0]}).`);
    const inputs = args.map((arg, at) =>
      arg.op === 'input' ? variables.inputs[arg.index] : { name: `u_${at + 1}`, identifier: `u_${at + 1}` },
    );
    if (!holes.some((hole) => hole.name === name)) holes.push({ name, variables: { ...variables, inputs } });
    const hole = holes.findIndex((other) => other.name === name);
    if (holes[hole].variables.inputs.length !== args.length)
      throw refusal(`The hole ${name} has different numbers of arguments. Give one of them another letter.`);
    done += rest.slice(0, match.index) + placeholder(uses.push({ hole, args }) - 1);
    rest = after!;
  }
  const frame = parse(done + rest);
  if (holes.length === 0)
    throw refusal(`It has no hole. Mark the unknown part with one letter, as in f(${columns[0]}), or use skerry fit.`);
  const names = constantsOf(add(frame, ...uses.flatMap(({ args }) => args)))
    .map(({ name }) => name!)
    .filter((name) => !uses.some((_, use) => name === placeholder(use)));
  const clash = holes.find(({ name }) => names.includes(name));
  if (clash) throw refusal(`${clash.name} is both a hole and a constant. Write a product with *, or rename one.`);
  return { frame, holes, uses, names };
}

/** Every constant of a fill gets a name, so that two uses of its hole share it. Those in `kept` have theirs already. */
export function namedFill(fill: Expression, hole: number, kept: string[]): Expression {
  return mapConstants(fill, ({ value, name = '' }, slot) => ({
    op: 'constant',
    value,
    name: kept.includes(name) ? name : `${hole}.${slot}`,
  }));
}

/** `fills` are by hole. `change` may alter what stands in one use of a hole. */
export function assemble(
  { frame, uses }: Form,
  fills: Expression[],
  change: (filled: Expression, use: number) => Expression = (filled) => filled,
): Expression {
  return flattened(
    mapLeaves(frame, (leaf) => {
      const use = uses.findIndex((_, at) => leaf.op === 'constant' && leaf.name === placeholder(at));
      return use < 0 ? leaf : change(withInputs(fills[uses[use].hole], uses[use].args), use);
    }),
  );
}
