import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { marked } from 'marked';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const read = (path) => readFileSync(join(root, path), 'utf8');

/** The pages below docs/ that are written by hand. */
export const manual = readdirSync(join(root, 'docs'), { recursive: true })
  .filter((name) => name.endsWith('.md') && name !== 'reference.md')
  .map((name) => `docs/${name}`);
export const pages = ['README.md', 'CONTRIBUTING.md', ...manual];

/** A page's Markdown tokens of these types, at any depth. */
export function tokensOf(page, ...types) {
  const found = [];
  marked.walkTokens(marked.lexer(read(page)), (token) => void (types.includes(token.type) && found.push(token)));
  return found;
}
