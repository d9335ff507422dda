// Reads SEARCH and REPLACE edits, inside fences or outside them.
import { isElision } from './elisions.js';
import type { Change } from './edits.js';
import { isBlank } from './indents.js';
import { BARE_FENCE, FENCE, type Piece } from './pieces.js';

export const EDIT_FORM =
  '<<<<<<< SEARCH\nlines copied exactly, which occur only once\n=======\nthe lines that replace them\n>>>>>>> REPLACE';

const START = /^[ \t]*(?:```\w* ?)?(?:<{3,} ?(?:SEARCH|ORIGINAL)|-{5,} SEARCH)\b[>:]*(.*)$/i;
const DIVIDER = /^[ \t]*={3,}(?: ?REPLACE)?[ \t]*$/;
const END = /^[ \t]*(?:[>+]{3,} ?(?:REPLACE|UPDATED)\b|>{5,}[ \t]*$)/i;
/** A heading's underline looks like the divider, so each such line is tried, up to this many. */
const MAX_DIVIDERS = 4;

/** The edit that begins on that line, if one does. */
export function editsAt(lines: string[], from: number): Piece[] {
  const start = START.exec(lines[from]);
  if (!start) return [];
  let end = from + 1;
  while (end < lines.length && !END.test(lines[end]) && !START.test(lines[end])) end++;
  const isEnded = END.test(lines[end] ?? '');
  // Without its last line, an edit ends with its fence, or where the next begins.
  const fence = isEnded ? -1 : lines.slice(from, end).findIndex((line) => BARE_FENCE.test(line));
  if (fence >= 0) end = from + fence;
  const place = { from, to: isEnded ? end + 1 : end, path: start[1].trim() || undefined };

  const body = lines.slice(from + 1, end);
  const last = body.findLastIndex((line) => !isBlank(line));
  // A first line with nothing under it asks for no change.
  if (last < 0) return [];
  const dividers = [...body.keys()].filter((index) => DIVIDER.test(body[index]));
  // Models often write the divider again at the end.
  const isDoubled = dividers.length > 1 && dividers.at(-1) === last && body[last] === body[dividers.at(-2)!];
  if (isDoubled) body.length = dividers.pop()!;
  const usual = dividers.filter((index) => body[index].trim() === '=======');
  const changes = (usual.length > 0 ? usual : dividers)
    .slice(0, MAX_DIVIDERS)
    .map((index) => ({ search: unfenced(body.slice(0, index)), replacement: body.slice(index + 1) }))
    .map(({ search, replacement }, index) => ({
      search,
      replacement: FENCE.test(body[0]) && search[0] !== body[0] && index === 0 ? unfenced(replacement) : replacement,
    }));
  if (changes.length === 0 || (end === lines.length && !isDoubled)) {
    return [{ ...place, fault: `An edit is incomplete. Each has this form:\n${EDIT_FORM}` }];
  }
  const [first] = changes;
  if (first.search.every(isBlank)) return [{ ...place, code: first.replacement.join('\n'), language: '' }];
  // The longest search text that is in the code is the one that was meant.
  const tiers = changes.reverse().map((change) => [change]);
  const parts = changes.length === 1 ? aroundElisions(first) : [];
  if (parts.length < 2) return [{ ...place, edit: { tiers } }];
  return parts.map((part) => ({ ...place, edit: { tiers: [[part]], hunk: {} } }));
}

function unfenced(lines: string[]): string[] {
  const isFenced = lines.length > 2 && FENCE.test(lines[0]) && BARE_FENCE.test(lines.at(-1)!);
  return isFenced ? lines.slice(1, -1) : lines;
}

/** Where both sides leave out the same stretches, each part between them is an edit of its own. */
function aroundElisions({ search, replacement }: Change): Change[] {
  const [searches, replacements] = [search, replacement].map((lines) => {
    const parts: string[][] = [[]];
    for (const line of lines) {
      if (isElision(line)) parts.push([]);
      else parts.at(-1)!.push(line);
    }
    return parts;
  });
  if (searches.length !== replacements.length || searches.some((part) => part.every(isBlank))) return [];
  return searches.map((part, index) => ({ search: part, replacement: replacements[index] }));
}
