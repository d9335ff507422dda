// Gives examples their reply caps, and checks them against a model before any work starts.
import { InputError, messageOf } from '../errors.js';
import type { Checkpoint } from '../model/checkpoint.js';
import { mean } from '../statistics.js';
import { rightReply } from './answers.js';
import type { Example, Question } from './example.js';
import { ownScores, type ScoreSpec } from './scores/scores.js';
import type { ReplySettings } from './settings.js';
import { thinkingAllowance } from './thinking.js';

/** A user's score may want reasoning before a short answer, so the answers do not bound its replies. */
const MIN_CAP_FOR_USER_SCORE = 128;
/** A pattern is for replies that say more than their answer, such as a few lines of working. */
const MIN_CAP_FOR_EXTRACT = 256;
/** Of a million examples, only the longest are worth tokenizing. */
const LONGEST_MEASURED = 200;
/** A reply may run somewhat longer than the longest answer. An ARC grid's size is known more closely. */
const HEADROOM = { text: { factor: 2, tokens: 4 }, grid: { factor: 1.25, tokens: 8 } };
/** No tokenizer comes near this on real text, so a prompt that is longer still is refused without tokenizing it. */
const MAX_CHARACTERS_PER_TOKEN = 64;
/** Generous allowances, in tokens, for what a chat template adds. */
const TEMPLATE_TOKENS = { prompt: 128, promptWithTools: 1024, message: 16 };
/** The typical length only sizes units of work, so this many prompts are enough. */
const TYPICAL_SAMPLE = 32;

/** Makes examples into questions for a model. Their caps come from `known`, which must hold nothing that is held out. */
export function questionMaker(
  checkpoint: Checkpoint,
  known: Example[],
  score: ScoreSpec,
  settings: ReplySettings,
): (example: Example) => Question {
  const thinkingTokens = thinkingAllowance(checkpoint, settings);
  const cap = replyCap(checkpoint, known, score, { maxTokens: settings.maxTokens, thinkingTokens });
  return (example) => ({ ...example, thinkingTokens, maxTokens: cap(example) + (thinkingTokens ?? 0) });
}

/** The cap on what follows any thinking. It leaves room to spare over the answers. */
function replyCap(
  { tokenizer }: Checkpoint,
  known: Example[],
  score: ScoreSpec,
  { maxTokens: given, thinkingTokens }: Partial<Question>,
): (example: Example) => number {
  if (given !== undefined) return () => given;
  const answers = known.flatMap(({ answer, alternatives = [], worked, arc }) =>
    answer === undefined || arc ? [] : [rightReply({ answer, worked, thinkingTokens })!, ...alternatives],
  );
  const lengths = longestFirst(answers, (answer) => answer.length)
    .slice(0, LONGEST_MEASURED)
    .map((answer) => tokenizer.encode(answer).length);
  const { text, grid } = HEADROOM;
  const cap = Math.max(
    text.factor * Math.max(...lengths) + text.tokens,
    ownScores(score).length === 0 ? 0 : MIN_CAP_FOR_USER_SCORE,
    known.some(({ extract, worked }) => extract !== undefined && worked === undefined) ? MIN_CAP_FOR_EXTRACT : 0,
  );
  return ({ arc }) => (arc ? Math.ceil(grid.factor * tokenizer.encode(arc.likelyReply).length) + grid.tokens : cap);
}

/** The tokens of the longest and of a typical prompt with its reply. Refuses any that is past the context window. */
export function sequenceLengths(checkpoint: Checkpoint, questions: Question[]): { longest: number; typical: number } {
  const { tokenizer, architecture } = checkpoint;
  const tokens = (question: Question): number => {
    const { id, messages, maxTokens, thinkingTokens } = question;
    const isHuge = messages.some(
      ({ content }) => content.length > MAX_CHARACTERS_PER_TOKEN * architecture.contextWindow,
    );
    const prompt = isHuge ? Infinity : tokenizer.prompt(messages, question).length;
    if (prompt + maxTokens <= architecture.contextWindow) return prompt + maxTokens;
    throw new InputError(
      `${id} does not fit the context window of ${checkpoint.id}, which is ${architecture.contextWindow} tokens: ` +
        (isHuge
          ? 'its prompt is many times that. '
          : `its prompt has ${prompt}, and its reply may have ${maxTokens}. `) +
        `Shorten or remove it, lower --max-tokens${thinkingTokens ? ' or --thinking-tokens' : ''}, or take a model with a longer window.`,
    );
  };
  // An upper bound on the tokens, since a token is at least a byte. A template may indent a tool's JSON.
  const bound = ({ messages, tools, opening = '', maxTokens }: Question): number => {
    const json = JSON.stringify([tools, messages.flatMap((message) => message.tool_calls ?? [])], null, 4);
    const rest =
      (tools ? TEMPLATE_TOKENS.promptWithTools : TEMPLATE_TOKENS.prompt) +
      Buffer.byteLength(json + opening) +
      maxTokens;
    return messages.reduce((total, { content }) => total + Buffer.byteLength(content) + TEMPLATE_TOKENS.message, rest);
  };
  const longest = longestFirst(questions, bound)
    .filter((question, rank) => rank < LONGEST_MEASURED || bound(question) > architecture.contextWindow)
    .reduce((most, question) => Math.max(most, tokens(question)), 0);
  return { longest, typical: mean(questions.slice(0, TYPICAL_SAMPLE).map(tokens)) };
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
