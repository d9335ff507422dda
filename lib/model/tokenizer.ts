import { Template } from '@huggingface/jinja';
import { Tokenizer } from '@huggingface/tokenizers';
import { InputError, messageOf } from '../errors.js';

export interface Message {
  role: string;
  content: string;
}

/**
 * Given to every chat template. Qwen3 would otherwise spend a short reply on thinking,
 * and Llama 3 would print today's date, so that a run resumed tomorrow would see other prompts.
 */
export const TEMPLATE_ARGUMENTS = { enable_thinking: false, date_string: '26 Jul 2024' };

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
  }

  /**
   * What the template puts between a reply and the next message. Gemma and Phi close a turn there with an end token
   * other than their `eos_token`. A base model's template may use a token that the model does not stop at.
   */
  private tokensAfterReply(): number[] {
    const [reply, next] = ['SkerryReply', 'SkerryNext'];
    try {
      const text = this.render([
        { role: 'user', content: 'Hello' },
        { role: 'assistant', content: reply },
        { role: 'user', content: next },
      ]);
      return this.encode(text.split(reply)[1]?.split(next)[0] ?? '');
    } catch {
      // A template that refuses a second turn still serves for the first.
      return [];
    }
  }

  /** What the model is given. With no chat template, that is the messages' text alone. */
  render(messages: Message[]): string {
    if (!this.template) return messages.map(({ content }) => content).join('\n\n');
    try {
      return this.template.render({
        messages,
        add_generation_prompt: true,
        ...this.specialTokens,
        ...TEMPLATE_ARGUMENTS,
        fixedDate,
      });
    } catch (error) {
      throw new InputError(`The model's chat template refuses these messages: ${messageOf(error)}`);
    }
  }

  /** The tokens of a conversation, with the reply begun by `opening`. */
  prompt(messages: Message[], opening = ''): number[] {
    return this.tokenizer.encode(this.render(messages) + opening, { add_special_tokens: !this.template }).ids;
  }

  /** The tokens of a whole reply to those messages, with the token that ends it. */
  reply(messages: Message[], text: string): number[] {
    const prompt = this.prompt(messages);
    const whole = this.prompt(messages, text);
    // Some tokenizers spell a text differently at the start than after a prompt.
    const tokens = prompt.every((token, index) => token === whole[index])
      ? whole.slice(prompt.length)
      : this.encode(text);
    return [...tokens, ...this.endTokens.slice(0, 1)];
  }

  encode(text: string): number[] {
    return this.tokenizer.encode(text, { add_special_tokens: false }).ids;
  }

  decode(tokens: number[]): string {
    if (tokens.length === 0) return '';
    return this.tokenizer.decode(tokens, { skip_special_tokens: true, clean_up_tokenization_spaces: false });
  }
}
