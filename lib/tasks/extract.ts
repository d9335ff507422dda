// The pattern of --extract, which takes the answer out of a reply. RE2 matches in linear time, so no pattern can hang.
import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import { InputError, messageOf } from '../errors.js';

/** A process serves a few runs at a time, each with one pattern. */
const MAX_PATTERNS = 16;

const patterns = new LRUCache<string, RE2JS>({ max: MAX_PATTERNS, memoMethod: (source) => compile(source) });

export function checkPattern(source: string): void {
  patterns.memo(source);
}

/** Of the last match that holds some text: the first group that does, or all of the match if there is no group. */
export function extracted(source: string, text: string): string | undefined {
  const matcher = patterns.memo(source).matcher(text);
  const count = matcher.groupCount();
  const groups = count === 0 ? [0] : Array.from({ length: count }, (_, index) => index + 1);
  let last: string | undefined;
  while (matcher.find()) last = groups.map((group) => matcher.group(group)?.trim()).find(Boolean) ?? last;
  return last;
}

function compile(source: string): RE2JS {
  try {
    return RE2JS.compile(source, RE2JS.LOOKBEHINDS);
  } catch (error) {
    throw new InputError(
      `--extract ${source} is not a valid pattern: ${messageOf(error).replace('error parsing regexp: ', '')}. ` +
        "It has RE2's syntax, with no lookahead or backreference. Put the answer in a group, as in 'Answer: (\\w+)'.",
    );
  }
}
