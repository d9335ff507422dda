import { z } from 'zod';
import { InputError } from '../errors.js';
import { OPERATORS } from './operators.js';

const count = (least: number, most: number): z.ZodInt => z.int().min(least).max(most);

export const coevoSettings = z.strictObject({
  /** With `none`, only the refiner proposes. The flag is in run/settings.ts, since its default depends on the model. */
  proposer: z.enum(['chat', 'guided', 'none']).default('chat'),
  islands: count(1, 256).default(2).describe('populations that share the library and exchange their best'),
  population: count(1, 1000).default(10).describe('the best solutions that survive on each island'),
  niches: z.boolean().default(true).describe('whether the best of each niche can be a parent too'),
  migrants: count(0, 1000).default(1).describe('the best solutions that an island sends to the next each generation'),
  samples: count(1, 1000).default(4).describe('idea trees grown on each island in a generation'),
  /** Read it with `lagOf`. */
  lag: count(0, 64)
    .optional()
    .describe(
      'how many earlier generations may still be open when one begins (default: for improve, enough to fill --concurrency; for discover, 0)',
    ),
  tree: z.array(count(1, 20)).max(10).default([3, 3]).describe('the ideas on each level of a tree; none for no tree'),
  operators: z
    .array(z.enum(OPERATORS))
    .min(1)
    .default([...OPERATORS])
    .describe('the ways to make a solution from parents'),
  selection: z
    .enum(['rank', 'power'])
    .default('rank')
    .describe('how parents are drawn: rank is nearly even among the survivors, and power mostly takes the best'),
  representations: z
    .array(z.enum(['prose', 'latex', 'code']))
    .refine((names) => names.includes('code'), 'must include code, which is what is scored')
    .default(['prose', 'latex', 'code'])
    .describe('the forms in which a solution is written and shown'),
  history: z.boolean().default(true).describe('whether prompts show what earlier changes gained or lost'),
  /** A stored plan may lack it, and then makes no repairs. */
  repair: z
    .boolean()
    .default(true)
    .describe('whether a reply whose code cannot be used gets a second call, with the fault'),
  skipKnown: z.boolean().default(true).describe('whether a known candidate keeps its evaluation'),
  refinerCalls: count(0, 100).default(1).describe('rounds of refining on each island in a generation; 0 for none'),
  librarySize: count(0, 1000).default(30).describe('the most ideas in the library; 0 for no library'),
  summaries: z
    .enum(['separate', 'inline'])
    .default('separate')
    .describe("where the library's ideas come from: a separate call for each gain, or the reply that gained"),
  frozen: z.boolean().default(false).describe('keep the library as it was imported, and add no ideas'),
  randomIdeas: count(0, 1000).default(4).describe('the most clusters that each give a new tree a random idea'),
  similarIdeas: count(0, 1000).default(3).describe('the nearest ideas that a deeper level is shown'),
  // Both distances were chosen on the model-labelled sentences of test/lib/model/idea-sentences.ts, with none held out.
  // Two wordings of one idea lie 0.05 to 0.46 apart, two ideas on one theme 0.37 to 0.74, and other themes 0.48 or more.
  // So this radius joins no two themes, and condensing merges 7 of 16 rewordings and no different ideas.
  clusterDistance: z
    .number()
    .min(0)
    .max(2)
    .default(0.45)
    .describe("the cosine distance within which ideas form a cluster, which is DBSCAN's radius"),
  condenseDistance: z.number().min(0).max(2).default(0.2).describe('ideas nearer than this are merged; 0 for never'),
  eviction: z
    .enum(['credit', 'age'])
    .default('credit')
    .describe('which idea leaves a full library: the one whose uses gained least often, or the oldest'),
});

export type CoevoSettings = z.infer<typeof coevoSettings>;

const PRESETS = {
  /**
   * The method as published. Its budget is 100 generations. The paper gives no population, radius, count of similar
   * ideas or rule of eviction, so those are our choices.
   */
  paper: {
    islands: 1,
    samples: 20,
    tree: [3, 3],
    operators: [...OPERATORS],
    selection: 'rank',
    summaries: 'separate',
    representations: ['prose', 'latex', 'code'],
    randomIdeas: 30,
    similarIdeas: 3,
    niches: false,
    history: false,
    repair: false,
    skipKnown: false,
    refinerCalls: 0,
    condenseDistance: 0,
    eviction: 'age',
  },
} satisfies Record<string, Partial<CoevoSettings>>;

/** A small model on a processor pays for every token that it reads. */
const GUIDED: Partial<CoevoSettings> = {
  samples: 2,
  tree: [1, 1],
  repair: false,
  history: false,
  summaries: 'separate',
  representations: ['prose', 'code'],
  randomIdeas: 1,
  similarIdeas: 1,
};

/** What was given overrides the preset, which overrides the proposer's defaults, and those the command's. */
export function resolveSettings(
  given: Partial<CoevoSettings>,
  preset?: keyof typeof PRESETS,
  defaults: Partial<CoevoSettings> = {},
): CoevoSettings {
  const { data, error } = coevoSettings.safeParse({
    ...defaults,
    ...(given.proposer === 'guided' && GUIDED),
    ...(preset && PRESETS[preset]),
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
  });
  if (error) throw new InputError(`The search's settings are wrong:\n${z.prettifyError(error)}`);
  if (data.proposer === 'none' && data.refinerCalls === 0) {
    throw new InputError('With no model and no refiner, nothing would search. Name a model with --llm.');
  }
  if (data.proposer === 'guided' && data.summaries === 'inline') {
    throw new InputError('The guided proposer asks for each part in a call of its own. Drop --summaries inline.');
  }
  return data;
}

/** The units that a generation has, besides `aggregate`. */
export interface Steps {
  propose: boolean;
  refine: boolean;
  updateLibrary: boolean;
  /** Whether updating the library asks the model. Otherwise it is done as the generation closes. */
  summarise: boolean;
}

export function stepsOf({ proposer, refinerCalls, librarySize, frozen, summaries }: CoevoSettings): Steps {
  const propose = proposer !== 'none';
  const updateLibrary = propose && librarySize > 0 && !frozen;
  return { propose, refine: refinerCalls > 0, updateLibrary, summarise: updateLibrary && summaries !== 'inline' };
}
