// Finds the pieces of a reply, each with the name that it is written under, in a fixed number of passes.
import { codeBlocks, replaceBlocks } from '../../chat/fences.js';
import { hunksAt } from './diffs.js';
import { isBlank } from './indents.js';
import { FENCE, type Piece } from './pieces.js';
import { editsAt } from './search-replace.js';

/** Stands for each character of an edit while blocks are sought, since an edit may hold fences. */
const HIDDEN = '\0';
/** The later fences that are tried as the end of a block, which is enough for several examples in a document. */
const MAX_LONGER = 8;
/** The characters above a piece that are searched for its file. */
const MAX_LEAD = 300;
/** A block with more lines than this beside a diff is a file that quotes the diff. */
const MOST_BESIDE_DIFF = 3;

const WORD = /[\p{L}\p{N}_./\\+-]+/gu;
const PATH = /\.\p{L}\w*$|\w\/\w|^(Makefile|Dockerfile)$/u;
/** What a line that names a file may have beside the name. */
const DRESSING = /^(file(name|path)?|name|title|path|new|updated?|modified|create|edit|in|code|[\d.]+|[_./\\+-]+)$/i;

/** `words` is the reply with every edit made an empty block, so that none is taken for prose. */
export function scan(reply: string): { pieces: Piece[]; words: string } {
  const lines = reply.split('\n');
  const [edits, rest] = [[] as Piece[], [...lines]];
  for (let at = 0, searched = 0; at < lines.length; at++) {
    const own = editsAt(lines, at);
    const diff = own.length > 0 || at < searched ? undefined : hunksAt(lines, at);
    searched = diff?.to ?? searched;
    const found = diff?.pieces ?? own;
    if (found.length === 0) continue;
    const [{ from, to }] = found;
    const above = linesAbove(rest, from);
    for (const piece of found) edits.push({ ...piece, ...above, path: piece.path ?? above.path });
    for (let line = from; line < to; line++) {
      const isEnd = own.length > 0 && (line === from || line === to - 1);
      rest[line] = lines[line].replace(isEnd ? /[^`]/g : /[^]/g, HIDDEN).replace(/^```\0/, '``` ');
    }
    at = Math.max(at, to - 1);
  }

  const text = rest.join('\n');
  const blocks = codeBlocks(text);
  let [line, lineEnd] = [0, lines[0].length];
  const written = blocks.flatMap(({ language, code, at, from, to, closed, end }, index): Piece[] => {
    while (lineEnd < at) lineEnd += lines[++line].length + 1;
    if (code.includes(HIDDEN) || language === 'diff') {
      const others = code.split('\n').filter((one) => !isBlank(one) && !one.includes(HIDDEN));
      if (others.length <= MOST_BESIDE_DIFF || /^\s*<{3}/m.test(reply.slice(from, to))) return [];
      code = reply.slice(from, to);
    }
    // A block does not reach past the name of another file.
    const later = blocks
      .slice(index + 1, index + 1 + MAX_LONGER)
      .filter((block) => !/^File: /m.test(reply.slice(end, block.at)));
    const longer = later.map((block) => ({ code: reply.slice(from, block.to), isBare: !block.language }));
    const above = linesAbove(rest, line + 1);
    const [first] = code.split('\n', 1);
    const inside = /^\s*(#|\/\/|\/\*|--|<!--) /.test(first) ? pathOn(first) : undefined;
    const place = { from: line, to: line + reply.slice(at, end).split('\n').length };
    const lead = [above.lead, inside].join(' ');
    // An empty file of this name makes a folder a package of Python's.
    return isBlank(code) && !above.path?.endsWith('__init__.py')
      ? []
      : [{ ...place, path: above.path ?? inside, lead, code, language, longer, isOpen: !closed }];
  });

  const words = replaceBlocks(text, (block) => block.replaceAll(HIDDEN, '')).replace(/\0[\0\n]*/g, '```\n```\n');
  return { pieces: [...edits, ...written].sort((a, b) => a.from - b.from), words };
}

/** What the fence and the line of words before a piece say of its file. */
function linesAbove(lines: string[], at: number): Pick<Piece, 'path' | 'lead'> {
  for (const line of lines.slice(Math.max(0, at - 4), at).reverse()) {
    if (line.includes(HIDDEN)) break;
    const path = pathOn(line.replace(/(`{3,}|~{3,})([\w+#]+(?![\w./]))?/, ' '));
    if (path || !(isBlank(line) || FENCE.test(line))) return { path, lead: line.slice(-MAX_LEAD) };
  }
  return {};
}

/** The path on a line that does no more than name a file. */
function pathOn(line: string): string | undefined {
  if (line.length > MAX_LEAD) return undefined;
  const words = wordsIn(line.replace(/\([^()]*\)\W*$/, '')).filter((word) => !DRESSING.test(word));
  return words.length === 1 && PATH.test(words[0]) ? words[0] : undefined;
}

/** Words that may be paths, without the full stop of a sentence. */
export function wordsIn(text: string): string[] {
  return (text.match(WORD) ?? []).map((word) => word.replace(/\.$/, ''));
}
