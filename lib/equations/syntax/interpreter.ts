// Follows Python's statements symbolically: variables hold expressions, and a branch becomes `where`.
import type { SyntaxNode } from '@lezer/common';
import { input, literal, negate, type Expression } from './expression.js';
import { identifierOf, type Variables } from './names.js';
import { mainFunction, statementsOf } from './script.js';
import { hasReturn, isRaised, MAX_QUOTED, partsOf, Refusal, splitAt } from './tree.js';
import {
  acrossRows,
  applyFunction,
  clip,
  isDefinition,
  itemsOf,
  named,
  single,
  TOO_LONG,
  type Definition,
  type Scope,
  type Value,
} from './values.js';
import { ACROSS_ROWS, and, choose, COMPARISONS, not, OPERATORS } from './vocabulary.js';

/** Ends recursion, and branches whose paths multiply. A real equation takes a few hundred steps. */
const MAX_STEPS = 20_000;
/** Keeps the interpreter's own recursion well within the stack. */
const MAX_DEPTH = 400;
/** The grammar takes any character outside ASCII for a letter, so that `√x` would be a name. */
const NAME = /^[\p{ID_Continue}₀-₉]+$/u;

export class Interpreter {
  private steps = 0;
  private depth = 0;

  constructor(
    private readonly code: string,
    private readonly variables: Variables,
  ) {}

  script(top: SyntaxNode): Expression {
    const scope: Scope = new Map();
    const statements = statementsOf(top, this.code);
    let result = this.block(statements, scope);
    const last = statements.at(-1);
    if (result === undefined && last) {
      if (last.name === 'ExpressionStatement') result = this.sequence(partsOf(last), scope);
      else if (/^(Assign|Update)Statement$/.test(last.name)) result = scope.get(this.text(partsOf(last)[0]));
      else result = mainFunction(scope, this.code);
    }
    if (isDefinition(result)) result = this.enter(result);
    if (result === undefined)
      throw new Refusal('It gives no value. Write a formula, or a function that ends with return.');
    return single(result);
  }

  /** Arguments are columns by name or, where none is named after a column, by position. The rest are constants, unless `params` holds those. */
  private enter(definition: Definition): Value | undefined {
    const names = definition.parameters.map((parts) => this.parameterName(parts));
    const byName = names.some((name) => this.column(name));
    const args = definition.parameters.map((parts, index) => {
      const name = names[index];
      if (!byName && index < this.variables.inputs.length && name !== 'params') return input(index);
      const known = this.column(name) ?? definition.scope.get(name);
      if (known || name === 'params' || !names.includes('params')) return known ?? named(name);
      if (parts[1]?.name === 'AssignOp') return undefined;
      if (name === this.variables.target.identifier || parts[0].name !== 'VariableName') return null;
      throw new Refusal(`The argument "${name}" is not a column. Name each argument but params after one.`);
    });
    return this.invoke(definition, args);
  }

  private invoke({ parameters, body, scope }: Definition, args: (Value | undefined)[]): Value | undefined {
    const inner = new Map(scope);
    parameters.forEach((parts, index) => {
      const name = this.parameterName(parts);
      if (args[index] === undefined && parts.length < 3) throw new Refusal(`A call gives no value for "${name}".`);
      const value = args[index] === undefined ? this.value(parts[2], scope) : args[index];
      if (value !== null) inner.set(name, value);
    });
    return body.name === 'Body' ? this.block(partsOf(body), inner) : this.value(body, inner);
  }

  /** The value returned, if any. */
  private block(statements: SyntaxNode[], scope: Scope): Value | undefined {
    for (const [index, node] of statements.entries()) {
      const parts = partsOf(node);
      if (++this.steps > MAX_STEPS) throw new Refusal(TOO_LONG);
      switch (node.name) {
        case 'ReturnStatement':
          return parts.length > 1 ? this.sequence(parts.slice(1), scope) : undefined;
        case 'StatementGroup':
          return this.block([...parts, ...statements.slice(index + 1)], scope);
        case 'IfStatement':
          if (hasReturn(node)) return this.branch(parts, statements.slice(index + 1), scope);
          this.branch(parts, [], scope);
          break;
        case 'AssignStatement': {
          const sides = splitAt(parts, 'AssignOp');
          const value = this.sequence(sides.pop()!, scope);
          for (const side of sides) this.assign(side, value, scope);
          break;
        }
        case 'UpdateStatement':
          this.assign([parts[0]], this.operate(this.text(parts[1]).slice(0, -1), parts[0], parts[2], scope), scope);
          break;
        case 'DecoratedStatement':
          this.block(parts.slice(-1), scope);
          break;
        case 'FunctionDefinition':
          scope.set(this.text(node.getChild('VariableName')!), this.define(node, scope));
          break;
        case 'ExpressionStatement':
          if (parts[0].name !== 'String') this.sequence(parts, scope);
          break;
        case 'ImportStatement':
        case 'PassStatement':
          break;
        default:
          throw new Refusal(`"${this.excerpt(node)}" is not supported. Use only assignments, if and return.`);
      }
    }
    return undefined;
  }

