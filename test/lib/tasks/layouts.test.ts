import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { scoreModel } from '../../../lib/searches/score/scoring.js';
import { evolveSettings } from '../../../lib/searches/evolve/settings.js';
import { readTasks } from '../../../lib/tasks/task-files.js';
import { openHome } from '../../../lib/home.js';
import { Checkpoint } from '../../../lib/model/checkpoint.js';
import { file, scratch, tiny, tinyWith, user } from '../../support/models.js';
import { evolveHere } from '../../support/search.js';
import { completion, scriptedServer } from '../chat/scripted.js';

const read = (contents, name = 't.jsonl') => readTasks([file(name, contents)], evolveSettings.parse({}));
const score = (contents, options) =>
  scoreModel(openHome({ home: scratch() }), [file('t.jsonl', contents)], options, {});
async function hosted(contents, reply, options = {}) {
  const { baseUrl, calls } = await scriptedServer(() => completion(reply));
  const result = await score(contents, { llm: 'm', baseUrl, ...options });
  return { ...result, body: calls[0].body };
}
const said = (role, content) => ({ role, content });
const begun = (text) => [...user('Capital of Peru?'), said('assistant', text)];
const tool = { type: 'function', function: { name: 'tide', parameters: { type: 'object' } } };
const call = { id: 'call00001', type: 'function', function: { name: 'tide', arguments: '{"port":"Cobh"}' } };
const withCall = [
  ...user('Tide?'),
  { ...said('assistant', ''), tool_calls: [call] },
  { ...said('tool', 'low'), tool_call_id: 'call00001' },
];

test.each([
  [{ instruction: 'Name it.', input: 'H2O', output: 'a' }, user('Name it.\n\nH2O')],
  [{ Instruction: 'Name it.', input: '', Response: 'a' }, user('Name it.')],
  [{ prompt: 'Name it.', input: 'H2O', answer: 'a' }, user('Name it.\n\nH2O')],
  [{ context: 'C', question: 'Q', answers: { text: ['a'], answer_start: [0] } }, user('C\n\nQ')],
  [{ system: 'S', prompt: 'Q', completion: 'a' }, [said('system', 'S'), ...user('Q')]],
  [{ prompt: user('Q'), completion: [said('assistant', 'a')] }, user('Q')],
  [{ instruction: 'Q', history: [['P', 'R']], output: 'a' }, [...user('P'), said('assistant', 'R'), ...user('Q')]],
  [{ messages: [...user('Q'), said('assistant', 'a')], answer: 'a' }, user('Q')],
])('%j is read with every field used', async (record, messages) => {
  expect(await read([record])).toMatchObject({ examples: [{ messages, answer: 'a', opening: undefined }], notes: [] });
});

test("ShareGPT's tools reach a hosted model in OpenAI's form", async () => {
  const conversations = [
    { from: 'human', value: 'Tide?' },
    { from: 'function_call', value: '{"name": "tide", "arguments": {"port": "Cobh"}}' },
    { from: 'observation', value: 'low' },
    { from: 'gpt', value: 'Low.' },
  ];
  const { mean, body } = await hosted([{ conversations, tools: JSON.stringify([tool.function]) }], 'Low.');
  expect([mean, body.messages, body.tools]).toEqual([1, withCall, [tool]]);
});

test.each([
  ['{"prompt": "Q", "answer": ["Lima", "Ciudad de los Reyes"]}', 'Ciudad de los Reyes', 1],
  ['{"prompt": "Q", "answers": "[\\"Lima\\", \\"Rimac\\"]"}', 'Rimac', 1],
  ['{"prompt": "Q", "answer": ["Lima", "Rimac"]}', '["Lima","Rimac"]', 0],
  ['{"prompt": "Q", "answer": 9007199254740993}', '9007199254740993', 1],
  ['{"prompt": "Q", "answer": 9007199254740993}', '9007199254740992', 0],
  ['{"prompt": "Q", "answer": 2.50}', '2.50', 1],
  ['{"prompt": "Q", "answer": 7.0}', '7', 1],
  ['{"prompt": "Q", "answer": {"n": 9007199254740993}}', '{"n":9007199254740993}', 1],
  ['{"question": "Q", "answer": "Double 600.\\n#### 1,200"}', '1200', 1],
  ['{"question": "Q", "answer": "Double 600.\\n#### 1200"}', 'I add them.\n#### 1,200\n', 1],
  ['{"question": "Q", "answer": "Double 600.\\n#### 1200"}', 'Not 1200.\n#### 12', 0],
])('for %s the reply %j scores %i', async (line, reply, mean) => {
  expect((await hosted(line, reply)).mean).toBe(mean);
});

