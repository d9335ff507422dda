// Finds the fenced blocks of a reply in one pass over its lines, so that no reply can take long.

export interface Block {
  language: string;
  code: string;
  /** Where its fence begins in the reply, and where the block ends. */
  at: number;
  end: number;
  /** Where its code begins, and where that ends. */
  from: number;
  to: number;
  closed: boolean;
}

/** Languages in which a fence is ordinary text. */
const PROSE = ['markdown', 'md', 'text', 'txt'];
/** What stands before a fence in a comment, such as around an example in Rust's documentation. */
const COMMENT = /^\s*[#/*>!;%-]+ *$/;

/**
 * Models also open a fence after a label, close one at the end of the last line of code, forget to close one, and put one
 * inside another of the same length.
 */
export function codeBlocks(reply: string): Block[] {
  const lines = reply.split('\n');
  const isNested = nestedFences(lines);
  const blocks: Block[] = [];
  let open: (Opening & { from: number; isInner: boolean }) | undefined;
  const close = (to: number, end: number, closed: boolean): void => {
    const { language, indent, at, from } = open!;
    const flush = reply
      .slice(from, to)
      .split('\n')
      .map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line));
    blocks.push({ language, code: flush.join('\n').trimEnd(), at, end, from, to, closed });
    open = undefined;
  };
  let at = 0;
  for (const [index, line] of lines.entries()) {
    const end = at + line.length;
    if (open && line.trimStart().startsWith(open.fence) && fenceOn(line) === 'named') {
      if (isNested[index] || PROSE.includes(open.language)) open.isInner = true;
      else close(at, at, true);
    }
    if (open) {
      const text = line.trimEnd();
      const from = runStart(text, text.length, open.fence[0]);
      if (text.length - from >= open.fence.length && !COMMENT.test(text.slice(0, from))) {
        if (open.isInner) open.isInner = false;
        else close(at + from, end, true);
      }
    } else if (end < reply.length) {
      const opening = openingIn(line, at);
      open = opening && { ...opening, from: end + 1, isInner: false };
    }
    at = end + 1;
  }
  if (open) close(reply.length, reply.length, false);
  return blocks;
}

function fenceOn(line: string): 'bare' | 'named' | undefined {
  const text = line.trim();
  const fence = /^(`{3,}|~{3,})/.exec(text)?.[0];
  if (fence === undefined) return undefined;
  return fence === text ? 'bare' : /^ ?\w[^`]*$/.test(text.slice(fence.length)) ? 'named' : undefined;
}

/** For each line, whether it opens a block after which a fence is still left to close one around it. */
function nestedFences(lines: string[]): boolean[] {
  const isNested = lines.map(() => false);
  let [next, afterNext] = [{ isBare: false, closes: false }, false];
  for (let index = lines.length - 1; index >= 0; index--) {
    const fence = fenceOn(lines[index]);
    if (!fence) continue;
    isNested[index] = fence === 'named' && next.isBare && afterNext;
    [next, afterNext] = [{ isBare: fence === 'bare', closes: fence === 'bare' || isNested[index] }, next.closes];
  }
  return isNested;
}

/** Code as a block. The fence is longer than any in the code, so that the code cannot end it. */
export function fenced(code: string, language: string): string {
  const fence = (code.match(/`{3,}/g) ?? []).reduce(
    (own, other) => (other.length < own.length ? own : `${other}\``),
    '```',
  );
  return `${fence}${language}\n${code.trimEnd()}\n${fence}`;
}

/** The reply with each block replaced. */
export function replaceBlocks(reply: string, replacement: (block: string) => string): string {
  let [text, from] = ['', 0];
  for (const { at, end } of codeBlocks(reply)) {
    text += reply.slice(from, at) + replacement(reply.slice(at, end));
    from = end;
  }
  return text + reply.slice(from);
}

/** Hides some text from a search, and keeps the places of what follows. */
export function blanked(text: string): string {
  return ' '.repeat(text.length);
}

interface Opening extends Pick<Block, 'language' | 'at'> {
  fence: string;
  /** A block inside a list item is indented as far as its fence. */
  indent: string;
}

/** No backtick follows a fence on its line. */
function openingIn(line: string, lineAt: number): Opening | undefined {
  const ticksEnd = line.lastIndexOf('`') + 1;
  const ticks = runStart(line, ticksEnd, '`');
  const from = ticksEnd - ticks >= 3 ? ticks : line.indexOf('~~~', ticksEnd);
  if (from < 0) return undefined;
  const [, fence, language] = /^(`+|~+)[ \t]*([\w+#-]*)/.exec(line.slice(from))!;
  const before = line.slice(0, from);
  return { fence, language: language.toLowerCase(), at: lineAt + from, indent: before.trim() ? '' : before };
}

/** Where the run of one character that ends at `end` begins. */
function runStart(text: string, end: number, character: string): number {
  let start = end;
  while (text[start - 1] === character) start--;
  return start;
}
