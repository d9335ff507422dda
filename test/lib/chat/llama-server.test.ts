import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { ServerChat } from '../../../lib/chat/server.js';
import { chatSettings } from '../../../lib/chat/settings.js';
import { PermanentError } from '../../../lib/errors.js';
import { tinyGguf } from './tiny-gguf.js';

const program = process.env.LLAMA_SERVER ?? 'llama-server';
const skipped = !process.env.LLAMA_SERVER && Boolean(spawnSync(program, ['--version']).error);
const KEY = 'made-up-for-this-test';
const hello = { messages: [{ role: 'user', content: 'hello' }], maxTokens: 24, seed: 1 };

let baseUrl;
const chatWith = (key = KEY) =>
  new ServerChat(chatSettings.parse({ model: 'tiny', baseUrl, temperature: 1 }), { SKERRY_API_KEY: key });

beforeEach(({ skip }) => skip(skipped, "llama.cpp's llama-server is not on PATH, and LLAMA_SERVER is not set"));

beforeAll(async () => {
  if (skipped) return;
  const folder = mkdtempSync(join(tmpdir(), 'skerry-'));
  writeFileSync(join(folder, 'tiny.gguf'), tinyGguf());
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');

  const options = `-m tiny.gguf --host 127.0.0.1 --port ${port} --api-key ${KEY} --chat-template chatml -c 1024 -np 2 -t 1`;
  const server = spawn(program, options.split(' '), { cwd: folder, stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  server.stderr.on('data', (chunk) => (log += chunk));
  await once(server, 'spawn');
  const closed = once(server, 'close');
  baseUrl = `http://127.0.0.1:${port}/v1`;
  const isUp = async () => (await fetch(`${baseUrl}/health`).catch(() => undefined))?.ok;
  await vi.waitUntil(() => server.exitCode !== null || server.signalCode || isUp(), 120_000);
  expect(await isUp(), log).toBe(true);
  return async () => {
    server.kill('SIGKILL');
    await closed;
    rmSync(folder, { recursive: true });
  };
});

test('the token cap binds, and is reported', async () => {
  const reply = await chatWith().complete(hello);
  expect(reply).toMatchObject({ text: expect.stringMatching(/^[a-z]{24}$/), replyTokens: 24, cutOff: true });
  expect(reply.promptTokens).toBeGreaterThan(5);
});

test('concurrent calls follow their seeds', async () => {
  const chat = chatWith();
  const [a, b, again] = await Promise.all([1, 2, 1].map((seed) => chat.complete({ ...hello, seed })));
  expect(again.text).toBe(a.text);
  expect(b.text).not.toBe(a.text);
});

test('an opening is continued, up to the stop string', async () => {
  const begun = { ...hello, opening: 'X = 1\nY =' };
  const { text } = await chatWith().complete(begun);
  expect(text).toMatch(/^X = 1\nY =[a-z]{24}$/);
  const stop = text.slice(20, 22);
  const stopped = await chatWith().complete({ ...begun, stop: [stop] });
  expect(stopped).toMatchObject({ text: text.slice(0, text.indexOf(stop)), cutOff: false });
});

test('a wrong key and a prompt past the context are lasting failures', async () => {
  await expect(chatWith('another-key').complete(hello)).rejects.toThrow(PermanentError);
  const long = { messages: [{ role: 'user', content: 'word '.repeat(400) }] };
  await expect(chatWith().complete(long)).rejects.toThrow('does not fit the context');
});
