import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { afterEach, expect, test, vi } from 'vitest';
import { waitBeforeRetry } from '../../../lib/chat/faults.js';
import { keyFor } from '../../../lib/chat/keys.js';
import { ServerChat } from '../../../lib/chat/server.js';
import { chatSettings, OPENAI_URL } from '../../../lib/chat/settings.js';
import { InputError, PermanentError } from '../../../lib/errors.js';
import { completion, refusal, scriptedServer } from './scripted.js';

const KEY = 'sk-made-up-0123456789';
const NOW = { 'retry-after': '0' };
const hello = { messages: [{ role: 'user', content: 'Hello' }] };

async function serve(script, settings = {}, env = { SKERRY_API_KEY: KEY }) {
  const { baseUrl, calls } = await scriptedServer(script);
  return { calls, chat: new ServerChat(chatSettings.parse({ model: 'm', baseUrl, ...settings }), env) };
}

afterEach(() => vi.unstubAllEnvs());

test('the settings and the key reach the server, and the reply comes back with its counts', async () => {
  const { chat, calls } = await serve(() => completion('Hi'), { temperature: 0, topP: 0.9, reasoningEffort: 'low' });
  const reply = await chat.complete({ ...hello, seed: 5, maxTokens: 9, stop: ['.'] });
  expect(reply).toEqual({ text: 'Hi', promptTokens: 7, replyTokens: 3, cutOff: false });
  const options = { seed: 5, max_tokens: 9, stop: ['.'], temperature: 0, top_p: 0.9, reasoning_effort: 'low' };
  expect(calls[0].body).toEqual({ ...hello, model: 'm', ...options });
  expect(calls[0]).toMatchObject({ url: '/v1/chat/completions', headers: { authorization: `Bearer ${KEY}` } });
});

test('parameters that a server rejects are learnt once, and the cap and stop strings still hold', async () => {
  const { chat, calls } = await serve(
    (body) => {
      if ('seed' in body) return { status: 400, body: [{ error: { message: 'Unknown name "seed"' } }] };
      if ('max_tokens' in body) return refusal(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.");
      const name = ['temperature', 'stop'].find((name) => name in body);
      return name ? refusal(400, `Unsupported parameter: '${name}'`) : completion('one. two');
    },
    { temperature: 0.5 },
  );
  const request = { ...hello, seed: 1, stop: ['.'] };
  expect((await chat.complete(request)).text).toBe('one');
  await chat.complete(request);
  expect(calls).toHaveLength(6);
  expect(calls[5].body).toEqual({ ...hello, model: 'm', max_completion_tokens: 32_768 });
});

test.each([
  [{ content: null, reasoning_content: 'A' }, 'stop', 'A'],
  [{ content: 'A', reasoning_content: 'hm' }, 'stop', 'A'],
  [{ content: '<think>hm</think>\nA' }, 'stop', 'A'],
  [{ content: 'hm</think>A' }, 'stop', 'A'],
  [{ content: [{ type: 'thinking' }, { type: 'text', text: 'A' }] }, 'stop', 'A'],
  [{ content: '<think>```\nhm</think>A' }, 'stop', 'A'],
  [{ content: "It's fine.</think>That's A" }, 'stop', "That's A"],
  [{ content: '<think>Drop "</think>".</think>A' }, 'stop', 'A'],
  [{ content: '<think>hm' }, 'length', ''],
  [undefined, 'length', ''],
  [{ content: '', reasoning_content: 'hm' }, 'length', ''],
])('thinking is kept apart from the answer: %j', async (message, finish, text) => {
  const { chat } = await serve(() => completion(message, finish));
  expect(await chat.complete(hello)).toMatchObject({ text, cutOff: finish === 'length' });
});

test.each([' x\ny', 'a\nreturn x\ny'])('a reply holds its opening once: %j', async (content) => {
  const { chat } = await serve(() => completion(content));
  expect((await chat.complete({ ...hello, opening: 'a\nreturn', stop: ['\n'] })).text).toBe('a\nreturn x');
});

test('tokens are counted when the server gives no counts, or counts thinking only in the total', async () => {
  const usages = [null, { prompt_tokens: 5, completion_tokens: 1, total_tokens: 105 }];
  const { chat } = await serve((_, index) => completion('12345678', 'stop', usages[index]));
  expect(await chat.complete(hello)).toMatchObject({ promptTokens: 2, replyTokens: 2 });
  expect(await chat.complete(hello)).toMatchObject({ promptTokens: 5, replyTokens: 100 });
});

test.each([
  ['a rate limit', () => refusal(429, 'Slow down', NOW)],
  ["Google's rate limit", () => refusal(429, 'You exceeded your current quota. Please retry in 0s.', NOW)],
  ["a proxy's page", () => ({ status: 502, headers: NOW, body: '<html>Bad gateway' })],
  ['an error sent as a success', () => ({ body: { error: { code: 503, message: 'Overloaded' } } })],
  ['half a reply that ends in an error', () => completion('Hal', 'error')],
  ['half a reply beside an error', () => ({ body: { ...completion('Hal').body, error: { code: 'server_error' } } })],
  ['credit that is held for calls in flight', () => refusal(402, 'Budget in use', NOW)],
  ['a rate limit sent as 413', () => refusal(413, 'Too many tokens per minute', NOW)],
  ['half a body', () => ({ body: '{"choices": [' })],
  ['a dropped connection', (response) => void response.destroy()],
  ['a body that never ends', (response) => void response.write('{')],
])('a call outlasts %s', async (_, fault) => {
  const { chat } = await serve((_, index, response) => (index ? completion('Hi') : fault(response)), { timeout: 1 });
  expect((await chat.complete(hello)).text).toBe('Hi');
});

test('a server that stays down is given up on, but not for good', async () => {
  const { chat, calls } = await serve(() => refusal(503, 'Loading', NOW));
  const error = await chat.complete(hello).catch((error) => error);
  expect(String(error)).toMatch(/^Error: .*6 tries.*Loading/);
  expect(calls).toHaveLength(6);
});

test('an address that has never answered fails at once', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const baseUrl = `http://127.0.0.1:${server.address().port}/v1`;
  await once(server.close(), 'close');
  const chat = new ServerChat(chatSettings.parse({ model: 'm', baseUrl }), {});
  const error = await chat.complete(hello).catch((error) => error);
  expect(error).toBeInstanceOf(PermanentError);
  expect(error.message).toMatch(/cannot be reached.*ECONNREFUSED.*--base-url/);
});

