// The options that `discover` and `improve` share.
import { z } from 'zod';
import { endpointSettings, listOf, oneOrMore, type OneOrMore } from '../../chat/endpoints.js';
import { chatSettings } from '../../chat/settings.js';
import { only, type Condition } from '../../conditions.js';
import { deviceSettings } from '../../devices/settings.js';
import { OPEN_ENDED } from '../../progress.js';
import { capSettings } from '../caps.js';
import { coevoSettings } from '../settings.js';
import { CHAT, DEEP_TREE, ISLANDS, LEARNING, LIBRARY, LOCAL, MODEL, SERVER, type Asking } from './conditions.js';

export const DEFAULT_LOCAL_MODEL = 'HuggingFaceTB/SmolLM2-360M-Instruct';

const SECONDS_IN: Record<string, number> = { h: 3600, m: 60, s: 1 };
const DURATION = /^(\d*\.?\d+ ?(h|min|m|s) ?)+$/;

/** Of a duration such as `90s`, `10m` or `1h30m`. */
export function secondsOf(duration: string): number {
  const parts = [...duration.matchAll(/([\d.]+) ?([hms])/g)];
  return parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * SECONDS_IN[unit], 0);
}

/** A model's generations wait for its replies, so they get more time. */
export const DEFAULT_TIME = { numeric: '100s', model: '10m' };
/** Whoever names a time wants it used, so the search gives up later. */
export const DEFAULT_PATIENCE = { untimed: 8, timed: 40 };
/** Once a short equation leaves only noise, a numeric search can at best find a shorter one, and does so soon or never. */
export const SETTLED_PATIENCE = 2;

/** How long a search goes on. Each default depends on which of the others are given. */
export const lengthSettings = z.object({
  generations: z
    .int()
    .min(1)
    .max(OPEN_ENDED)
    .optional()
    .describe('the most generations (default: as many as --max-time and --patience allow)'),
  maxTime: z
    .string()
    .refine((text) => DURATION.test(text) && secondsOf(text) > 0, 'write a time with its unit, as in 90s, 10m or 1h30m')
    .optional()
    .describe(
      `the most time for the whole search, as in 90s or 2h; pauses do not count (default: ${DEFAULT_TIME.numeric}, or ${DEFAULT_TIME.model} with a model; none with --generations)`,
    ),
  patience: z
    .int()
    .min(1)
    .optional()
    .describe(
      `stop after so many generations with no gain (default: ${DEFAULT_PATIENCE.untimed}; ${DEFAULT_PATIENCE.timed} with --max-time; none with --generations; ${SETTLED_PATIENCE} once a search with no model leaves only noise)`,
    ),
});

const serverSettings = chatSettings.omit({ model: true }).extend({
  ...endpointSettings.shape,
  maxCost: z.number().positive().optional().describe('the most US dollars that the whole run may spend'),
});

export const targetSetting = z
  .number()
  .optional()
  .describe('stop once a candidate is confirmed at this score or a better one');

/** `one` checks a single name. */
export function llmSetting(one: z.ZodType<string, string> = chatSettings.shape.model): z.ZodType<OneOrMore, OneOrMore> {
  const isHosted = (name: string): boolean => name !== 'none' && localModelOf(name) === undefined;
  return oneOrMore(one).refine(
    (names) => listOf(names).length === 1 || listOf(names).every(isHosted),
    'several models must all be behind servers. To use one on this machine beside them, serve it with llama.cpp or Ollama',
  );
}

/** Where the models that `--llm` names run. */
export function askedBy(llm: OneOrMore): Asking['asks'] {
  return listOf(llm)[0] === 'none' ? undefined : localModelOf(llm) ? 'local' : 'server';
}

/** The checkpoint that `--llm local` or `--llm local:ID` names. */
export function localModelOf(llm: OneOrMore): string | undefined {
  const match = /^local(?::(.*))?$/.exec(listOf(llm)[0]);
  return match ? match[1] || DEFAULT_LOCAL_MODEL : undefined;
}

const librarySettings = only(LIBRARY, {
  ...coevoSettings.pick({ randomIdeas: true, clusterDistance: true }).shape,
  ...only(DEEP_TREE, coevoSettings.pick({ similarIdeas: true }).shape),
  ...only(LEARNING, coevoSettings.pick({ summaries: true, condenseDistance: true, eviction: true }).shape),
});

export const searchSettings = z.object({
  ...only(SERVER, serverSettings.shape),
  ...only(LOCAL, deviceSettings.shape),
  ...coevoSettings.shape,
  ...only(SERVER, coevoSettings.pick({ lag: true }).shape),
  ...only(ISLANDS, coevoSettings.pick({ migrants: true }).shape),
  ...only(MODEL, {
    ...serverSettings.pick({ temperature: true, topP: true, maxTokens: true }).shape,
    ...capSettings.shape,
    ...coevoSettings.pick({
      samples: true,
      tree: true,
      operators: true,
      selection: true,
      history: true,
      representations: true,
      librarySize: true,
      frozen: true,
    }).shape,
    ...only(CHAT, coevoSettings.pick({ repair: true }).shape),
    ...librarySettings,
    proposer: z
      .enum(['chat', 'guided'])
      .optional()
      .describe(
        'chat sends the full prompts, and guided begins each part of a reply for a small model (default: guided for a local model, or else chat)',
      ),
    library: z.string().optional().describe('a library of ideas to start from, as export writes it'),
  }),
});

/** The same settings with no defaults, so that only what is given replaces what a run has. */
function replacing<Shape extends Record<string, z.ZodType>>(
  shape: Shape,
): { [Name in keyof Shape]: z.ZodOptional<z.ZodType<z.output<Shape[Name]>, z.output<Shape[Name]>>> } {
  const bare = (schema: z.ZodType): z.ZodType =>
    (schema instanceof z.ZodDefault ? (schema.unwrap() as z.ZodType) : schema)
      .optional()
      .describe(`discover, improve: ${schema.description!.replace(/ \(default: .*/, '')}`);
  return Object.fromEntries(Object.entries(shape).map(([name, schema]) => [name, bare(schema)])) as never;
}

const PROGRAM: Condition<{ kind: string }> = { isFor: 'a run of improve', holds: ({ kind }) => kind === 'improve' };

/** What `resume` can change. */
export const resumableSettings = z.object({
  ...replacing(lengthSettings.shape),
  ...only(MODEL, replacing(capSettings.shape)),
  ...only(
    SERVER,
    replacing({ llm: llmSetting().describe(chatSettings.shape.model.description!), ...serverSettings.shape }),
  ),
  ...only(PROGRAM, { targetScore: targetSetting.describe(`improve: ${targetSetting.description}`) }),
});

export type Length = z.output<typeof lengthSettings>;
export type Resumable = z.output<typeof resumableSettings>;
