// One record of a task file as an example: ours, Alpaca's, ShareGPT's, GSM8K's and their relatives.
import { withoutThinking } from '../chat/thinking.js';
import type { Message } from '../model/tokenizer.js';
import { extractedAnswer, finalAnswer, withoutThousands } from './answers.js';
import { readMessages, readTools } from './conversation.js';
import { asText, hasNumeral, isObject, jsonText, Numeral, parseJson } from './exact-json.js';
import { withSystem, type Example } from './example.js';
import { ANSWER, Fields, isListText, REPLY } from './fields.js';
import type { ReplySettings } from './settings.js';

const CONVERSATION = ['messages', 'conversations', 'conversation'];
const QUESTION = ['prompt', 'question', 'problem'];
/** A prompt is made of these, in this order. */
const PROMPT_PARTS = [['instruction'], ['context'], QUESTION, ['input']];

/** A table holds messages as JSON text, and a prompt may well begin with a bracket. */
const MESSAGES_TEXT = /^\s*\[\s*\{\s*"(role|content|from|value)"\s*:/;
const WORD_OR_NUMBER = /^[-+\p{L}\p{N}_.,/]*[\p{L}\p{N}]$/u;

/** The names by which a table's header is found. */
export const COLUMNS = [...QUESTION, 'instruction', 'input', ...CONVERSATION, ...ANSWER, ...REPLY];

type Answers = Pick<Example, 'answer' | 'alternatives' | 'worked'>;

/** Adds to `unused` the fields that are neither shown to the model nor its answer. */
export function toExample(
  json: unknown,
  { id, place }: { id: string; place: string },
  { system, promptColumn, answerColumn, extract }: ReplySettings,
  unused: Set<string>,
): Example {
  const fields: Fields = new Fields(json, place, '{"prompt": "…", "answer": "…"}');
  const { record } = fields;
  // Taken first, so that a column which a flag names is never read for what its name suggests.
  const prompt = promptColumn && (fields.takeColumn(promptColumn, '--prompt-column') ?? '');
  const answer = answerColumn && fields.takeColumn(answerColumn, '--answer-column');
  // A user's score finds these under their usual names, however the file spells them.
  for (const name of ['messages', 'prompt', 'answer']) {
    const key = fields.find(name);
    if (key !== undefined) record[name] ??= record[key];
  }
  const messages = promptColumn ? messagesIn(prompt, place, unused) : messagesOf(fields, unused);
  const last = messages.at(-1)?.role === 'assistant' ? messages.pop() : undefined;
  if (last?.tool_calls) {
    fields.refuse('ends in "tool_calls", and only text can be an answer. Remove that message, or add its result.');
  }
  if (!messages.at(-1)?.content.trim() && messages.at(-1)?.role !== 'tool') {
    fields.refuse('has an empty prompt. Fill it in, or remove the example.');
  }

  const stated = answerColumn ? replyIn(answer, fields, unused) : statedAnswer(fields);
  const given = answerColumn ? stated : (stated ?? last?.content ?? replyIn(fields.take(...REPLY), fields, unused));
  const answers = answersOf(given, extract);
  const prefill = fields.take('prefill');
  const begun = stated !== undefined && last ? openingIn(last.content, answers, fields) : undefined;
  if (begun && prefill) fields.refuse('has both a "prefill" and a begun assistant message. Remove one.');
  if (answers.answer !== undefined) record.answer ??= answers.answer;
  if (promptColumn) record.prompt ??= prompt;

  const example: Example = {
    id,
    messages: withSystem(withOwnSystem(messages, fields), system),
    tools: readTools(fields),
    opening: prefill === undefined ? begun : asText(prefill),
    ...answers,
    extract,
    ...(hasNumeral(record) ? { record: JSON.parse(JSON.stringify(record)), json: jsonText(record) } : { record }),
  };
  for (const key of fields.untaken()) unused.add(key);
  return example;
}

function messagesIn(prompt: unknown, place: string, unused: Set<string>): Message[] {
  const value = parsedMessages(prompt, place);
  return isConversation(value) ? readMessages(value, place, unused) : [{ role: 'user', content: asText(value) }];
}

function parsedMessages(value: unknown, place: string): unknown {
  return typeof value === 'string' && MESSAGES_TEXT.test(value) ? parseJson(value, place) : value;
}

function isConversation(value: unknown): value is unknown[] {
  return Array.isArray(value) && value.some((item) => isObject(item) && ('role' in item || 'from' in item));
}

function statedAnswer(fields: Fields): unknown {
  const isListed = !fields.find('answer') && isListText(fields.record[fields.find('answers') ?? '']);
  return isListed ? fields.takeList('answers') : fields.take(...ANSWER);
}

function messagesOf(fields: Fields, unused: Set<string>): Message[] {
  const { record, place } = fields;
  const listed = fields.takeList(...CONVERSATION) ?? (Array.isArray(record.prompt) && fields.takeList('prompt'));
  if (listed) return readMessages(listed, place, unused);

  const parts = PROMPT_PARTS.map((names) => fields.take(...names)).filter((part) => part !== undefined);
  const known = [...CONVERSATION, ...PROMPT_PARTS.flat()];
  if (parts.length === 0 && !Object.keys(record).some((key) => known.includes(key.trim().toLowerCase()))) {
    fields.refuse(
      `has no "prompt" or "messages". Its fields are: ${Object.keys(record).join(', ')}. ` +
        'Name the one that holds the prompt with --prompt-column.',
    );
  }
  // Alpaca's earlier turns.
  const history = (fields.takeList('history') ?? []).flatMap((turn) => {
    if (!Array.isArray(turn) || turn.length !== 2) fields.refuse('needs its "history" as [prompt, reply] pairs.');
    return ['user', 'assistant'].map((role, side) => ({ role, content: asText(turn[side]) }));
  });
  return [...history, { role: 'user', content: parts.map(asText).join('\n\n') }];
}

function withOwnSystem(messages: Message[], fields: Fields): Message[] {
  const given = fields.take('system', 'system_prompt');
  if (given === undefined) return messages;
  if (messages[0].role === 'system' && messages[0].content !== given) {
    fields.refuse('has a "system" field and a system message that differ. Remove one.');
  }
  return withSystem(messages, asText(given));
}

/** TRL's conversational layout gives the reply as a list of messages. */
function replyIn(reply: unknown, fields: Fields, unused: Set<string>): unknown {
  if (!Array.isArray(reply) || !reply.some((item) => isObject(item) && 'role' in item)) return reply;
  const [message, ...others] = readMessages(reply, fields.place, unused);
  if (others.length > 0 || message.tool_calls) {
    fields.refuse(
      'has several messages or "tool_calls" as its reply, and only text can be an answer. Give an "answer".',
    );
  }
  return message.content;
}

function answersOf(given: unknown, extract: string | undefined): Answers {
  // SQuAD's layout.
  const value = isObject(given) && 'answer_start' in given ? given.text : given;
  const isFlat = Array.isArray(value) && value.every((item) => !Array.isArray(item) && !isObject(item));
  const listed: unknown[] = isFlat ? value : [value];
  // [3, 1, 2] may be one answer or three. It is left to a score of the user's, and a built-in score refuses it.
  if (listed.length > 1 && !listed.some((item) => typeof item === 'string')) return {};
  const texts = listed.flatMap(spellings).filter(Boolean);
  const finals = texts.map((text) => answerWithin(text, extract));
  const [answer, ...alternatives] = new Set(texts.map((text, index) => finals[index] ?? text));
  return {
    answer,
    alternatives: alternatives.length > 0 ? alternatives : undefined,
    worked: finals[0] === undefined ? undefined : texts[0],
  };
}

/** The answer in a text that says more than that. A mark outranks the pattern, which may be meant for replies alone. */
function answerWithin(text: string, extract: string | undefined): string | undefined {
  const said = withoutThinking(text) || text;
  // A pattern that takes 5 from 3.5, or a part of one word, would make wrong replies right.
  const matched = (): string | undefined =>
    WORD_OR_NUMBER.test(said) ? withoutThousands(said) : extractedAnswer(extract!, said);
  const answer = finalAnswer(said) ?? (extract && matched()) ?? said;
  return answer === text ? undefined : answer;
}

/** A program that writes 42.0 often means 42, so both count. */
function spellings(value: unknown): string[] {
  if (value instanceof Numeral) return [value.digits, String(value.toJSON())];
  return value === undefined || value === null ? [] : [asText(value).trim()];
}

/** A last assistant message beside an answer begins the reply, unless it only repeats the answer. */
function openingIn(
  message: string,
  { answer, alternatives = [], worked }: Answers,
  fields: Fields,
): string | undefined {
  const answers = answer === undefined ? [] : [answer, ...alternatives];
  if (!message.trim() || [...answers, worked].includes(message.trim())) return undefined;
  const words = (text: string): string => ` ${(withoutThousands(text).match(/[\p{L}\p{N}]+/gu) ?? []).join(' ')} `;
  if (answers.some((text) => words(text).trim() && words(message).includes(words(text)))) {
    fields.refuse(
      'has a last assistant message that holds its "answer", so a reply begun with it would be given the answer. ' +
        'Remove the message, or move its text to "prefill" if the reply should begin with it.',
    );
  }
  return message;
}
