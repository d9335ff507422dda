// Gives examples their reply caps, and checks them against a model before any work starts.
import { InputError, messageOf } from '../errors.js';
import type { Checkpoint } from '../model/checkpoint.js';
import { mean } from '../statistics.js';
import type { Example, Question } from './example.js';
import { isBuiltIn, type ScoreSpec } from './scores/scores.js';

/** A user's score may want reasoning before a short answer, so the answers do not bound its replies. */
const LEAST_FOR_USER_SCORE = 128;
/** Of a million examples, only the longest are worth tokenizing. */
const LONGEST_MEASURED = 200;

/** The cap leaves room to spare over the answers in `known`, which must hold nothing that is held out. */
export function replyCap(
  { tokenizer }: Checkpoint,
  known: Example[],
  score: ScoreSpec,
  given?: number,
): (example: Example) => number {
  if (given !== undefined) return () => given;
  const answers = known.flatMap(({ answer, alternatives = [], worked, arc }) =>
    answer === undefined || arc ? [] : [worked ?? answer, ...alternatives],
  );
  const lengths = longestFirst(answers, (answer) => answer.length)
    .slice(0, LONGEST_MEASURED)
    .map((answer) => tokenizer.encode(answer).length);
  const cap = Math.max(2 * Math.max(...lengths) + 4, isBuiltIn(score) ? 0 : LEAST_FOR_USER_SCORE);
  return ({ arc }) => (arc ? Math.ceil(1.25 * tokenizer.encode(arc.likelyReply).length) + 8 : cap);
}

/** The tokens of the longest and of a typical prompt with its reply. Refuses any that is past the context window. */
export function measure(checkpoint: Checkpoint, questions: Question[]): { longest: number; typical: number } {
  const { tokenizer, architecture } = checkpoint;
  const tokens = ({ id, messages, tools, opening, maxTokens }: Question): number => {
    // No tokenizer packs more than a few characters into a token of real text, so a huge prompt is refused unread.
    const isHuge = messages.some(({ content }) => content.length > 64 * architecture.contextWindow);
    const prompt = isHuge ? Infinity : tokenizer.prompt(messages, opening, tools).length;
    if (prompt + maxTokens <= architecture.contextWindow) return prompt + maxTokens;
    throw new InputError(
      `${id} does not fit the context window of ${checkpoint.id}, which is ${architecture.contextWindow} tokens: ` +
        (isHuge
          ? 'its prompt is many times that. '
          : `its prompt has ${prompt}, and its reply may have ${maxTokens}. `) +
        'Shorten or remove it, lower --max-tokens, or take a model with a longer window.',
    );
  };
  // A token is at least a byte, so a prompt with few enough bytes fits. The rest is room for the template's words.
  // A template may spread a tool's JSON over indented lines.
  const bound = ({ messages, tools, opening = '', maxTokens }: Question): number => {
    const json = JSON.stringify([tools, messages.flatMap((message) => message.tool_calls ?? [])], null, 4);
    const rest = (tools ? 1024 : 128) + Buffer.byteLength(json + opening) + maxTokens;
    return messages.reduce((total, { content }) => total + Buffer.byteLength(content) + 16, rest);
  };
  const longest = longestFirst(questions, bound)
    .filter((question, rank) => rank < LONGEST_MEASURED || bound(question) > architecture.contextWindow)
    .reduce((most, question) => Math.max(most, tokens(question)), 0);
  return { longest, typical: mean(questions.slice(0, 32).map(tokens)) };
}

/** Refuses examples with a part that would not reach the model. One example stands for all of its shape. */
export function checkTemplate({ id: model, tokenizer }: Checkpoint, examples: Example[]): void {
  const checked = new Set<string>();
  for (const example of examples) {
    const { id, messages, tools } = example;
    const parts = messages.map(({ role, content, name, tool_calls }) => [role, !content, !name, tool_calls?.length]);
    const shape = JSON.stringify([!tools, parts]);
    if (checked.has(shape)) continue;
    checked.add(shape);
    let part: string | undefined;
    try {
      part = tokenizer.leftOut(example);
    } catch (error) {
      throw new InputError(`${id} cannot be given to ${model}. ${messageOf(error)}`);
    }
    if (part) {
      throw new InputError(
        `${id} cannot be given to ${model}, whose chat template leaves out the ${part}. ` +
          'Take a model whose template has a place for that, or remove it from the examples.',
      );
    }
  }
}

function longestFirst<T>(items: T[], length: (item: T) => number): T[] {
  const lengths = items.map(length);
  return [...items.keys()].sort((a, b) => lengths[b] - lengths[a]).map((index) => items[index]);
}