  /** `parts` are those of an if statement from one keyword on. Each side goes on to run `rest`. */
  private branch(parts: SyntaxNode[], rest: SyntaxNode[], scope: Scope): Value | undefined {
    if (parts[0]?.name !== 'if' && parts[0]?.name !== 'elif')
      return this.block([...(parts[1] ? partsOf(parts[1]) : []), ...rest], scope);
    const condition = this.number(parts[1], scope);
    const taken = new Map(scope);
    const yes = this.block([...partsOf(parts[2]), ...rest], taken);
    const no = this.branch(parts.slice(3), rest, scope);
    if (yes !== undefined && no !== undefined) return single(choose(condition, single(yes), single(no)));
    if (yes !== no) throw new Refusal('One branch of an if returns no value.');
    for (const [name, value] of taken) {
      const other = scope.get(name) ?? this.column(name) ?? value;
      scope.set(name, value === other ? value : choose(condition, single(value), single(other)));
    }
    return undefined;
  }

  private assign(side: SyntaxNode[], value: Value, scope: Scope): void {
    const [first] = side;
    if (side.length > 1) {
      const items = itemsOf(value, 'Unpacking a column');
      splitAt(side, ',').forEach((target, index) => {
        if (index >= items.length) throw new Refusal('An assignment has more names than values.');
        if (target.length > 1) this.assign(target.slice(1), items.slice(index), scope);
        else this.assign(target, items[index], scope);
      });
    } else if (first.name === 'VariableName') scope.set(this.text(first), value);
    else if (/^(Tuple|Array)Expression$/.test(first.name)) this.assign([...partsOf(first)], value, scope);
    else throw new Refusal(`"${this.excerpt(first)}" cannot be assigned to. Use np.where to choose between values.`);
  }

  private define(node: SyntaxNode, scope: Scope): Definition {
    const list = node.getChild('ParamList');
    return { parameters: list ? splitAt(partsOf(list), ',') : [], body: partsOf(node).at(-1)!, scope };
  }

  private sequence(parts: SyntaxNode[], scope: Scope): Value {
    return parts.length === 1
      ? this.value(parts[0], scope)
      : splitAt(parts, ',').map(([part]) => this.value(part, scope));
  }

  private value(node: SyntaxNode, scope: Scope): Value {
    if (++this.steps > MAX_STEPS || ++this.depth > MAX_DEPTH) throw new Refusal(TOO_LONG);
    const value = this.read(node, partsOf(node), scope);
    this.depth--;
    return value;
  }

  private read(node: SyntaxNode, parts: SyntaxNode[], scope: Scope): Value {
    switch (node.name) {
      case 'Number': {
        const value = Number(this.text(node).replaceAll('_', ''));
        if (Number.isFinite(value)) return literal(value);
        break;
      }
      case 'Boolean':
        return literal(Number(this.text(node) === 'True'));
      case 'None':
        return null;
      case 'VariableName':
        return this.variable(node, scope);
      case 'ParenthesizedExpression':
        return this.value(parts[0], scope);
      case 'TupleExpression':
      case 'ArrayExpression':
        return splitAt(parts, ',').map(([part]) => this.value(part, scope));
      case 'LambdaExpression':
        return this.define(node, scope);
      case 'UnaryExpression': {
        const sign = this.text(parts[0]);
        if (sign === '-') return negate(this.number(parts[1], scope));
        return sign === '+' ? this.number(parts[1], scope) : this.negation(parts[1], scope);
      }
      case 'BinaryExpression': {
        const [left, operator, right] = parts;
        const inner = left.name === 'BinaryExpression' ? partsOf(left) : undefined;
        const chained = inner && COMPARISONS.has(this.text(operator)) && COMPARISONS.has(this.text(inner[1]));
        const value = this.operate(this.text(operator), chained ? inner[2] : left, right, scope);
        return chained ? and(this.number(left, scope), value) : value;
      }
      case 'ConditionalExpression':
        return choose(this.number(parts[2], scope), this.number(parts[0], scope), this.number(parts[4], scope));
      case 'CallExpression':
        return this.call(parts[0], splitAt(partsOf(parts[1]), ','), scope);
      case 'MemberExpression': {
        if (parts[1].name !== 'PropertyName') return this.subscript(node, parts, scope);
        const property = this.text(parts[1]);
        if (property === 'pi' || property === 'e') return literal(property === 'e' ? Math.E : Math.PI);
        if (ACROSS_ROWS.has(property)) throw acrossRows(`"${this.excerpt(node)}"`);
      }
    }
    throw new Refusal(`"${this.excerpt(node)}" is not supported in an equation.`);
  }

