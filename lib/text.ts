import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import { chardet } from 'jschardet';

/** A table has too few letters to tell one old code page from another, so only Windows-1252 is offered. */
const WITHOUT_A_MARK = ['utf-8', 'cp1252'];

/** A user's file as text: UTF-8, Windows-1252, or UTF-16 with its byte-order mark. The mark is taken off. */
export function textOf(bytes: Uint8Array): string {
  const options = { includeEncodings: WITHOUT_A_MARK, maxBytes: bytes.length + 1 };
  return legacyHookDecode(bytes, chardet.detect(bytes, options).encoding ?? undefined);
}
