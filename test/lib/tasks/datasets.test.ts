import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { splitTasks } from '../../../lib/tasks/splits.js';
import { eachTask, readTasks } from '../../../lib/tasks/task-files.js';
import { scratch } from '../../support/models.js';
import { plan } from '../../support/search.js';
import { mockHub } from '../mock-hub.js';
import { defaults, read } from './samples.js';

/** Each file's one prompt is its name. */
const contents = (names, others = {}) => ({
  ...Object.fromEntries(names.map((name) => [name, JSON.stringify({ prompt: name, answer: 'x' })])),
  ...others,
});
const prompts = (examples) => examples.map(({ record }) => record.prompt);

function folderOf(files) {
  const folder = scratch();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

async function splitsOf(...paths) {
  const { train, heldOut } = splitTasks(await readTasks(paths, defaults), undefined, defaults);
  return [prompts(train), prompts(heldOut)];
}

async function onHub(files) {
  const { hub } = await mockHub(
    Object.fromEntries(Object.entries(files).map(([name, text]) => [name, Buffer.from(text)])),
  );
  const variables = {
    SKERRY_CACHE: scratch(),
    HF_HOME: scratch(),
    HF_ENDPOINT: hub.url,
    HF_TOKEN: '',
    HF_HUB_OFFLINE: '',
  };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  return hub;
}
afterEach(() => vi.unstubAllEnvs());

const CARD = '---\nconfigs:\n- data_files:\n  - {split: train, path: a.jsonl}\n  - {split: test, path: "b*"}\n---\n';

test.each([
  [['data/train-00000-of-00002.jsonl', 'data/train-00001-of-00002.jsonl'], ['data/test-00000-of-00001.jsonl'], {}],
  [['train/0.jsonl'], ['test/0.jsonl'], contents(['validation/0.jsonl'], { 'dataset_infos.json': '{}' })],
  [['train/train-00000-of-00001.jsonl'], ['test/train-00000-of-00001.jsonl'], {}],
  [['latest.jsonl'], ['my_Test.jsonl'], {}],
  [['train.jsonl'], ['dev.jsonl'], contents(['unsupervised.jsonl'], { 'test.jsonl': '{"prompt": "no answer"}' })],
  [['a.jsonl'], ['b.jsonl'], { 'README.md': CARD }],
])('of a dataset, here or on a hub, %j is trained on and %j is held out and scored', async (train, heldOut, others) => {
  const files = contents([...train, ...heldOut], others);
  await onHub(files);
  for (const path of [folderOf(files), 'hf://datasets/acme/tiny']) {
    expect(await splitsOf(path)).toEqual([train, heldOut]);
    expect(prompts((await readTasks([path], defaults, { purpose: 'test' })).examples)).toEqual(heldOut);
  }
});

test('a test split is held out when a glob names it, or a column does', async () => {
  const names = ['train/0.jsonl', 'test/0.jsonl'];
  const folder = folderOf(contents(names, { 'all.csv': 'prompt,answer,Split\na,x,train\nb,x,test\nc,x,dev\n' }));
  await onHub(contents(names));
  expect(await splitsOf(...names.map((name) => join(folder, name)))).toEqual([[names[0]], [names[1]]]);
  expect(await splitsOf('hf://datasets/acme/tiny/*/0.jsonl')).toEqual([[names[0]], [names[1]]]);
  expect(await splitsOf(join(folder, 'all.csv'))).toEqual([['a'], ['b']]);
  expect(prompts((await readTasks([join(folder, 'all.csv')], defaults, { purpose: 'test' })).examples)).toEqual(['b']);
});

test('a folder above the current one names no split, and training files alone are tasks of their own', async () => {
  const project = join(folderOf(contents(['dev/bot/a-train.jsonl', 'dev/bot/b.jsonl'])), 'dev/bot');
  const paths = [join(project, 'b.jsonl'), join(folderOf(contents(['more.jsonl'])), 'more.jsonl')];
  const before = process.cwd();
  process.chdir(project);
  const { examples } = await readTasks(paths, defaults).finally(() => process.chdir(before));
  expect(examples).toHaveLength(2);
  expect(await eachTask([project])).toHaveLength(2);
});

test('a test split stays out of training beside --test, and under --each', async () => {
  const folder = folderOf(contents(['train.jsonl', 'test.jsonl']));
  const other = folderOf(contents(['more.jsonl']));
  const { examples, notes } = await plan(folder, { test: [other] });
  expect([examples.train.length, notes[0]]).toEqual([1, expect.stringMatching(/not used: .*test\.jsonl/)]);
  expect(await eachTask([folder, other])).toEqual([folder, join(other, 'more.jsonl')]);
  await expect(plan(folder, { heldOut: 0.5 })).rejects.toThrow('would have no effect');
});

test('a test split alone is trained on only if its file is named', async () => {
  const folder = folderOf(contents(['test.jsonl']));
  await expect(splitsOf(folder)).rejects.toThrow('no training split');
  expect((await splitsOf(join(folder, 'test.jsonl')))[0]).toEqual(['test.jsonl']);
});

test('only the split in use is downloaded, and it then needs no hub', async () => {
  const hub = await onHub(contents(['en/train.jsonl', 'en/test.jsonl', 'fr/test.jsonl']));
  const scored = async (path) => prompts((await readTasks([path], defaults, { purpose: 'test' })).examples);
  await expect(scored('hf://datasets/acme/tiny')).rejects.toThrow('subsets: en, fr. Name one');
  expect(await scored('hf://datasets/acme/tiny/en')).toEqual(['en/test.jsonl']);
  expect(hub.requests.filter(({ url }) => url.includes('train'))).toEqual([]);
  hub.close();
  expect(await scored('hf://datasets/acme/tiny/en')).toEqual(['en/test.jsonl']);
});

test.each([
  ['hf://datasets/acme/gated', /dataset hf:\/\/datasets\/acme\/gated is gated/],
  ['hf://datasets/acme/other', /offers no dataset acme\/other/],
  ['hf://datasets/acme/tiny/none', /has no none/],
  ['hf://acme/tiny', /hf:\/\/datasets\/OWNER\/NAME/],
])('%s is refused with the cause', async (address, message) => {
  await onHub(contents(['train.jsonl']));
  await expect(splitsOf(address)).rejects.toThrow(message);
});

const CHAT = [{ role: 'user', content: 'Hi' }];

test.each([
  ['t.csv', 'Output,Input,context\nHi,yes,c\n'],
  ['t.csv', `output,input,context\n"${JSON.stringify(CHAT).replaceAll('"', '""')}",yes,c\n`],
  ['t.jsonl', [{ output: CHAT, input: 'yes', context: 'c' }]],
])('named columns of %s outrank what their names suggest, and a missing one lists the others', async (name, rows) => {
  const { examples, notes } = await read(name, rows, { promptColumn: 'output', answerColumn: 'input' });
  expect(examples).toMatchObject([{ messages: CHAT, answer: 'yes' }]);
  expect(notes).toEqual([expect.stringMatching(/Unused fields.*: context\./)]);
  await expect(read(name, rows, { promptColumn: 'output', answerColumn: 'label' })).rejects.toThrow(
    /no column "label"\. Its columns are: output, input, context\. Choose one with --answer-column/i,
  );
});