test('a last assistant message beside an answer begins the reply', async () => {
  const { body, items } = await hosted([{ messages: begun('It is '), answer: 'Lima' }], 'Lima');
  expect([body.messages, items]).toMatchObject([begun('It is '), [{ output: 'It is Lima', score: 1 }]]);
});

test.each([
  [[{ messages: begun('It is Lima.'), answer: 'Lima' }], /holds its "answer"/],
  [[{ prompt: 'Sort.', answer: [1, 2] }], /list as its "answer", which is ambiguous/],
  [[{ messages: user([{ type: 'image_url', image_url: {} }]) }], /message 1, has a part of type image_url/],
  [[{ messages: withCall.slice(0, 2) }], /ends in "tool_calls"/],
  [[{ system: 'A', messages: [said('system', 'B'), ...user('Q')] }], /"system" field and a system message/],
  ['{"prompt": "a", "prompt": "b"}', /line 1, has two fields named "prompt"/],
  [`\n{"prompt": "a", "x": ${'['.repeat(50_000)}${']'.repeat(50_000)}}`, /t\.jsonl, line 2, .*nested over 100/],
  [gzipSync('{"prompt": "a"}').subarray(0, 20), /damaged gzip/],
  [[{ messages: user('Q'), tools: [tool], answer: 'a' }], /t\.jsonl:1 .*template leaves out the "tools"/],
  [[{ messages: withCall, answer: 'a' }], /leaves out the "tool_calls" of message 2/],
])('example %# is refused by name', async (contents, message) => {
  await expect(score(contents, { model: tiny() })).rejects.toMatchObject({
    name: 'InputError',
    message: expect.stringMatching(message),
  });
});

test('tools, calls and a begun reply reach a checkpoint whose template has a place for them', async () => {
  const model = tinyWith('llama', (config) => config);
  const calls = '{% for c in m.tool_calls or [] %}{{ c.function.name }}@{{ c.function.arguments.port }}{% endfor %}';
  const template = `{% for t in tools or [] %}{{ t.function.name }};{% endfor %}{% for m in messages %}|${calls}{{ m.content }}{% endfor %}>`;
  writeFileSync(join(model, 'chat_template.jinja'), template);
  const { tokenizer } = await Checkpoint.open({ id: model });
  const record = { messages: withCall, tools: [tool], prefill: 'It is', answer: 'It is low' };
  let forced;
  const { result } = await evolveHere(
    file('t.jsonl', [record]),
    { model, generations: 1 },
    {
      onGeneration: async (evaluator) => ([forced] = evaluator.answers(await evaluator.questions('train'))),
    },
  );
  expect([forced.prompt, forced.reply].map((tokens) => tokenizer.decode(tokens))).toEqual([
    'tide;|Tide?|tide@Cobh|low>It is',
    ' low',
  ]);
  expect(result.status).toBe('completed');

  const asIs = tinyWith('llama', (config) => config);
  writeFileSync(join(asIs, 'chat_template.jinja'), '{{ messages[0].content }}');
  const [{ output }] = (
    await score([{ prompt: tokenizer.decode(forced.prompt), answer: 'a' }], { model: asIs, maxTokens: 8 })
  ).items;
  expect((await score([record], { model, maxTokens: 8 })).items[0].output).toBe(`It is${output}`);
});

describe("a user's score", () => {
  const length = file('length.mjs', 'export default (reply) => reply.length;');

  test("sees a hosted model's thinking and stop string", async () => {
    const reply = '<think>Hm.</think><a>1</a>';
    const result = await hosted([{ prompt: 'Q', answer: '<a>1' }], `${reply} and on`, {
      score: length,
      stop: ['</a>'],
    });
    expect(result).toMatchObject({ mean: reply.length, exact: 1 });
  });

  test("sees a checkpoint's stop string", async () => {
    const ask = (stop) => score([{ prompt: 'Q' }], { model: tiny(), score: length, maxTokens: 8, stop });
    const [{ output }] = (await ask([])).items;
    expect((await ask([output.slice(1, 3)])).mean).toBe(output.indexOf(output.slice(1, 3)) + 2);
  });

  test('gets all the digits of a long integer', async () => {
    const line = '{"prompt": "Q", "n": 9007199254740993}';
    const module = file('n.mjs', "export default (_, { n }) => n === '9007199254740993';");
    const script = file(
      'n.cjs',
      `process.stdin.on('data', (line) => console.log(line.includes('"n":9007199254740993')));`,
    );
    for (const own of [module, `"${process.execPath}" "${script}"`]) {
      expect((await hosted(line, 'a', { score: own })).mean).toBe(1);
    }
  });
});

