import { createHash } from 'node:crypto';
import type { Message, Prompt } from '../model/tokenizer.js';

/** One prompt, from either kind of task. */
export interface Example extends Prompt {
  /** Names its file and its place there. */
  id: string;
  /** For ARC, the canonical grid text. */
  answer?: string;
  /** Other answers that are as right. */
  alternatives?: string[];
  /** The whole solution, where the answer is only a part of it, such as what follows `####`. */
  worked?: string;
  /** The pattern that takes the answer out of a reply. */
  extract?: string;
  /** All that the user's file holds for it, which a user's score is given. */
  record: Record<string, unknown>;
  /** The record with the file's own digits, where JavaScript cannot hold them. */
  json?: string;
  arc?: {
    task: string;
    /** The canonical text of the two replies that need no thought: the input, and the first demonstration's output. */
    copies: { input: string; demonstration: string };
    /** A reply as long as the demonstrations lead one to expect. */
    likelyReply: string;
  };
}

/** An example with its reply cap, which includes any `thinkingTokens`. */
export type Question = Example & { maxTokens: number };

/** Equal for prompts that differ only in letter case or spacing. A hash, so that a million of them take little memory. */
export function promptKey({ messages, tools }: Example): string {
  const plain: unknown[] = messages.map(({ role, content, tool_calls = [] }) => [
    role,
    content.trim().replace(/\s+/g, ' ').toLowerCase(),
    ...tool_calls.map((call) => call.function),
  ]);
  if (tools) plain.push(tools);
  return createHash('sha256').update(JSON.stringify(plain)).digest('base64');
}

/** All of an example that a model is given. */
export function promptOf({ messages, tools, opening, thinkingTokens }: Example): Prompt {
  return { messages, tools, opening, thinkingTokens };
}

export function withSystem(messages: Message[], system: string | undefined): Message[] {
  return system === undefined || messages[0].role === 'system'
    ? messages
    : [{ role: 'system', content: system }, ...messages];
}
