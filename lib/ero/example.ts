import { createHash } from 'node:crypto';
import type { Message } from '../model/tokenizer.js';

/** One prompt, from either kind of task. */
export interface Example {
  /** Names its file and its place there. */
  id: string;
  messages: Message[];
  /** For ARC, the canonical grid text. */
  answer?: string;
  /** All that the user's file holds for it, which a user's score is given. */
  record: Record<string, unknown>;
  arc?: {
    task: string;
    /** The canonical text of the two replies that need no thought: the input, and the first demonstration's output. */
    copies: { input: string; demonstration: string };
    /** A reply as long as the demonstrations lead one to expect. */
    likelyReply: string;
  };
}

/** An example with its reply cap. */
export type Question = Example & { maxTokens: number };

/** Equal for prompts that differ only in letter case or spacing. A hash, so that a million of them take little memory. */
export function promptKey({ messages }: Example): string {
  const plain = messages.map(({ role, content }) => [role, content.trim().replace(/\s+/g, ' ').toLowerCase()]);
  return createHash('sha256').update(JSON.stringify(plain)).digest('base64');
}

export function withSystem(messages: Message[], system: string | undefined): Message[] {
  return system === undefined || messages[0].role === 'system'
    ? messages
    : [{ role: 'system', content: system }, ...messages];
}
