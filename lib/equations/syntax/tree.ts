// Helpers for reading Python's syntax tree.
import type { SyntaxNode } from '@lezer/common';

/** Says why a text is not an equation, in words for its author. */
export class Refusal extends Error {}

/** The characters of code that a refusal quotes, which is enough to find the place. */
export const MAX_QUOTED = 60;

const IGNORED = new Set(['Comment', 'TypeDef', '(', ')', '[', ']', ';', '.', ':']);

/** The children that carry meaning. */
export function partsOf(node: SyntaxNode): SyntaxNode[] {
  const parts: SyntaxNode[] = [];
  for (let child = node.firstChild; child; child = child.nextSibling) if (!IGNORED.has(child.name)) parts.push(child);
  return parts;
}

export function splitAt(parts: SyntaxNode[], separator: string): SyntaxNode[][] {
  const groups: SyntaxNode[][] = [[]];
  for (const part of parts) {
    if (part.name === separator) groups.push([]);
    else groups.at(-1)!.push(part);
  }
  return groups.filter((group) => group.length > 0);
}

export function hasReturn(node: SyntaxNode): boolean {
  return node.name === 'ReturnStatement' || partsOf(node).some(hasReturn);
}

/** Whether a name stands before `**`, where `e` is Euler's number and not a constant to fit. */
export function isRaised(node: SyntaxNode, code: string): boolean {
  return code.slice(node.to).trimStart().startsWith('**');
}
