// The one way that markup is made. A string is always text, so nothing from a user or a model can become a tag.

export class Markup {
  constructor(readonly source: string) {}
}

export type Content = Markup | string | number | false | null | undefined | Content[];
type Attributes = Record<string, string | number | undefined>;

/** No one piece of text may swell the page, whatever a table or a model gave. */
const LONGEST_TEXT = 2000;
/** Control characters, and the marks that would reverse the words around them. */
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\u202A-\u202E\u2066-\u2069]/gu;
const VOID_TAGS = new Set(['meta', 'br']);

/** An element such as `el('p.note', 'Text')`, or `el('a', { href: '#top' }, 'Text')`. */
export function el(selector: string, ...rest: [Attributes | Content, ...Content[]] | []): Markup {
  const [tag, ...classes] = selector.split('.');
  const [attributes, children] = isAttributes(rest[0]) ? [rest[0], rest.slice(1)] : [{}, rest];
  const written = Object.entries({ class: classes.filter(Boolean).join(' ') || undefined, ...attributes })
    .map(([name, value]) => (value === undefined ? '' : ` ${name}="${escaped(String(value))}"`))
    .join('');
  return new Markup(`<${tag}${written}>${VOID_TAGS.has(tag) ? '' : `${sourceOf(children as Content[])}</${tag}>`}`);
}

export function clip(text: string, most: number = LONGEST_TEXT): string {
  return text.length > most ? `${text.slice(0, most - 1).replace(/[\uD800-\uDBFF]$/, '')}…` : text;
}

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join('');
  return content === false || content === null || content === undefined ? '' : escaped(clip(String(content)));
}

function escaped(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(UNPRINTABLE, '\uFFFD')
    .replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

function isAttributes(value: unknown): value is Attributes {
  return typeof value === 'object' && value !== null && !(value instanceof Markup) && !Array.isArray(value);
}
