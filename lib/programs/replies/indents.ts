// Models shift, lose and respell indents. These put lines back where the code has them.

/** The usual width of one level, and so of a tab. */
const LEVEL = 4;

export function indentOf(line: string): string {
  return /^[ \t]*/.exec(line)![0];
}

export function widthOf(line: string): number {
  return indentOf(line).replaceAll('\t', ' '.repeat(LEVEL)).length;
}

export function isBlank(line: string): boolean {
  return !line.trim();
}

/** A line without any of its spaces, which is how lines are compared when they do not match as written. */
export function squeezed(line: string): string {
  return line.replace(/\s+/g, '');
}

export function withWidth(line: string, width: number, hasTabs: boolean): string {
  if (isBlank(line)) return '';
  const columns = Math.max(0, Math.round(width));
  const tabs = hasTabs ? Math.floor(columns / LEVEL) : 0;
  return '\t'.repeat(tabs) + ' '.repeat(columns - tabs * LEVEL) + line.trimStart();
}

/** Moves all lines as far as takes the first to that indent. */
export function shiftedTo(text: string, indent: string): string {
  const lines = text.split('\n');
  const first = lines.find((line) => !isBlank(line)) ?? '';
  if (indentOf(first) === indent) return text;
  const [shift, hasTabs] = [
    widthOf(indent) - widthOf(first),
    (indent || text.slice(text.search(/^[ \t]/m)))[0] === '\t',
  ];
  return lines.map((line) => withWidth(line, widthOf(line) + shift, hasTabs)).join('\n');
}

/**
 * What a model may have meant by the indents of a replacement: the same `shift` as its search text has, that its lines
 * are right among themselves and need only `align`, or that it lost the indent of the `first` line alone.
 */
export type Indenting = 'shift' | 'align' | 'first';

/** `found` holds the code's own line for each line of `search`. Neither has blank lines. */
export function reindented(
  replacement: string[],
  search: string[],
  found: string[],
  indenting: Indenting,
  hasTabs: boolean,
): string[] {
  const scale = scaleOf(search, found) ?? (hasTabs ? LEVEL / levelOf([...search, ...replacement]) : 1);
  const first = replacement.findIndex((line) => !isBlank(line));
  const moved = (line: string, written: string, own: string): string =>
    withWidth(line, widthOf(own) + scale * (widthOf(line) - widthOf(written)), hasTabs);
  if (indenting === 'align') return replacement.map((line) => moved(line, replacement[first], found[0]));
  if (indenting === 'first') return replacement.map((line, i) => (i === first ? moved(line, line, found[0]) : line));

  // Each line follows the search line that it repeats or takes the place of, since not all need be shifted alike.
  const places = new Map(search.map((line, index): [string, number] => [line.trimEnd(), index]).reverse());
  let at = -1;
  return replacement.map((line) => {
    if (isBlank(line)) return '';
    const next = Math.min(at + 1, search.length - 1);
    const same = search[next].trimEnd() === line.trimEnd() ? next : places.get(line.trimEnd());
    at = same ?? next;
    return same === undefined ? moved(line, search[at], found[at]) : found[at];
  });
}

/** The code's columns for each of the model's, if every step between lines agrees on it. */
function scaleOf(search: string[], found: string[]): number | undefined {
  const step = (lines: string[], at: number): number => widthOf(lines[at]) - widthOf(lines[at - 1]);
  const ratios = [...search.keys()]
    .slice(1)
    .flatMap((at) => (step(search, at) ? step(found, at) / step(search, at) : []));
  return [0.5, 1, 2].find((scale) => ratios.length > 0 && ratios.every((ratio) => ratio === scale));
}

function levelOf(lines: string[]): number {
  return lines.some((line) => !isBlank(line) && widthOf(line) % LEVEL === 2) ? 2 : LEVEL;
}