describe('the task reader', () => {
  const seeded = { seed: 12, numRuns: 150 };
  const text = fc.string({ unit: 'grapheme', minLength: 1 }).filter((text) => text.trim() && !text.includes('####'));
  const pairs = fc.array(fc.record({ prompt: text, answer: text }), { minLength: 1, maxLength: 4 });
  const jsonLines = (records, end) => records.map((record) => JSON.stringify(record) + end).join('');

  test('gives the same examples however a file is saved', () => {
    const savings = fc.constantFrom(
      (records) => [jsonLines(records, '\n'), 't.jsonl'],
      (records) => [jsonLines(records, '\r\n'), records.length > 1 ? 't.json' : 't.ndjson'],
      (records) => [JSON.stringify(records, null, 2), 't.json'],
      (records) => [JSON.stringify(records, null, 2), 't.jsonl'],
      (records) => [gzipSync(jsonLines(records, '\n\n')), 't.jsonl.gz'],
      (records) => [Buffer.from(`\uFEFF${jsonLines(records, '\r\n')}`, 'utf16le'), 't.jsonl'],
    );
    const property = fc.asyncProperty(pairs, savings, async (records, save) => {
      const { examples } = await read(...save(records));
      expect(examples).toMatchObject(
        records.map(({ prompt, answer }) => ({ messages: user(prompt), answer: answer.trim() })),
      );
    });
    return fc.assert(property, seeded);
  });

  test('reads a text with millions of escapes', async () => {
    const { examples } = await read([{ prompt: '"'.repeat(9e6) }]);
    expect(examples[0].messages[0].content).toHaveLength(9e6);
  });

  test('reads a gzipped table', async () => {
    expect((await read(gzipSync('question,answer\nQ,a\n'), 't.csv.gz')).examples).toMatchObject([
      { messages: user('Q'), answer: 'a' },
    ]);
  });

  test("keeps an integer's digits", () => {
    const property = fc.asyncProperty(fc.bigInt(), async (value) => {
      expect((await read(`{"prompt": "1.0", "answer": ${value}}`)).examples).toMatchObject([
        { messages: user('1.0'), answer: `${value}` },
      ]);
    });
    return fc.assert(property, seeded);
  });

  test('uses each field, names it, or refuses the example', () => {
    const names =
      'prompt Prompt question instruction input context system answer output target prefill tools id __proto__';
    const property = fc.asyncProperty(fc.shuffledSubarray(names.split(' ')), async (keys) => {
      const record = Object.fromEntries(keys.map((key) => [key, `<${key}>`]));
      const tasks = await read([record]).catch((error) => expect(error.name).toBe('InputError') && undefined);
      if (!tasks) return;
      const used = JSON.stringify({ ...tasks.examples[0], record: null });
      const named = tasks.notes[0]?.match(/: (.*)\. To/)[1].split(', ') ?? [];
      expect(keys.filter((key) => !used.includes(record[key]))).toEqual(named);
    });
    return fc.assert(property, seeded);
  });

  test('fails only with an InputError, whatever the fields hold', () => {
    const key = fc.constantFrom(
      ...'prompt messages answer tools history role content tool_calls function name text'.split(' '),
    );
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 4 },
        fc.jsonValue({ maxDepth: 1 }),
        fc.array(tie('value'), { maxLength: 3 }),
        fc.dictionary(key, tie('value'), { maxKeys: 4 }),
      ),
    }));
    const property = fc.asyncProperty(fc.dictionary(key, value), async (record) => {
      const outcome = await read([record]).then(
        ({ examples }) => examples.length,
        ({ name }) => name,
      );
      expect([1, 'InputError']).toContain(outcome);
    });
    return fc.assert(property, seeded);
  });
});
