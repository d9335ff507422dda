import { Template } from '@huggingface/jinja';
import { Tokenizer } from '@huggingface/tokenizers';
import { THINK } from '../chat/thinking.js';
import { InputError, messageOf } from '../errors.js';

export interface Message {
  role: string;
  content: string;
  name?: string;
  tool_calls?: ToolCall[];
  tool_call_id?: string;
}

/** As OpenAI spells it, with the arguments as JSON text. */
export interface ToolCall {
  id: string;
  type: 'function';
  function: { name: string; arguments: string };
}

export interface Prompt {
  messages: Message[];
  /** The functions that the model may call, as OpenAI describes them. */
  tools?: object[];
  /** Begins the reply. */
  opening?: string;
  /** How many of the reply's tokens may be thinking. 0 switches it off, even where the template opens it regardless. */
  thinkingTokens?: number;
}

/** All of a prompt but its messages. */
type Framing = Omit<Prompt, 'messages'>;

/** Given to every chat template. Llama 3 would print today's date, so that a run resumed tomorrow would see other prompts. */
export function templateArguments({ thinkingTokens }: Framing): { enable_thinking: boolean; date_string: string } {
  return { enable_thinking: Boolean(thinkingTokens), date_string: '26 Jul 2024' };
}

/** Ends thinking that a template has opened, as these models write it when they have nothing to think. */
const EMPTY_THOUGHT = `\n${THINK.close}\n\n`;
const GREETING: Message[] = [{ role: 'user', content: 'Hello' }];

/** That same day, for templates that ask the clock, as SmolLM3's does. */
const DATE_FIELDS: Record<string, string> = { Y: '2024', m: '07', d: '26', b: 'Jul', B: 'July', H: '00', M: '00' };
const fixedDate = (format: string): string => format.replace(/%(.)/g, (_, field) => DATE_FIELDS[field] ?? field);

export interface TokenizerFiles {
  tokenizer: object;
  config: Record<string, unknown>;
  template: string | undefined;
  /** The end tokens that config.json and generation_config.json name. */
  endTokens: number[];
}

export class ChatTokenizer {
  /** A reply ends at any of these. The first is the one that closes a turn. */
  readonly endTokens: number[];
  /** Whether `thinkingTokens` changes what the model is given. */
  readonly hasThinkingSwitch: boolean;
  /** What is added to the template's text to switch thinking off, if `enable_thinking` does not do that. */
  readonly thinkingEnd: string | undefined;
  private readonly tokenizer: Tokenizer;
  private readonly template: Template | undefined;
  private readonly specialTokens: Record<string, string> = {};

  constructor({ tokenizer, config, template, endTokens }: TokenizerFiles) {
    this.tokenizer = new Tokenizer(tokenizer, config);
    // The library's own `strftime_now` cannot be overridden by name.
    this.template = template === undefined ? undefined : new Template(template.replaceAll('strftime_now', 'fixedDate'));
    for (const [name, value] of Object.entries(config)) {
      const text = (value as { content?: unknown } | null)?.content ?? value;
      if (name.endsWith('_token') && typeof text === 'string') this.specialTokens[name] = text;
    }
    const own = this.tokenizer.token_to_id(this.specialTokens.eos_token);
    const named = [...(own === undefined ? [] : [own]), ...endTokens];
    const closing = this.tokensAfterReply().filter((token) => named.includes(token));
    this.endTokens = [...new Set([...closing.slice(0, 1), ...named])];
    const [off, on] = [undefined, 1].map((thinkingTokens) => this.trial(GREETING, { thinkingTokens }));
    this.thinkingEnd = opensThinking(off) ? EMPTY_THOUGHT : undefined;
    this.hasThinkingSwitch = on !== off || opensThinking(off);
  }

  /** Empty if the template refuses these messages of ours. It may still serve for the user's. */
  private trial(messages: Message[], framing?: Framing): string {
    try {
      return this.render(messages, framing);
    } catch {
      return '';
    }
  }