  /** The grammar reads `not a and b` as `not (a and b)`, while Python negates only `a`. */
  private negation(node: SyntaxNode, scope: Scope): Expression {
    const [left, operator, right] = partsOf(node);
    if (node.name !== 'BinaryExpression' || !['and', 'or'].includes(operator.name))
      return not(this.number(node, scope));
    return OPERATORS.get(operator.name)!(this.negation(left, scope), this.number(right, scope));
  }

  private operate(operator: string, left: SyntaxNode, right: SyntaxNode, scope: Scope): Expression {
    const meaning = OPERATORS.get(operator);
    if (!meaning) throw new Refusal(`The operator "${operator}" is not supported. Use + - * / and **.`);
    return meaning(this.number(left, scope), this.number(right, scope));
  }

  private variable(node: SyntaxNode, scope: Scope): Value {
    const name = this.text(node);
    if (!NAME.test(name) && !this.variables.inputs.some((variable) => variable.name === name)) {
      throw new Refusal(
        `"${this.excerpt(node)}" is not a name. Write its sign as an operator or a function, such as sqrt(x).`,
      );
    }
    const known = scope.has(name) ? scope.get(name) : this.column(name);
    if (known !== undefined) return known;
    if (name === this.variables.target.identifier) {
      throw new Refusal(
        `"${name}" is the column to predict, so it cannot be used. If you meant a constant, rename it.`,
      );
    }
    if (name === 'pi' || name === 'π') return literal(Math.PI);
    return name === 'e' && isRaised(node, this.code) ? literal(Math.E) : named(name === 'lambda_' ? 'lambda' : name);
  }

  private subscript(node: SyntaxNode, [owner, brackets]: SyntaxNode[], scope: Scope): Value {
    const items = itemsOf(this.value(owner, scope), `"${this.excerpt(node)}"`);
    const text = this.text(brackets).slice(1, -1).replace(/\s/g, '');
    const range = /^(\d*):(\d*)$/.exec(text);
    const item = range
      ? items.slice(Number(range[1]), range[2] ? Number(range[2]) : undefined)
      : /^-?\d+$/.test(text)
        ? items.at(Number(text))
        : undefined;
    if (item === undefined)
      throw new Refusal(`"${this.excerpt(node)}" needs a whole number below ${items.length} as its index.`);
    return item;
  }

  private call(callee: SyntaxNode, given: SyntaxNode[][], scope: Scope): Value {
    const name = this.text(callee).replace(/^(np|numpy|math|torch|jnp|(scipy\.)?special)\./, '');
    const keywords = new Map(
      given.filter((parts) => parts[1]?.name === 'AssignOp').map(([key, , value]) => [this.text(key), value]),
    );
    keywords.delete('dtype');
    const positional = given.filter((parts) => parts[1]?.name !== 'AssignOp');
    const read = (node: SyntaxNode): Value =>
      name === 'clip' && /^-?(np|numpy|math)\.inf$/.test(this.text(node)) ? null : this.value(node, scope);
    const readArgs = (): Value[] => positional.map(([part]) => read(part));
    const keyword = (...keys: string[]): Value | undefined => {
      const node = keys.map((key) => keywords.get(key)).find(Boolean);
      return node && read(node);
    };
    const defined = scope.get(this.text(callee));
    if (isDefinition(defined)) {
      const args = readArgs();
      return (
        this.invoke(
          defined,
          defined.parameters.map((parts, i) => args[i] ?? keyword(this.parameterName(parts))),
        ) ?? null
      );
    }
    const unknown = [...keywords.keys()].find((key) => name !== 'clip' || !/^(a_)?(min|max)$/.test(key));
    if (unknown && !ACROSS_ROWS.has(name)) throw new Refusal(`${this.excerpt(callee)}() cannot be given "${unknown}".`);
    if (name !== 'clip') return applyFunction(name, this.excerpt(callee), readArgs);
    const [value, low = keyword('a_min', 'min'), high = keyword('a_max', 'max')] = readArgs();
    return clip(value, low, high);
  }

  private number(node: SyntaxNode, scope: Scope): Expression {
    return single(this.value(node, scope));
  }

  private column(name: string): Expression | undefined {
    const spelled = /^\w+$/.test(name) ? name : identifierOf(name);
    const index = this.variables.inputs.findIndex(
      (variable) => variable.identifier === spelled || variable.name === name,
    );
    return index < 0 ? undefined : input(index);
  }

  private parameterName(parts: SyntaxNode[]): string {
    return this.text(parts.find(({ name }) => name === 'VariableName') ?? parts[0]);
  }

  private text({ from, to }: SyntaxNode): string {
    return this.code.slice(from, to);
  }

  private excerpt(node: SyntaxNode): string {
    return this.text(node).split('\n')[0].slice(0, MAX_QUOTED);
  }
}
