// Finds the fenced blocks of a reply in one pass over its lines, so that no reply can take long.

export interface Block {
  language: string;
  code: string;
  /** Where its fence begins in the reply, and where the block ends. */
  at: number;
  end: number;
  closed: boolean;
}

/** Models also open a fence after a label, and close one at the end of the last line of code. */
export function codeBlocks(reply: string): Block[] {
  const blocks: Block[] = [];
  let open: (Opening & { lines: string[] }) | undefined;
  const close = (end: number, closed: boolean): void => {
    const { language, indent, at, lines } = open!;
    const flush = lines.map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line));
    blocks.push({ language, code: flush.join('\n').trimEnd(), at, end, closed });
    open = undefined;
  };
  let at = 0;
  for (const line of reply.split('\n')) {
    const end = at + line.length;
    if (open) {
      const text = line.trimEnd();
      const from = runStart(text, text.length, open.fence[0]);
      const isClosing = text.length - from >= open.fence.length;
      open.lines.push(isClosing ? text.slice(0, from) : line);
      if (isClosing) close(end, true);
    } else if (end < reply.length) {
      const opening = openingIn(line, at);
      open = opening && { ...opening, lines: [] };
    }
    at = end + 1;
  }
  if (open) close(reply.length, false);
  return blocks;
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
