import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { InputError } from '../../../lib/errors.js';
import { openRepository } from '../../../lib/model/hub.js';
import { COMMIT, mockHub, scratchFolder, sha256 } from '../mock-hub.js';

const weights = Buffer.alloc(300_000, 'weights');
const files = { 'config.json': Buffer.from('{}'), 'model.safetensors': weights, 'onnx/notes.txt': Buffer.from('hi') };
let folder, hub, storage;

beforeEach(async () => {
  folder = await scratchFolder();
  ({ hub, storage } = await mockHub(files));
  vi.stubEnv('SKERRY_CACHE', join(folder, 'cache'));
  vi.stubEnv('HF_HUB_CACHE', join(folder, 'hf'));
  vi.stubEnv('HF_ENDPOINT', hub.url);
  vi.stubEnv('HF_TOKEN', '');
  vi.stubEnv('HF_TOKEN_PATH', join(folder, 'token'));
  vi.stubEnv('HF_HUB_OFFLINE', '');
});
afterEach(() => vi.unstubAllEnvs());

async function put(path, content) {
  await mkdir(dirname(join(folder, path)), { recursive: true });
  await writeFile(join(folder, path), content);
}

test('the token that a login saved opens a gated model', async () => {
  await expect(openRepository('acme/gated')).rejects.toThrow('gated');
  await put('token', 'secret\n');
  await openRepository('acme/gated');
  expect(hub.requests.at(-1).headers.authorization).toBe('Bearer secret');
});

test('a hub model is pinned to a commit, and its files arrive with progress', async () => {
  const onProgress = vi.fn();
  const repository = await openRepository('acme/tiny', { onProgress });
  expect(repository.source).toEqual({ id: 'acme/tiny', revision: COMMIT });
  for (const name in files) expect(sha256(await readFile(await repository.file(name)))).toBe(sha256(files[name]));
  expect(onProgress).toHaveBeenCalledWith({ file: 'model.safetensors', done: 300_000, total: 300_000 });
});

test('the hash of weights is known without downloading them', async () => {
  const repository = await openRepository('acme/tiny');
  expect(await repository.hash('model.safetensors')).toBe(sha256(weights));
  expect(storage.requests).toEqual([]);
});

test('a cached model asks nothing of the network, even about absent files', async () => {
  const use = async () => {
    const repository = await openRepository('acme/tiny');
    expect(await repository.optionalFile('chat_template.jinja')).toBeUndefined();
    expect(await repository.hash('config.json')).toBe(sha256('{}'));
    await expect(repository.file('tokenizer.json')).rejects.toThrow(InputError);
    return repository.file('model.safetensors');
  };
  const path = await use();
  hub.requests.length = 0;
  expect(await use()).toBe(path);
  expect(hub.requests).toEqual([]);
});

test('a checkpoint in the Hugging Face cache is used where it lies, with the hub down', async () => {
  const snapshot = `hf/models--acme--tiny/snapshots/${COMMIT}`;
  await put('hf/models--acme--tiny/refs/main', COMMIT);
  await put(`${snapshot}/config.json`, '{}');
  await put(`${snapshot}/model.safetensors`, weights);
  hub.close();
  const repository = await openRepository('acme/tiny');
  expect(await repository.file('model.safetensors')).toBe(join(folder, snapshot, 'model.safetensors'));
  expect(await repository.hash('model.safetensors')).toBe(sha256(weights));
  expect(await repository.optionalFile('chat_template.jinja')).toBeUndefined();
});

test('a hub that is down does not make a file look absent', async () => {
  const repository = await openRepository('acme/tiny');
  hub.close();
  await expect(repository.optionalFile('onnx/notes.txt')).rejects.toThrow(/Could not reach/);
});

test('offline, nothing is requested', async () => {
  vi.stubEnv('HF_HUB_OFFLINE', '1');
  await expect(openRepository('acme/tiny')).rejects.toThrow(/HF_HUB_OFFLINE/);
  const pinned = await openRepository('acme/tiny', { revision: COMMIT });
  await expect(pinned.file('config.json')).rejects.toThrow(/HF_HUB_OFFLINE/);
  expect(hub.requests).toEqual([]);
});

test('a token opens a gated model and never reaches the storage that it redirects to', async () => {
  vi.stubEnv('HF_TOKEN', 'secret\n');
  await (await openRepository('acme/gated')).file('model.safetensors');
  expect(storage.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
});

test.each([
  ['acme/gated', /is gated.*HF_TOKEN/],
  ['acme/tinny', /no folder "acme\/tinny".*spelling/],
  ['./no/such', /no model folder/],
  ['', /no model folder/],
  ['package.json', /is a file/],
])('the model "%s" gets one clear message', async (id, message) => {
  const error = await openRepository(id).catch((error) => error);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(message);
});

test('the hash of a local file follows its content', async () => {
  await put('model/model.safetensors', 'one');
  const repository = await openRepository(join(folder, 'model'));
  expect(await repository.hash('model.safetensors')).toBe(sha256('one'));
  await put('model/model.safetensors', 'other');
  expect(await repository.hash('model.safetensors')).toBe(sha256('other'));
  await expect(repository.file('../cache')).rejects.toThrow(/outside/);
});
