import { z } from 'zod';

export const OPENAI_URL = 'https://api.openai.com/v1';

/** OpenAI advises at least 25,000 tokens for a model that thinks. */
export const ROOM_TO_THINK = 32_768;

/** Settings are recorded with a run, so the address may hold nothing that could be a secret. */
const baseUrl = z
  .url({ protocol: /^https?$/, abort: true, error: 'must be an address such as http://localhost:8080/v1' })
  .refine((text) => {
    const { username, password, search, hash } = new URL(text);
    return !(username || password || hash) && /^(\?api-version=[\w.-]+)?$/.test(search);
  }, "must hold no user name, password or query, except Azure's api-version. Put a key in SKERRY_API_KEY")
  .overwrite((text) => text.replace(/(\/chat\/completions)?\/*(?=\?|$)/, ''));

export const chatSettings = z.object({
  model: z.string().trim().min(1).describe("the model's name, as its server knows it"),
  baseUrl: baseUrl.default(OPENAI_URL).describe('the address of an OpenAI-compatible server'),
  concurrency: z.int().min(1).max(1024).default(8).describe('the most calls in flight at once'),
  temperature: z.number().min(0).max(2).optional().describe("sampling temperature (default: the server's)"),
  topP: z.number().gt(0).max(1).optional().describe("nucleus sampling's share (default: the server's)"),
  maxTokens: z
    .int()
    .min(1)
    .optional()
    .describe(
      `the most tokens in one reply, thinking included (default: ${ROOM_TO_THINK}, or less if the model allows less)`,
    ),
  reasoningEffort: z
    .enum(['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'])
    .optional()
    .describe("how long a reasoning model thinks (default: the server's)"),
  timeout: z
    .number()
    .positive()
    .max(86_400)
    .default(1800)
    .describe('seconds to wait for one reply, once its turn has come'),
});

export type ChatSettings = z.infer<typeof chatSettings>;
