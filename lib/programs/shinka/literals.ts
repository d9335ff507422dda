// The values that a Python script gives to settings, read from its text. The script is never run.
import type { SyntaxNode } from '@lezer/common';
import { parser } from '@lezer/python';

export type Literal = string | { [key: string]: Literal };

const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r', '\n': '', '\\': '\\', "'": "'", '"': '"' };
const ESCAPE = /\\(?:x([\da-f]{2})|u([\da-f]{4})|U(000[\da-f]{5})|([^]))/gi;
/** Names that each use the one before twice would double a text at every step. */
const MOST_STEPS = 1000;

export class Script {
  private readonly text: string;
  /** Each value that is given to a name, a keyword, an attribute or a key, in order. */
  private readonly bindings: { name: string; value: SyntaxNode; isVariable: boolean }[] = [];
  private steps = 0;

  constructor(text: string) {
    this.text = text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
    parser.parse(this.text).iterate({ enter: ({ node }) => void this.bindings.push(...this.bindingsIn(node)) });
  }

  /** The last value of that name, as `str` gives it. It is null if only running the script would tell. */
  valueOf(name: string): Literal | null | undefined {
    const binding = this.bindings.findLast((each) => each.name === name);
    this.steps = 0;
    if (!binding || binding.value.name === 'None') return undefined;
    return this.evaluate(binding.value) ?? null;
  }

  private bindingsIn(node: SyntaxNode): Script['bindings'] {
    if (!/^(AssignStatement|UpdateStatement|ArgList|DictionaryExpression)$/.test(node.name)) return [];
    const parts = childrenOf(node).filter(({ name }) => name !== 'TypeDef');
    return parts.flatMap((sign, at) => {
      const [target, value] = [parts[at - 1], parts[at + 1]];
      if (!/^(AssignOp|UpdateOp|:)$/.test(sign.name) || !target || !value) return [];
      const name = /([\w-]+)["'\]]*$/.exec(this.source(target))?.[1] ?? '';
      // What a statement such as += gives is not followed.
      const isVariable = node.name.endsWith('Statement') && target.name === 'VariableName';
      return { name, value: sign.name === 'UpdateOp' ? node : value, isVariable };
    });
  }

  private evaluate(node: SyntaxNode): Literal | undefined {
    if (++this.steps > MOST_STEPS) return undefined;
    const [source, parts] = [this.source(node), childrenOf(node)];
    switch (node.name) {
      case 'UnaryExpression':
        return parts[1].name === 'Number' ? source : undefined;
      case 'Number':
      case 'Boolean':
        return source.replaceAll('_', '');
      case 'String':
      case 'FormatString':
        return this.unquoted(node);
      case 'VariableName':
        return this.variable(source, node.from);
      case 'ParenthesizedExpression':
        return this.evaluate(parts[1]);
      case 'ContinuedString':
        return joined(parts.map((part) => this.evaluate(part)));
      case 'BinaryExpression':
        return this.source(parts[1]) === '+'
          ? joined([parts[0], parts[2]].map((part) => this.evaluate(part)))
          : undefined;
      case 'DictionaryExpression':
        return this.dictionary(node);
      case 'CallExpression':
        return this.called(parts[0], parts[1]);
    }
    return undefined;
  }

  private variable(name: string, before: number): Literal | undefined {
    const all = this.bindings.filter((each) => each.isVariable && each.name === name);
    // A function may use a name that is set below it.
    const binding = all.findLast(({ value }) => value.to <= before) ?? all.at(-1);
    return binding && this.evaluate(binding.value);
  }

  private called(callee: SyntaxNode, given: SyntaxNode): Literal | undefined {
    const [name, args] = [this.source(callee), childrenOf(given).slice(1, -1)];
    if (name === 'dict') return this.dictionary(given);
    const isStripped = /\.[lr]?strip$/.test(name) && args.length === 0;
    if (!isStripped && !/^(str|(\w+\.)?(dedent|cleandoc))$/.test(name)) return undefined;
    const text = args.length > 0 || isStripped ? this.evaluate(isStripped ? callee.firstChild! : args[0]) : undefined;
    if (typeof text !== 'string') return undefined;
    if (isStripped || name === 'str') return text.trim();
    const indent = Math.min(...(text.match(/^ *(?=\S)/gm) ?? ['']).map(({ length }) => length));
    return text.replace(new RegExp(`^ {${indent}}`, 'gm'), '');
  }

  private dictionary(node: SyntaxNode): Literal | undefined {
    const entries = this.bindingsIn(node).map(({ name, value }) => [name, this.evaluate(value)]);
    const isKnown = entries.every(([, value]) => value !== undefined) && !node.getChild('**');
    return isKnown ? Object.fromEntries(entries) : undefined;
  }

  private unquoted(node: SyntaxNode): string | undefined {
    const [opening, prefix, quote] = /^([a-z]*)("""|'''|"|')/i.exec(this.source(node))!;
    const plain = (from: number, to: number): string => {
      const raw = this.text.slice(from, to);
      const text = /f/i.test(prefix) ? raw.replace(/([{}])\1/g, '$1') : raw;
      return /r/i.test(prefix) ? text : text.replace(ESCAPE, unescaped);
    };
    const pieces: (Literal | undefined)[] = [];
    let from = node.from + opening.length;
    for (const field of node.getChildren('FormatReplacement')) {
      const inside = childrenOf(field).slice(1, -1);
      pieces.push(plain(from, field.from), inside.length === 1 ? this.evaluate(inside[0]) : undefined);
      from = field.to;
    }
    return joined([...pieces, plain(from, node.to - quote.length)]);
  }

  private source({ from, to }: SyntaxNode): string {
    return this.text.slice(from, to);
  }
}

function childrenOf(node: SyntaxNode): SyntaxNode[] {
  const children: SyntaxNode[] = [];
  for (let child = node.firstChild; child; child = child.nextSibling)
    if (child.name !== 'Comment') children.push(child);
  return children;
}

function joined(pieces: (Literal | undefined)[]): string | undefined {
  return pieces.every((piece) => typeof piece === 'string') ? pieces.join('') : undefined;
}

function unescaped(whole: string, ...[byte, short, long, letter]: (string | undefined)[]): string {
  const code = byte ?? short ?? long;
  return code ? String.fromCodePoint(parseInt(code, 16)) : (ESCAPES[letter!] ?? whole);
}