test('a wait is as long as the server asks', () => {
  const wait = (value) => waitBeforeRetry({ status: 429, body: '', headers: new Headers({ 'retry-after': value }) }, 0);
  expect([wait('7'), wait('Wed, 21 Oct 2015 07:28:00 GMT'), wait('86400')]).toEqual([7000, 0, 120_000]);
});

test.each([
  [refusal(401, `Incorrect API key: ${KEY.slice(0, 12)}***`), 'refused the key in SKERRY_API_KEY'],
  [refusal(404, `No such model for ${KEY}`), 'does not serve the model "m"'],
  [{ status: 429, body: { error: { message: 'No.', code: 'insufficient_quota' } } }, 'out of credit'],
  [refusal(402, 'Pay up'), 'out of credit'],
  [refusal(400, 'the request exceeds the available context size'), 'does not fit the context'],
  [refusal(400, 'Unknown parameter reasoning_effort'), 'Unknown parameter reasoning_effort'],
  [{ headers: { 'content-type': 'text/html' }, body: '<html>' }, 'usually ends in /v1'],
  [{ status: 307, headers: { location: '/elsewhere' }, body: '' }, 'usually ends in /v1'],
])('a lasting refusal stops every waiting call at once, and shows no key: %j', async (answer, words) => {
  const { chat, calls } = await serve((_, index) => (index ? completion('Hi') : answer), { concurrency: 1 });
  const errors = await Promise.all([1, 2, 3].map(() => chat.complete(hello).catch((error) => error)));
  for (const error of errors) expect(error).toBeInstanceOf(PermanentError);
  expect(errors[0].message).toContain(words);
  expect(inspect([errors, chat], { depth: 6 })).not.toContain(KEY.slice(0, 12));
  expect(calls).toHaveLength(1);
  expect((await chat.complete(hello)).text).toBe('Hi');
});

test('a key that the server echoes does not reach the reply', async () => {
  const { chat } = await serve(() => completion(`Your key is ${KEY}`));
  expect((await chat.complete(hello)).text).toBe('Your key is [key]');
});

test.each([
  { status: 400, body: { error: { code: 'content_filter' } } },
  { status: 403, body: { error: { code: 403, metadata: { flagged_input: 'out of credit' } } } },
  completion('Hal', 'content_filter'),
])('a filtered prompt costs one reply, not the run: %j', async (answer) => {
  const { chat } = await serve(() => answer);
  expect(await chat.complete(hello)).toMatchObject({ text: '', filtered: true });
});

test('a reached cap that comes as an error is a reply that was cut off, and is not bought again', async () => {
  const { chat, calls } = await serve(() => refusal(400, 'No end: max_tokens or model output limit was reached.'));
  expect(await chat.complete(hello)).toMatchObject({ text: '', cutOff: true, replyTokens: 32_768 });
  expect(calls).toHaveLength(1);
});

test.each([
  (cap) => refusal(400, `max_tokens is too large: ${cap}.`),
  (cap) => refusal(400, `The context length is 9000, and you asked for ${cap} in the completion.`),
  (cap) => refusal(413, `Too large on tokens per minute: Limit 9000, Requested ${cap + 10}`),
  () => refusal(402, 'This needs more credits, or fewer max_tokens.'),
])('the default cap comes down to what a server takes, once: %#', async (tooLarge) => {
  const { chat, calls } = await serve(({ max_tokens: cap }) => (cap > 9000 ? tooLarge(cap) : completion('Hi')));
  await chat.complete(hello);
  await chat.complete(hello);
  expect(calls.map(({ body }) => body.max_tokens)).toEqual([32_768, 16_384, 8192, 8192]);
});

