// Reads free-form replies. Models decorate what they were asked for in many ways, and all of them should count.
import type { IdeaText } from './library.js';
import { clipped } from './writer.js';

const MOST_CHARACTERS = 800;

const tidy = (text: string): string => clipped(text.replace(/\s+/g, ' ').trim(), MOST_CHARACTERS);
const withoutBold = (text: string): string => text.replace(/(?<![\w)\]])\*\*(\S[^*\n]*)\*\*/g, '$1');

export interface Block {
  language: string;
  code: string;
  /** Where its fence begins in the reply. */
  at: number;
  closed: boolean;
}

const FENCED = /(`{3,}|~{3,})[ \t]*([\w+#-]*)[^\n`]*\n([^]*?)(\1[`~]*[ \t]*$|(?![^]))/gm;

export function codeBlocks(reply: string): Block[] {
  return [...reply.matchAll(FENCED)].map(({ 2: language, 3: code, 4: end, index }) => {
    // A block inside a list item is indented as far as its fence.
    const indent = /^[ \t]*$/.exec(reply.slice(reply.lastIndexOf('\n', index) + 1, index))?.[0] ?? '';
    const flush = code.replace(new RegExp(`^${indent}`, 'gm'), '').trimEnd();
    return { language: language.toLowerCase(), code: flush, at: index, closed: end !== '' };
  });
}

export interface Section {
  text: string;
  at: number;
}

/** The text under each label, which may be a heading, bold or numbered, or the field of a JSON object. */
export function sections<Label extends string>(reply: string, labels: Label[]): Partial<Record<Label, Section>> {
  const object = Object.entries(jsonIn(reply) ?? {}).map(([field, value]) => [field.toLowerCase(), value]);
  const fields = object.filter(([field, value]) => labels.includes(field) && typeof value === 'string');
  if (fields.length > 0) return Object.fromEntries(fields.map(([field, text]) => [field, { text, at: 0 }]));

  const label = new RegExp(
    `^[ #>*_\\d.)-]{0,12}(${labels.join('|')})(?: \\(\\w+\\))?[*_]*(?: ?:(?:\\*\\*|__)?| *$)`,
    'gim',
  );
  // Code may have a comment or a docstring with the same labels.
  const masked = reply.replace(FENCED, (block) =>
    block.length < reply.trim().length ? ' '.repeat(block.length) : block,
  );
  const found = [...masked.matchAll(label)];
  return Object.fromEntries(
    found.map(({ 0: whole, 1: name, index }, i) => [
      name.toLowerCase(),
      { text: reply.slice(index + whole.length, found[i + 1]?.index).trim(), at: index },
    ]),
  ) as Partial<Record<Label, Section>>;
}

export function readThoughts(reply: string, count: number): string[] {
  const json = jsonIn(reply);
  const list = json && (Array.isArray(json) ? json : Object.values(json).find(Array.isArray));
  const items = list?.map((item) => (typeof item === 'string' ? item : Object.values(item ?? {}).join(': ')));
  return (items ?? listItems(withoutBold(reply))).map(tidy).filter(Boolean).slice(0, count);
}

function listItems(text: string): string[] {
  for (const marker of [/^[ #]{0,5}(?:idea \d+[.):]?|\d+[.):])\s/im, /^[-*•] /m]) {
    const [, ...items] = text.split(marker);
    if (items.length > 0) return items;
  }
  return text.split(/\n\s*\n/);
}

export interface SolutionReply {
  prose?: string;
  latex?: string;
  /** What could be the code, likeliest first. Empty if the token cap cut it short. */
  codes: string[];
}

export function readSolution(text: string, cutOff: boolean, language: string): SolutionReply {
  const reply = text.replaceAll('\r\n', '\n');
  const { description, formula, code } = sections(reply, ['description', 'formula', 'code']);
  const blocks = codeBlocks(jsonIn(reply) && code ? code.text : reply).filter(
    (block) => !['latex', 'tex', 'math'].includes(block.language) || block.language === language,
  );
  // The block under the label is the answer. Failing that, an example of use is shorter than the solution.
  const answer = code && blocks.find(({ at }) => at >= code.at);
  const rank = (block: Block): number => (block === answer ? 2 : Number(block.language === language));
  const likeliest = blocks.toSorted((a, b) => rank(b) - rank(a) || b.code.length - a.code.length);
  const bare = (code?.text ?? reply).trim().replace(/^`+|`+$/g, '');
  const unfinished = cutOff && (blocks.length === 0 || !(answer ?? blocks[blocks.length - 1]).closed);

  const outsideCode = (part: string): string => tidy(withoutBold(part.replace(FENCED, '')));
  const math = /\$\$([^]+?)\$\$|\\\[([^]+?)\\\]|```(?:latex|tex|math)\n([^]+?)```/.exec(formula?.text ?? reply);
  return {
    prose: outsideCode(description?.text ?? reply.slice(0, formula?.at ?? code?.at ?? blocks[0]?.at ?? 0)) || undefined,
    latex:
      tidy(math?.slice(1).find(Boolean) ?? outsideCode(formula?.text ?? '')).replace(/^\$+|\$+$/g, '') || undefined,
    codes: unfinished ? [] : blocks.length > 0 ? likeliest.map((block) => block.code) : [bare],
  };
}

export function readIdea(reply: string): IdeaText | undefined {
  const parts = sections(reply, ['name', 'definition', 'description']);
  const [name, definition, description] = [parts.name, parts.definition, parts.description].map((part) =>
    tidy(withoutBold(part?.text ?? '').replace(/```\s*$/, '')),
  );
  if (!name || !(definition || description)) return undefined;
  return { name: clipped(name, 80), definition: definition || description, description: definition && description };
}

/** The object or array that is the whole reply, fenced or not. */
function jsonIn(reply: string): object | undefined {
  try {
    const value: unknown = JSON.parse(reply.trim().replace(/^```(json)?|```$/g, ''));
    return typeof value === 'object' && value ? value : undefined;
  } catch {
    return undefined;
  }
}
