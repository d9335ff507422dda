import { expect, test } from 'vitest';
import { readCompletion } from '../../../lib/chat/completion.js';
import { namesOf, pairEndpoints, withKeys } from '../../../lib/chat/endpoints.js';
import { costAt, dollars } from '../../../lib/chat/price.js';
import { OPENAI_URL } from '../../../lib/chat/settings.js';
import { readCourse } from '../../../lib/coevo/run/plan.js';
import { improveSettings } from '../../../lib/searches/improve/settings.js';
import { parseSettings } from '../../../lib/settings.js';
import { completion } from './scripted.js';

const [A, B, C] = ['http://a.test/v1', 'http://b.test/v1', 'http://c.test/v1'];
const read = (options) => pairEndpoints(parseSettings(improveSettings, options));

test('one address serves all models, and otherwise each flag is paired in order', () => {
  expect(read({ llm: 'a' })).toEqual([{ model: 'a', baseUrl: OPENAI_URL }]);
  expect(read({ llm: ['a', 'b'], baseUrl: `${A}/`, keyVariable: 'K', price: ['none', '1,2'] })).toEqual([
    { model: 'a', baseUrl: A, keyVariable: 'K' },
    { model: 'b', baseUrl: A, keyVariable: 'K', price: '1,2' },
  ]);
  expect(namesOf(read({ llm: ['a', 'a', 'b'], baseUrl: [A, B, B] }))).toEqual([`a at ${A}`, `a at ${B}`, 'b']);
});

test.each([
  [{ llm: ['a', 'b', 'c'], baseUrl: [A, B] }, '--base-url is given 2 times, and --llm 3 times'],
  [{ llm: 'a', baseUrl: [A, B] }, 'Give it once'],
  [{ llm: ['a', 'b'], baseUrl: [A, B], keyVariable: 'K' }, '--key-variable is given once'],
  [{ llm: ['a', 'b'], price: '1,2' }, '--price is given once'],
  [{ llm: ['a', 'a'] }, 'twice'],
  [{ llm: ['a', 'local'] }, 'must all be behind servers'],
  [{ llm: ['none'] }, '--llm cannot be "none": only a model writes programs'],
  [{}, 'a model is needed'],
  [{ llm: 'a', price: ['3'] }, 'as in 0.15,0.6'],
  [{ llm: 'a', baseUrl: ['localhost'] }, 'must be an address'],
  [{ llm: 'a', keyVariable: ['gsk_secret'] }, /^--key-variable: give the name of a variable(?!.*secret)/],
])('%j is refused', (options, message) => {
  expect(() => read(options)).toThrow(message);
});

test('a run that is too short to try each model is refused, as is a cap on what OpenAI would cost with no price', async () => {
  const course = (options) => readCourse(parseSettings(improveSettings, options), options);
  await expect(course({ llm: ['a', 'b'], generations: 1, islands: 1, samples: 1 })).rejects.toThrow('--llm names 2');
  await expect(course({ llm: 'a', maxCost: 1 })).rejects.toThrow('Add --price');
  await expect(course({ llm: 'local', maxCost: 1 })).rejects.toThrow('--max-cost is for a model behind a server');
});

test('with several servers, a key goes only where it was named for', () => {
  const variables = (flags, env) => withKeys(read({ llm: ['a', 'b'], ...flags }), env).map((one) => one.keyVariable);
  expect(() => variables({ baseUrl: [A, B] }, { SKERRY_API_KEY: 'k' })).toThrow('not clear whose key');
  expect(variables({ baseUrl: [A, OPENAI_URL] }, { OPENAI_API_KEY: 'k' })).toEqual(['none', 'OPENAI_API_KEY']);
  expect(() => variables({ baseUrl: [A, B], keyVariable: ['K', 'none'] }, {})).toThrow('K is not set');
});

test('a resume keeps a key for its server alone, and a price for its model alone', () => {
  const old = read({ llm: ['a', 'b'], baseUrl: [A, B], keyVariable: ['KA', 'KB'], price: ['1,2', '3,4'] });
  expect(pairEndpoints({}, old)).toEqual(old);
  expect(pairEndpoints({ llm: 'b' }, old)).toEqual([old[1]]);
  expect(pairEndpoints({ llm: ['b', 'a'] }, old)).toEqual(old.toReversed());
  expect(pairEndpoints({ llm: ['a', 'c'] }, old)[1]).toEqual({ model: 'c', baseUrl: B, keyVariable: 'KB' });
  expect(pairEndpoints({ baseUrl: [C, A] }, old)).toEqual([
    { model: 'a', baseUrl: C },
    { model: 'b', baseUrl: A, keyVariable: 'KA' },
  ]);
  expect(() => pairEndpoints({ llm: 'c' }, old)).toThrow('which one serves c');
});

test.each([
  [{ cost: 0.25, prompt_tokens_details: { cached_tokens: 4 } }, {}, [0.25, 4]],
  [{ cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 5 } }, {}, [5.25, undefined]],
  [{ cost: 0.25, is_byok: false, cost_details: { upstream_inference_cost: 5 } }, {}, [0.25, undefined]],
  [{ cost: 0, prompt_tokens_details: null }, {}, [0, undefined]],
  [{ prompt_cache_hit_tokens: 5 }, { 'x-litellm-response-cost': '1.5e-05' }, [1.5e-5, 5]],
  [{}, { 'x-litellm-response-cost': '0.0' }, [undefined, undefined]],
  [{ cost: -1 }, { 'x-litellm-response-cost': 'None' }, [undefined, undefined]],
])('the cost and the cached tokens are read from %j and %j', (usage, headers, expected) => {
  const { body } = completion('x', 'stop', { prompt_tokens: 7, completion_tokens: 3, ...usage });
  const { cost, cachedTokens } = readCompletion(body, { messages: [] }, new Headers(headers));
  expect([cost, cachedTokens]).toEqual(expected);
});

test('cached tokens cost as much as others, unless they have a price', () => {
  const tokens = { promptTokens: 3e6, cachedTokens: 2e6, replyTokens: 1e6 };
  expect([costAt('2,10', tokens), costAt('2, 10, .5', tokens)]).toEqual([16, 13]);
  expect([0, 0.5, 0.0012345, 1234.567].map(dollars)).toEqual(['$0.00', '$0.50', '$0.00123', '$1,234.57']);
});
