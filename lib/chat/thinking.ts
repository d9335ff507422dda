// Separates a reasoning model's answer from the thinking that some servers leave in front of it.
import { blanked, replaceBlocks } from './fences.js';

export const THINK = { open: '<think>', close: '</think>' };
const { open: OPEN, close: CLOSE } = THINK;
const QUOTED = /"[^"\n]*"|`[^`\n]*`|(?<!\w\w|I)'[^'\n]*'/g;
/** Unfenced code: an edit, up to its end or the reply's. */
const EDIT = /<<<<< ?SEARCH\b[^]*?(?:>>>>> ?REPLACE|$)/g;

/**
 * The opening tag is missing when the chat template wrote it, and the closing one when the cap came first.
 * A tag in code or in quotes is a part of what the model says.
 */
export function withoutThinking(text: string): string {
  const isOpened = text.trimStart().startsWith(OPEN);
  if (!text.includes(CLOSE)) return isOpened ? '' : text;
  const prose = replaceBlocks(text, blanked).replace(EDIT, blanked).replace(QUOTED, blanked);
  const inProse = prose.indexOf(CLOSE);
  if (!isOpened && (inProse < 0 || prose.slice(0, inProse).includes(OPEN))) return text;
  // Thinking that leaves a fence open hides its own end.
  return text.slice((inProse < 0 ? text.indexOf(CLOSE) : inProse) + CLOSE.length).trimStart();
}
