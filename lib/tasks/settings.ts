// The settings that say how a task's examples are asked, scored and split.
import { z } from 'zod';
import { only, type Condition } from '../conditions.js';
import { ON_CPU } from '../devices/settings.js';

const DEFAULT_ARC_PROMPT =
  'One hidden rule turns each input grid into its output grid. Each line of a grid is a row, and each digit is a ' +
  'colour. Work out the rule from the examples, apply it to the last input, and reply with the output grid alone.';

/** More would narrow the interval little, and each is asked of both the base and the winner. */
export const MAX_HELD_OUT = 500;

const ARC: Condition<{ isArc: boolean }> = { isFor: 'ARC tasks', holds: ({ isArc }) => isArc };

const OWN_SCORE: Condition<{ isOwnScore: boolean }> = {
  isFor: 'a score of your own',
  holds: ({ isOwnScore }) => isOwnScore,
  remedy: 'Name one with --score',
};

const OWN_EXAMPLES: Condition<{ isArc: boolean }> = {
  isFor: 'your own examples, and these are ARC tasks',
  holds: ({ isArc }) => !isArc,
};

const THINKING: Condition<{ thinking?: string }> = {
  isFor: 'a model that thinks',
  holds: ({ thinking }) => thinking === 'on',
  remedy: 'Add --thinking on',
};

const NAMED_SCORE: Condition<{ score?: unknown }> = {
  isFor: 'the scores that --score names',
  holds: ({ score }) => score !== undefined,
  remedy: 'Name them',
};

const SPLIT: Condition<{ isArc: boolean; hasTest: boolean }> = {
  isFor: "a task that is split, and --test, a dataset's own splits or ARC's test pairs take the place of a split",
  holds: ({ isArc, hasTest }) => !isArc && !hasTest,
};

/** How a model is asked and its replies are judged. */
export const replySettings = z.object({
  ...only(OWN_EXAMPLES, {
    promptColumn: z
      .string()
      .min(1)
      .optional()
      .describe('the column that holds the prompt, as text or as messages (default: found by its name)'),
    answerColumn: z
      .string()
      .min(1)
      .optional()
      .describe('the column that holds the answer (default: found by its name)'),
    extract: z
      .string()
      .min(1)
      .optional()
      .describe("a regular expression, whose last match or that match's first group is a reply's answer"),
  }),
  score: z
    .union([z.string().min(1), z.array(z.string().min(1)).min(1)])
    .overwrite((score) => (Array.isArray(score) && score.length === 1 ? score[0] : score))
    .optional()
    .describe(
      'how a reply is scored: exact, levenshtein, a TRL reward function as FILE.py[:FUNCTION], a JavaScript or TypeScript module, or a command that speaks JSON lines (default: exact, or levenshtein for ARC)',
    ),
  ...only(NAMED_SCORE, {
    scoreWeight: z
      .array(z.number())
      .min(1)
      .optional()
      .describe('the weight of each --score in their sum, in their order (default: 1 for each)'),
  }),
  ...only(OWN_SCORE, {
    scoreTimeout: z
      .number()
      .positive()
      .max(86_400)
      .default(10)
      .describe('seconds that your own score may take for one reply'),
  }),
  system: z.string().optional().describe('a system prompt, for examples that have none'),
  ...only(ARC, {
    arcPrompt: z.string().default(DEFAULT_ARC_PROMPT).describe("the words before an ARC task's grids"),
  }),
  maxTokens: z
    .int()
    .min(1)
    .max(1e6)
    .optional()
    .describe(
      'the most tokens in a reply, besides its thinking (default: twice the longest training answer and a little more, with more room under your own score or --extract; for ARC, from the size of the grids)',
    ),
  thinking: z
    .enum(['on', 'off'])
    .optional()
    .describe('whether a thinking model thinks before it answers (default: off)'),
  ...only(THINKING, {
    thinkingTokens: z.int().min(1).max(1e6).default(1024).describe('the most tokens of thinking in a reply'),
  }),
  stop: z.array(z.string().min(1)).default([]).describe('text that ends a reply'),
  ...only(ON_CPU, {
    memory: z
      .number()
      .positive()
      .optional()
      .describe("GB that the engine may use on the processor (default: most of the machine's memory)"),
  }),
});

export type ReplySettings = z.output<typeof replySettings>;

/** Which examples train, which validate and which are held out. */
export const splitSettings = z.object({
  ...only(SPLIT, {
    heldOut: z
      .number()
      .min(0)
      .max(0.9)
      .default(0.2)
      .describe(`the share of examples held out, up to ${MAX_HELD_OUT} of them`),
  }),
  validation: z
    .int()
    .min(1)
    .max(100_000)
    .default(64)
    .describe('the most validation examples, which pick the best model'),
  ...only(ARC, {
    selectOn: z
      .enum(['demonstrations', 'test'])
      .default('demonstrations')
      .describe("the ARC pairs that drive the search; test fits the answers, as the paper's code does"),
  }),
});
export type SplitSettings = z.output<typeof splitSettings> & { seed: number };