test('a cap that the user gave is never lowered', async () => {
  const { chat, calls } = await serve(() => refusal(400, 'max_tokens is too large'), { maxTokens: 20_000 });
  await expect(chat.complete(hello)).rejects.toThrow('max_tokens is too large');
  expect(calls).toHaveLength(1);
});

test("Azure's older paths get their version and their key", async () => {
  const { baseUrl, calls } = await scriptedServer(() => completion('Hi'));
  const given = { model: 'm', baseUrl: `${baseUrl}/chat/completions?api-version=2024-10-21`, reasoningEffort: 'max' };
  await new ServerChat(chatSettings.parse(given), { SKERRY_API_KEY: KEY }).complete(hello);
  expect(calls[0]).toMatchObject({ url: '/v1/chat/completions?api-version=2024-10-21', headers: { 'api-key': KEY } });
});

test('a prompt that the server cut in silence is reported', async () => {
  const { chat } = await serve(() => completion('Hi', 'stop', { prompt_tokens: 2048, completion_tokens: 1 }));
  const words = (count) => ({ messages: [{ role: 'user', content: 'word '.repeat(count) }] });
  expect((await chat.complete(words(2000))).text).toBe('Hi');
  await expect(chat.complete(words(3000))).rejects.toThrow('only 2048 tokens');
});

test.each([null, { prompt_tokens: 0, completion_tokens: 0 }])(
  'a long prompt of code is estimated, and not taken as cut, where the counts are %j',
  async (usage) => {
    const { chat } = await serve(() => completion('Hi', 'stop', usage));
    const reply = await chat.complete({ messages: [{ role: 'user', content: 'params[0]*x + '.repeat(400) }] });
    expect(reply).toMatchObject({ text: 'Hi', promptTokens: 1400, replyTokens: 1 });
  },
);

test('calls run side by side, up to the limit', async () => {
  let [open, most] = [0, 0];
  const full = vi.waitUntil(() => most >= 3, 60_000);
  const script = async () => {
    most = Math.max(most, ++open);
    await full.then(() => sleep(20));
    open--;
    return completion('Hi');
  };
  const { chat } = await serve(script, { concurrency: 3 });
  await Promise.all(Array.from({ length: 9 }, () => chat.complete(hello)));
  expect(most).toBe(3);
});

test('a keyless server works, and ambient settings add nothing to a call', async () => {
  const other = await scriptedServer(() => completion('Wrong server'));
  vi.stubEnv('OPENAI_BASE_URL', other.baseUrl);
  vi.stubEnv('OPENAI_ORG_ID', 'ambient');
  vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'X-Token: ambient');
  const { chat, calls } = await serve(() => completion('Hi'), {}, {});
  expect((await chat.complete(hello)).text).toBe('Hi');
  expect(JSON.stringify(calls[0].headers)).not.toMatch(/ambient|authorization/);
});

test("OpenAI's key goes only to its own service", () => {
  const other = 'https://models.example/v1';
  const env = { OPENAI_API_KEY: KEY };
  expect(keyFor(OPENAI_URL, env).value).toBe(KEY);
  expect(keyFor('http://localhost:8080/v1', env)).toBeUndefined();
  expect(keyFor(other, env)).toBeUndefined();
  expect(keyFor(other, { ...env, OPENAI_BASE_URL: other }).value).toBe(KEY);
  expect(keyFor(other, { ...env, SKERRY_API_KEY: 'own\n' }).value).toBe('own');
  expect(() => keyFor(OPENAI_URL, { ...env, OPENAI_BASE_URL: other })).toThrow('--base-url');
  expect(() => keyFor(OPENAI_URL, {})).toThrow(InputError);
});

test('an address is tidied, and one that could hold a secret is refused', () => {
  const parse = (baseUrl) => chatSettings.safeParse({ model: 'm', baseUrl }).data?.baseUrl;
  expect(parse('http://localhost:8080/v1/chat/completions')).toBe('http://localhost:8080/v1');
  for (const bad of ['localhost:8080', 'no url', 'https://a:b@models.example', 'https://models.example/v1?key=1']) {
    expect(parse(bad)).toBeUndefined();
  }
});

test('of the calls that wait, those of the highest priority go first', async () => {
  const { calls, baseUrl } = await scriptedServer(() => completion('fine'));
  const chat = new ServerChat(chatSettings.parse({ model: 'm', baseUrl, concurrency: 1 }), {});
  await Promise.all([-5, -2, -1, -2, 0].map((priority, seed) => chat.complete({ ...hello, seed }, { priority })));
  expect(calls.map(({ body }) => body.seed)).toEqual([0, 4, 2, 1, 3]);
});
