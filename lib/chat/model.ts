import type { Message } from '../model/tokenizer.js';

/** A chat model, hosted or local. Callers issue calls concurrently, and the model queues or batches them. */
export interface ChatModel {
  complete(request: ChatRequest): Promise<ChatReply>;
}

export interface ChatRequest {
  messages: Message[];
  /** For a server: the functions that the model may call. Its calls come back as JSON at the end of the text. */
  tools?: object[];
  /** For a server: leaves any thinking in the text. */
  keepsThinking?: boolean;
  /** Below 2³¹. Not every server honours it. */
  seed?: number;
  /** Caps the reply, in place of the model's own setting. */
  maxTokens?: number;
  /** The reply ends before the first of these that the model writes. The opening is not searched. */
  stop?: string[];
  /** The reply is begun with this, and the model continues it. */
  opening?: string;
  /**
   * A regular expression for what follows the opening. It must match every beginning of a good reply, and a whole one with
   * a line break after it. Our own engine keeps to it; a server is not told.
   */
  pattern?: string;
}

export interface ChatReply {
  /** The whole answer: with the opening, and without the stop string or any thinking. */
  text: string;
  promptTokens: number;
  /** Includes thinking. */
  replyTokens: number;
  /** Whether the token cap ended the reply. */
  cutOff: boolean;
  /** Set if the server's content filter withheld the answer. */
  filtered?: true;
}
