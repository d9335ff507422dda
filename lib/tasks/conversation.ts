// An example's messages and tools, in OpenAI's, Hugging Face's or ShareGPT's spelling. All become OpenAI's.
import type { Message, ToolCall } from '../model/tokenizer.js';
import { asText, isObject, parseJson } from './exact-json.js';
import { Fields } from './fields.js';

const ROLES = new Map([
  ['human', 'user'],
  ['gpt', 'assistant'],
  ['model', 'assistant'],
  ['function_call', 'assistant'],
  ['observation', 'tool'],
]);

/** Adds to `unused` the fields of the messages that the model is not shown. */
export function readMessages(list: unknown[], place: string, unused: Set<string>): Message[] {
  /** A result that names no call answers the earliest that has none yet. */
  let waiting = new Set<string>();
  let calls = 0;
  return list.map((json, index) => {
    const fields: Fields = new Fields(json, `${place} message ${index + 1},`, '{"role": "user", "content": "…"}');
    const given = fields.take('role', 'from');
    if (typeof given !== 'string') fields.refuse('has no "role". Give it one, such as "user".');
    const speaker = given.trim().toLowerCase();
    const message: Message = { role: ROLES.get(speaker) ?? speaker, content: '' };
    const made = speaker === 'function_call' ? [callsIn(fields)].flat() : fields.takeList('tool_calls');
    message.content = contentOf(fields);
    if (made?.length) {
      // Mistral wants ids of nine letters and digits.
      message.tool_calls = made.map((call) => toolCall(call, fields, `call${String(++calls).padStart(5, '0')}`));
      waiting = new Set(message.tool_calls.map(({ id }) => id));
    }
    const answered =
      message.role === 'tool' ? (fields.take('tool_call_id') ?? waiting.values().next().value) : undefined;
    if (answered !== undefined) {
      message.tool_call_id = asText(answered);
      waiting.delete(message.tool_call_id);
    }
    const name = fields.take('name');
    if (name !== undefined) message.name = asText(name);
    for (const key of fields.untaken()) unused.add(`a message's ${key}`);
    return message;
  });
}

export function readTools(fields: Fields): object[] | undefined {
  const tools = fields.takeList('tools', 'functions')?.map((tool) => {
    if (!isObject(tool)) fields.refuse('needs each of its "tools" to be an object that describes a function.');
    return 'name' in tool && !('function' in tool) ? { type: 'function', function: tool } : tool;
  });
  return tools?.length ? JSON.parse(JSON.stringify(tools)) : undefined;
}

function callsIn(fields: Fields): unknown {
  return parseJson(asText(fields.take('content', 'value')), `${fields.place} a function call,`);
}

function contentOf(fields: Fields): string {
  const content = fields.take('content', 'value') ?? '';
  const hasParts = Array.isArray(content) && content.every((part) => isObject(part) && (part.type ?? 'text' in part));
  if (!hasParts) return asText(content);
  const texts = content.map(({ type, text }) => {
    if (typeof text === 'string') return text;
    return fields.refuse(`has a part of type ${asText(type)}, and only text reaches the model. Remove that part.`);
  });
  return texts.join('');
}

function toolCall(json: unknown, fields: Fields, id: string): ToolCall {
  const call = isObject(json) && isObject(json.function) ? json.function : json;
  if (!isObject(json) || !isObject(call) || typeof call.name !== 'string') {
    fields.refuse('needs each of its "tool_calls" as {"function": {"name": "…", "arguments": {…}}}.');
  }
  const called = { name: call.name, arguments: asText(call.arguments ?? call.parameters ?? {}) };
  return { id: asText(json.id ?? id), type: 'function', function: called };
}
