import type { Message } from '../model/tokenizer.js';

/** A chat model, hosted or local. Callers issue calls concurrently, and the model queues or batches them. */
export interface ChatModel {
  complete(request: ChatRequest, turn?: Turn): Promise<ChatReply>;
}

/** How a call waits. It is no part of the request, and changes no reply. */
export interface Turn {
  /** Of a search, the generation that asks. */
  generation?: number;
  /** Of the calls that wait for a server, those with the highest go first, and of equals the earliest. */
  priority?: number;
  admit?: Admit;
}

export interface ChatRequest {
  messages: Message[];
  /** Which of a run's models is asked. By default it is the first. */
  model?: string;
  /** For a server: the functions that the model may call. Its calls come back as JSON at the end of the text. */
  tools?: object[];
  /** For a server: leaves any thinking in the text. */
  keepsThinking?: boolean;
  /** For a call that a run can do without: if its prompt does not fit the model's context, the reply is empty. */
  isOptional?: boolean;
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
  /** Which of a run's models wrote it. */
  model?: string;
  /** Those of the prompt tokens that the server had cached, if it says. */
  cachedTokens?: number;
  /** In US dollars, if it is known. */
  cost?: number;
  /** Set if the call was not made, since the run had reached its target or its cap on cost. */
  notSent?: true;
}

/** What one try of a call cost. A `lost` one got no answer, and may have been charged all the same. */
export type Bill =
  (Pick<ChatReply, 'promptTokens' | 'replyTokens' | 'cachedTokens' | 'cost'> & { cutOff?: boolean }) | 'free' | 'lost';

/** Leave for one try of a call. */
export interface Pass {
  /** The most reply tokens, which may be fewer than were asked for. */
  cap: number;
  /** False if that lower cap cut the reply off, so that it should be asked for again. */
  settle(bill: Bill): Promise<boolean>;
}

/** Is asked before each try, once its turn has come. Undefined means that the call must not be made. */
export type Admit = (cap: number) => Promise<Pass | undefined>;

/** It is stored as any reply is, so a replay is cut short at the same place. */
export function notSent({ opening = '' }: ChatRequest): ChatReply {
  return { text: opening, promptTokens: 0, replyTokens: 0, cutOff: false, notSent: true };
}
