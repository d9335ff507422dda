// Reads free-form replies. Models decorate what they were asked for in many ways, and all of them should count.
// Every search here takes time in proportion to the reply's length, whatever the reply holds.
import { blanked, codeBlocks, fenced, replaceBlocks, type Block } from '../../chat/fences.js';
import { clipped } from '../../strings.js';
import type { IdeaText } from '../library/library.js';

/** A thought, a description or an idea comes back in later prompts, so it is cut to a paragraph. */
const MAX_CHARACTERS = 800;
/** An idea's name fits on one line. */
const MAX_NAME = 80;
/** Each is parsed in turn, so a reply of thousands of blocks offers only its likeliest. */
const MAX_CODES = 8;
const MATH_LANGUAGES = ['latex', 'tex', 'math'];
const MATH_DELIMITERS = [['$$', '$$'], ['\\[', '\\]'], ...MATH_LANGUAGES.map((name) => [`\`\`\`${name}\n`, '```'])];

const tidy = (text: string): string => clipped(text.replace(/\s+/g, ' ').trim(), MAX_CHARACTERS);
const withoutBold = (text: string): string => text.replace(/(?<![\w)\]])\*\*(\S[^*\n]*)\*\*/g, '$1');

interface Section {
  text: string;
  at: number;
}

/** The text under each label, which may be a heading, bold or numbered, or the field of a JSON object. */
function sections<Label extends string>(reply: string, labels: Label[]): Partial<Record<Label, Section>> {
  const object = Object.entries(jsonIn(reply) ?? {}).map(([field, value]) => [field.toLowerCase(), value]);
  const fields = object.filter(([field, value]) => labels.includes(field) && typeof value === 'string');
  if (fields.length > 0) return Object.fromEntries(fields.map(([field, text]) => [field, { text, at: 0 }]));

  const label = new RegExp(
    `^[ #>*_\\d.)-]{0,12}(${labels.join('|')})(?: \\(\\w+\\))?[*_]*(?: ?:(?:\\*\\*|__)?| *$)`,
    'gim',
  );
  const { length } = reply.trim();
  // Code may have a comment or a docstring with the same labels.
  const masked = replaceBlocks(reply, (block) => (block.length < length ? blanked(block) : block));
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
  const items = list?.map((item) =>
    typeof item === 'string'
      ? item
      : Object.values(item ?? {})
          .flat()
          .filter((part) => typeof part !== 'object')
          .join(': '),
  );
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
  idea?: { name: string; definition: string };
  /** What could be the code, likeliest first. Empty if the token cap cut it short. */
  codes: string[];
  /** Those that may as well be the answer as the first: they are in its language, and not above its label. */
  rivals: string[];
}

export function readSolution(text: string, cutOff: boolean, language: string): SolutionReply {
  const reply = text.replaceAll('\r\n', '\n');
  const { idea, description, formula, code } = sections(reply, ['idea', 'description', 'formula', 'code']);
  const blocks = codeBlocks(jsonIn(reply) && code ? code.text : reply).filter(
    (block) => !MATH_LANGUAGES.includes(block.language) || block.language === language,
  );
  // The block under the label is the answer. Failing that, an example of use is shorter than the solution.
  const answer = code && blocks.find(({ at }) => at >= code.at);
  const rank = (block: Block): number => (block === answer ? 2 : Number(block.language === language));
  const likeliest = blocks.toSorted((a, b) => rank(b) - rank(a) || b.code.length - a.code.length);
  const bare = (code?.text ?? reply).trim().replace(/^`+|(?<!`)`+$/g, '');
  const unfinished = cutOff && (blocks.length === 0 || !(answer ?? blocks[blocks.length - 1]).closed);

  const outsideCode = (part: string): string => tidy(withoutBold(replaceBlocks(part, () => '')));
  return {
    ...(idea && { idea: ideaOf(outsideCode(idea.text.split(/\n\s*\n/)[0])) }),
    prose: outsideCode(description?.text ?? reply.slice(0, formula?.at ?? code?.at ?? blocks[0]?.at ?? 0)) || undefined,
    latex:
      tidy(mathIn(formula?.text ?? reply) ?? outsideCode(formula?.text ?? '')).replace(/^\$+|\$+$/g, '') || undefined,
    rivals: blocks
      .filter(({ language, at }) => language === likeliest[0].language && at >= (answer?.at ?? 0))
      .map((block) => block.code),
    codes: unfinished ? [] : blocks.length > 0 ? likeliest.slice(0, MAX_CODES).map((block) => block.code) : [bare],
  };
}

/** The code of a reply that is a JSON object, as a block. Any other reply stays as it is. */
export function withoutJson(reply: string, language: string): string {
  const code = language !== 'json' && jsonIn(reply) ? sections(reply, ['code']).code?.text : undefined;
  if (code === undefined) return reply;
  return code.trimStart().startsWith('```') ? code : fenced(code, language);
}

/** A name comes before a colon, a dash or a full stop. Without one, the idea's first words are its name. */
function ideaOf(text: string): SolutionReply['idea'] {
  const [, name, definition] = /^(.{1,80}?)(?::|\.| [-–—]) (.+)$/.exec(text) ?? [];
  return text ? { name: name ?? clipped(text, MAX_NAME), definition: definition ?? text } : undefined;
}

/** The first displayed formula. */
function mathIn(text: string): string | undefined {
  const found = MATH_DELIMITERS.flatMap(([open, close]) => {
    const from = text.indexOf(open) + open.length;
    const to = from < open.length ? -1 : text.indexOf(close, from + 1);
    return to < 0 ? [] : { from, to };
  });
  const [first] = found.sort((a, b) => a.from - b.from);
  return first && text.slice(first.from, first.to);
}

export function readIdea(reply: string): IdeaText | undefined {
  const parts = sections(reply, ['name', 'definition', 'description']);
  const [name, definition, description] = [parts.name, parts.definition, parts.description].map((part) =>
    tidy(withoutBold(part?.text ?? '').replace(/```\s*$/, '')),
  );
  if (!name || !(definition || description)) return undefined;
  return {
    name: clipped(name, MAX_NAME),
    definition: definition || description,
    description: definition && description,
  };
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
