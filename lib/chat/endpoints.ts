// A run's hosted models: each with its server, the variable that holds its key, and its price.
import { z } from 'zod';
import { InputError } from '../errors.js';
import { flagOf } from '../settings.js';
import { keyFor, NO_KEY, type Environment } from './keys.js';
import { PRICE } from './price.js';
import { chatSettings, OPENAI_URL, type ChatSettings } from './settings.js';

export interface Endpoint {
  model: string;
  baseUrl: string;
  /** Absent where `keyFor` chooses. */
  keyVariable?: string;
  price?: string;
}

/** As a run records them: the first model with the settings that all share, and then the others. */
export interface Servers extends ChatSettings, Endpoint {
  others?: Endpoint[];
}

export type OneOrMore = string | string[];

/** A flag that can be repeated. In the library it takes one value or a list. */
export function oneOrMore(one: z.ZodType<string, string>): z.ZodType<OneOrMore, OneOrMore> {
  return z.union([one, z.array(one).min(1)], {
    error: ({ input, errors }) => errors[Number(Array.isArray(input))][0].message,
  });
}

export function listOf(given: OneOrMore | undefined): string[] {
  return [given ?? []].flat();
}

const NO_PRICE = 'none';

export const endpointSettings = z.object({
  baseUrl: oneOrMore(chatSettings.shape.baseUrl.unwrap())
    .default(OPENAI_URL)
    .describe('the address of an OpenAI-compatible server, for all models or for each in order'),
  // Capitals only, so that a key which is given here by mistake is refused and not recorded.
  keyVariable: oneOrMore(
    z.string().regex(/^([A-Z_][A-Z\d_]*|none)$/, 'give the name of a variable, in capitals, and not the key itself'),
  )
    .optional()
    .describe(
      "the environment variable that holds a server's key, or none; with several servers, one for each in order (default: SKERRY_API_KEY for a single server, and OPENAI_API_KEY for OpenAI)",
    ),
  price: oneOrMore(
    z
      .string()
      .refine(
        (text) => text === NO_PRICE || PRICE.test(text),
        'give the US dollars for a million prompt tokens and for a million reply tokens, as in 0.15,0.6',
      ),
  )
    .optional()
    .describe(
      'US dollars for a million tokens as PROMPT,REPLY or PROMPT,REPLY,CACHED, or none; one for each model in order, where its server reports no cost',
    ),
});

export type EndpointFlags = Partial<z.output<typeof endpointSettings>> & { llm?: OneOrMore };

/** Pairs the flags in order. What they leave out is kept from the `old` endpoints, as far as it still applies. */
export function pairEndpoints(flags: EndpointFlags, old: Endpoint[] = []): Endpoint[] {
  const models = flags.llm === undefined ? old.map(({ model }) => model) : listOf(flags.llm);
  const before = models.map((model, index): Endpoint | undefined => {
    const atItsPlace =
      old.length === models.length || addressesOf(old).length === 1 ? (old[index] ?? old[0]) : undefined;
    return [atItsPlace, ...old].find((one) => one?.model === model) ?? atItsPlace;
  });
  const addresses = paired('baseUrl', flags.baseUrl, models.length, true) ?? before.map((one) => one?.baseUrl);
  const variables = paired('keyVariable', flags.keyVariable, models.length, new Set(addresses).size === 1);
  const prices = paired('price', flags.price, models.length, false);
  const endpoints = models.map((model, index): Endpoint => {
    const baseUrl = addresses[index];
    if (!baseUrl) throw new InputError(`The run has several servers. Say with --base-url which one serves ${model}.`);
    // A key was meant for its server, and a price for its model there.
    const there = [before[index], ...old].filter((one) => one?.baseUrl === baseUrl) as Endpoint[];
    const price = prices?.[index] ?? there.find((one) => one.model === model)?.price;
    const keyVariable = variables?.[index] ?? there.at(0)?.keyVariable;
    return { model, baseUrl, ...(keyVariable && { keyVariable }), ...(price && price !== NO_PRICE && { price }) };
  });
  const twice = namesOf(endpoints).find((name, index, all) => all.indexOf(name) < index);
  if (twice) throw new InputError(`--llm names ${twice} twice. Leave one out.`);
  return endpoints;
}

/** A flag's value for each of `count` others, if it was given. */
export function paired(
  setting: keyof EndpointFlags,
  given: OneOrMore | undefined,
  count: number,
  mayShare: boolean,
  other: string = '--llm',
): string[] | undefined {
  if (given === undefined) return undefined;
  const values = listOf(given);
  if (values.length === count) return values;
  if (values.length === 1 && mayShare) return Array<string>(count).fill(values[0]);
  const times = (number: number): string => (number === 1 ? 'once' : `${number} times`);
  const way =
    count === 1 ? 'Give it once' : `Give ${mayShare ? 'one for all, or ' : ''}one for each, in the same order`;
  const none = count > 1 && setting !== 'baseUrl' ? ', with "none" where there is none' : '';
  throw new InputError(
    `${flagOf(setting)} is given ${times(values.length)}, and ${other} ${times(count)}. ${way}${none}.`,
  );
}

export function serversOf(shared: Omit<ChatSettings, keyof Endpoint>, [first, ...others]: Endpoint[]): Servers {
  const settings = chatSettings.parse({ ...shared, ...first });
  return { ...settings, ...first, ...(others.length > 0 && { others }) };
}

export function endpointsOf(servers: Servers | undefined): Endpoint[] {
  if (!servers) return [];
  const { model, baseUrl, keyVariable, price, others = [] } = servers;
  return [{ model, baseUrl, keyVariable, price }, ...others];
}

/** Each once. */
export function addressesOf(endpoints: Pick<Endpoint, 'baseUrl'>[]): string[] {
  return [...new Set(endpoints.map(({ baseUrl }) => baseUrl))];
}

/** What records and reports call each. Two servers may know a model by the same name. */
export function namesOf(endpoints: Endpoint[]): string[] {
  const isShared = (name: string): boolean => endpoints.filter(({ model }) => model === name).length > 1;
  return endpoints.map(({ model, baseUrl }) => (isShared(model) ? `${model} at ${baseUrl}` : model));
}

/** Settles which variable each server's key comes from, and checks that it is set. No key goes to a server by a guess. */
export function withKeys<Server extends Omit<Endpoint, 'model'>>(servers: Server[], env: Environment): Server[] {
  const count = addressesOf(servers).length;
  return servers.map((server) => {
    if (count > 1 && server.keyVariable === undefined && env.SKERRY_API_KEY?.trim()) {
      throw new InputError(
        `SKERRY_API_KEY is set, and there are ${count} servers, so it is not clear whose key it is. ` +
          `Give each a --key-variable, in order, as in: --key-variable SKERRY_API_KEY --key-variable ${NO_KEY}`,
      );
    }
    const key = keyFor(server.baseUrl, env, server.keyVariable);
    return count > 1 ? { ...server, keyVariable: key?.variable ?? NO_KEY } : server;
  });
}
