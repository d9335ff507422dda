import { mapFiles } from '../promises.js';
import type { Records } from '../store/records.js';
import type { ChatModel, ChatReply, ChatRequest } from './model.js';

/** A call to a model. `name` names its record, so no other call may have it. */
export type RecordedChat = (name: string, request: ChatRequest) => Promise<ChatReply>;

/** Stores each reply, with its request, as it arrives. A call that is repeated gets the stored reply. */
export function recorded(chat: ChatModel, records: Records, generation?: number): RecordedChat {
  return async (name, request) => {
    const call = await records.once(name, async () => ({
      request,
      reply: await chat.complete(request, { generation }),
    }));
    return call.reply;
  };
}

/** How many stored calls were really made. */
export async function countReplies(records: Records): Promise<number> {
  const calls = await mapFiles(await records.names(), (name) => records.read<{ reply: ChatReply }>(name));
  return calls.filter(({ reply }) => !reply.notSent).length;
}
