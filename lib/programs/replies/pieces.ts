// What the readers of a reply's lines have in common.
import type { Edit } from './edits.js';

/** A part of a reply that may change a file. */
export type Piece = {
  /** The reply's lines that it takes, from the first up to but not including `to`. */
  from: number;
  to: number;
  /** The file that the reply gives it to, as written. */
  path?: string;
  /** Words above it, which may mention its file. */
  lead?: string;
} & ({ edit: Edit } | { fault: string } | Code);

export interface Code {
  code: string;
  /** As named on its fence. */
  language: string;
  /** The same block up to each later fence, in case what seemed to close it was a part of the code. */
  longer?: { code: string; isBare: boolean }[];
  /** Whether the reply ends inside it. */
  isOpen?: boolean;
}

export const FENCE = /^[ \t]*(`{3,}|~{3,})[^`]*$/;
export const BARE_FENCE = /^[ \t]*(`{3,}|~{3,})[ \t]*$/;
