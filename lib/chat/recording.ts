import type { Records } from '../store/records.js';
import type { ChatModel, ChatReply, ChatRequest } from './model.js';

/** A call under a name that is its own among those records. */
export type RecordedChat = (name: string, request: ChatRequest) => Promise<ChatReply>;

/** Stores each reply, with its request, as it arrives. A call that is repeated gets the stored reply. */
export function recorded(chat: ChatModel, records: Records, signal?: AbortSignal): RecordedChat {
  return async (name, request) => {
    const call = await records.once(name, async () => ({ request, reply: await chat.complete(request, signal) }));
    return call.reply;
  };
}
