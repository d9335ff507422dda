// Reads unified diffs, and the "*** Begin Patch" form. A patch tool would refuse most that models write, whose counts and
// line numbers are wrong or missing, so a hunk is read as an edit and placed by its text.
import type { Change, Edit } from './edits.js';
import { indentOf, isBlank } from './indents.js';
import { FENCE, type Piece } from './pieces.js';

const HUNK = /^@@(?:$| ?-(\d+)(,\d+)?[^@]*(?:@@)?| [^@]*@@| ?@@| )(.*)$/;
const PATCH_FILE = /^\*\*\* (Update File|Add File|Delete File|Move to): *(.+)/;
const DIFF_FENCE = /^(?:`{3,}|~{3,}) ?(?:u?diff|patch)\b/i;
/** Lines that say nothing of the change. */
const HEADER = /^(diff -|index [\da-f]+\.\.|(new|deleted) file mode|\\ No newline|\*\*\* (Begin Patch|End of File))/;
const NO_FILE = '/dev/null';

/** The hunks of the diff that begins on that line, if one does, and the line before which it ends. */
export function hunksAt(reply: string[], from: number): { pieces: Piece[]; to: number } {
  const indent = indentOf(reply[from]);
  const lineAt = (at: number): string =>
    reply[at]?.startsWith(indent) ? reply[at].slice(indent.length) : (reply[at] ?? '');
  const isFileAt = (at: number): boolean => lineAt(at).startsWith('--- ') && lineAt(at + 1).startsWith('+++ ');
  const first = lineAt(from);
  if (!(
    isFileAt(from) || [HUNK, PATCH_FILE, DIFF_FENCE, /^diff --git |^\*\*\* Begin Patch/].some((one) => one.test(first))
  )) {
    return { pieces: [], to: from };
  }
  const isFenced = DIFF_FENCE.test(first) || FENCE.test(reply[from - 1] ?? '') || first.startsWith('*** Begin');

  const pieces: Piece[] = [];
  let [path, isNew, body, hunk] = [undefined as string | undefined, false, [] as string[], {} as Edit['hunk']];
  let at = from + Number(DIFF_FENCE.test(first));
  const flush = (): void => {
    const place = { from, to: at, path };
    const lines = body.slice(0, body.findLastIndex((line) => !isBlank(line)) + 1);
    if (isNew && lines.length > 0) {
      pieces.push({ ...place, code: lines.map((line) => line.replace(/^\+/, '')).join('\n'), language: '' });
    } else if (lines.some(isChanged)) {
      pieces.push({ ...place, edit: { tiers: tiersOf(lines), hunk } });
    }
    [body, hunk] = [[], {}];
  };
  const refuse = (): number => pieces.push({ from, to: at, fault: 'No file can be deleted or renamed.' });

  for (; at < reply.length; at++) {
    const line = lineAt(at);
    if (/^(```|~~~|\*\*\* End Patch)/.test(line)) break;
    // Edits of the other kind are often fenced as a diff.
    if (/^\s*(<{3,} ?|-{5,} )(SEARCH|ORIGINAL)/i.test(line)) break;
    const [start, file] = [HUNK.exec(line), PATCH_FILE.exec(line)];
    if (isFileAt(at)) {
      flush();
      const [before, after] = [line, lineAt(++at)].map((header) => header.slice(4).split('\t')[0].trim());
      [path, isNew] = [after, before === NO_FILE];
      if (after === NO_FILE) refuse();
    } else if (file) {
      flush();
      [path, isNew] = [file[2].trim(), file[1] === 'Add File'];
      if (/^(Delete|Move)/.test(file[1])) refuse();
    } else if (start) {
      flush();
      const [, number, count, heading] = start;
      // A hunk with no old lines names the line before it.
      hunk = { line: number ? Number(number) - Number(count !== ',0') : undefined, heading: heading.trim() };
    } else if (line.startsWith('rename from ')) {
      refuse();
    } else if (line.startsWith('diff --git ')) {
      flush();
      [path, isNew] = [line.split(' ').at(-1), false];
    } else if (!HEADER.test(line)) {
      if (!isFenced && /^([^ \t+-]|- [A-Z*`])/.test(line) && reply[at - 1] === '' && !goesOn(reply, at)) break;
      body.push(line);
    }
  }
  flush();
  const place = { from: from + Number(DIFF_FENCE.test(first)), to: at + Number(lineAt(at).startsWith('***')) };
  return { pieces: pieces.map((piece) => ({ ...piece, ...place })), to: at };
}

/** Whether a line that lost its space is followed by more of the diff, as prose after a diff is not. */
function goesOn(reply: string[], at: number): boolean {
  return !reply[at].startsWith('- ') && /^( |\t|\+|-(?! \S))/.test(reply[at + 1] ?? '');
}

function isChanged(line: string): boolean {
  return /^[+-]/.test(line);
}

/** With all its context, and then with less, which forgives context that was misremembered. */
export function tiersOf(lines: string[]): Change[][] {
  const [first, last] = [lines.findIndex(isChanged), lines.findLastIndex(isChanged) + 1];
  const spans = [lines, ...[1, 0].map((kept) => lines.slice(Math.max(0, first - kept), last + kept))];
  const tiers = spans.map((span) =>
    // A line of context may have lost the space before it.
    [/^[ +-]/, /^[+-]/].map((sign) => {
      const side = (other: string): string[] =>
        span.filter((line) => line[0] !== other).map((line) => line.replace(sign, ''));
      return { search: side('+'), replacement: side('-') };
    }),
  );
  return tiers.filter(([{ search }], index) => index === 0 || !search.every(isBlank));
}
