// Files as a model is shown them: each in a fence of its own, under its path.
import { extname } from 'node:path';
import { fenced } from '../../chat/fences.js';
import { paragraphs } from '../../strings.js';
import { plain } from '../regions.js';

/** Where a fence's usual name is not the extension. */
const LANGUAGES: Record<string, string> = {
  py: 'python',
  js: 'javascript',
  mjs: 'javascript',
  cjs: 'javascript',
  ts: 'typescript',
  rs: 'rust',
  cc: 'cpp',
  rb: 'ruby',
  jl: 'julia',
  hs: 'haskell',
  kt: 'kotlin',
  cs: 'csharp',
  sh: 'bash',
  txt: 'text',
};

const ENTRY = /(?<![^\n])File: ([^\n]+)\n(`{3,})\w*\n([^]*?)\n\2(?![^\n])/g;

export function languageOf(file: string): string {
  const extension = extname(file).slice(1).toLowerCase().replace(/\W/g, '');
  return Object.hasOwn(LANGUAGES, extension) ? LANGUAGES[extension] : extension;
}

export function listingOf(files: Iterable<[path: string, text: string]>): string {
  return paragraphs(...Array.from(files, ([path, text]) => `File: ${path}\n${fenced(plain(text), languageOf(path))}`));
}

/** Reads what `listingOf` wrote, and nothing looser. */
export function filesInListing(listing: string): [path: string, code: string][] {
  return Array.from(listing.matchAll(ENTRY), ([, path, , code]) => [path, code]);
}