  /**
   * What the template puts between a reply and the next message. Gemma and Phi close a turn there with an end token
   * other than their `eos_token`. A base model's template may use a token that the model does not stop at.
   */
  private tokensAfterReply(): number[] {
    const [reply, next] = ['SkerryReply', 'SkerryNext'];
    const text = this.trial([...GREETING, { role: 'assistant', content: reply }, { role: 'user', content: next }]);
    return this.encode(text.split(reply)[1]?.split(next)[0] ?? '');
  }

  /** What the model is given. With no chat template, that is the messages' text alone. */
  render(messages: Message[], { tools, thinkingTokens }: Framing = {}): string {
    if (!this.template) return messages.map(({ content }) => content).join('\n\n');
    try {
      const text = this.template.render({
        messages: messages.map(forTemplate),
        ...(tools && { tools }),
        add_generation_prompt: true,
        ...this.specialTokens,
        ...templateArguments({ thinkingTokens }),
        fixedDate,
      });
      return thinkingTokens === 0 && opensThinking(text) ? text + EMPTY_THOUGHT : text;
    } catch (error) {
      throw new InputError(`The model's chat template refuses these messages: ${messageOf(error)}`);
    }
  }

  /** Names the first part of a prompt that the chat template leaves out: one whose change would change nothing. */
  leftOut({ messages, tools }: Prompt): string | undefined {
    const whole = this.render(messages, { tools });
    const other = { name: 'skerry', arguments: '{}' };
    const otherTool = {
      type: 'function',
      function: { name: 'skerry', description: '', parameters: { type: 'object', properties: {} } },
    };
    if (tools && this.render(messages, { tools: [...tools, otherTool] }) === whole) return '"tools"';
    for (const [index, { role, content, name, tool_calls }] of messages.entries()) {
      const ignores = (change: Partial<Message>): boolean =>
        this.render(messages.with(index, { ...messages[index], ...change }), { tools }) === whole;
      const place = `message ${index + 1} (${role})`;
      if (tool_calls?.some((call, at) => ignores({ tool_calls: tool_calls.with(at, { ...call, function: other }) }))) {
        return `"tool_calls" of ${place}`;
      }
      if (content.trim() && ignores({ content: `${content} skerry` })) return `text of ${place}`;
      // A result's name, like its id, only ties it to a call, which their order does too.
      if (name && role !== 'tool' && ignores({ name: `${name}_` })) return `"name" of ${place}`;
    }
    return undefined;
  }

  /** The tokens of a conversation, with the reply begun by `opening`. */
  prompt(messages: Message[], framing: Framing = {}): number[] {
    const text = this.render(messages, framing) + (framing.opening ?? '');
    return this.tokenizer.encode(text, { add_special_tokens: !this.template }).ids;
  }

  /** The tokens of the rest of a reply to those messages, with the token that ends it. */
  reply(messages: Message[], text: string, framing: Framing = {}): number[] {
    const prompt = this.prompt(messages, framing);
    const whole = this.prompt(messages, { ...framing, opening: (framing.opening ?? '') + text });
    // Some tokenizers spell a text differently at the start than after a prompt.
    const tokens = prompt.every((token, index) => token === whole[index])
      ? whole.slice(prompt.length)
      : this.encode(text);
    return [...tokens, ...this.endTokens.slice(0, 1)];
  }

  encode(text: string): number[] {
    return this.tokenizer.encode(text, { add_special_tokens: false }).ids;
  }

  decode(tokens: number[], { keepsSpecial = false } = {}): string {
    // A model's vocabulary may be padded past its tokenizer's. Such ids spell nothing, as in transformers.
    const known = tokens.filter((token) => this.tokenizer.id_to_token(token) !== undefined);
    if (known.length === 0) return '';
    return this.tokenizer.decode(known, { skip_special_tokens: !keepsSpecial, clean_up_tokenization_spaces: false });
  }
}

/** Whether a prompt's text ends by opening the model's thinking. */
export function opensThinking(prompt: string): boolean {
  return prompt.trimEnd().endsWith(THINK.open);
}

/** Templates take a call's arguments as an object. */
function forTemplate(message: Message): object {
  const calls = message.tool_calls?.map((call) => ({
    ...call,
    function: { ...call.function, arguments: JSON.parse(call.function.arguments || '{}') },
  }));
  return calls ? { ...message, tool_calls: calls } : message;
}
