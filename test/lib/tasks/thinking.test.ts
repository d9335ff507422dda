import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { UNPERTURBED } from '../../../lib/engine/population.js';
import { generateReplies } from '../../../lib/engine/replies.js';
import { Checkpoint } from '../../../lib/model/checkpoint.js';
import { describeCounts } from '../../../lib/searches/evolve/summary.js';
import { rightReply } from '../../../lib/tasks/answers.js';
import { questionMaker } from '../../../lib/tasks/questions.js';
import { countsOf, Judge } from '../../../lib/tasks/scores/scores.js';
import { engineOf } from '../../support/engines.js';
import { file, tiny, tinyWith } from '../../support/models.js';
import { plan } from '../../support/search.js';
import { defaults, read } from './samples.js';

function withTemplate(ending) {
  const folder = tinyWith('llama', (config) => config);
  writeFileSync(
    join(folder, 'chat_template.jinja'),
    `{% for m in messages %}{{ m.content }}<|end|>{% endfor %}${ending}`,
  );
  return folder;
}
const switched = withTemplate("a:{% if not enable_thinking %}{{ '<think></think>' }}{% endif %}");
const opened = withTemplate("a:{{ '<think>\\n' }}");
const EXACT = { kind: 'exact' };

async function questionFor(checkpoint, options, answer = 'yes') {
  const { examples } = await read('t.jsonl', [{ prompt: 'q', answer }]);
  return questionMaker(checkpoint, examples, EXACT, { ...defaults, ...options })(examples[0]);
}

/** Has the engine write a text, for as long as it is let. */
async function written(model, text, options) {
  const { checkpoint, engine, tokenizer } = await engineOf(model);
  const question = await questionFor(checkpoint, { thinking: 'on', thinkingTokens: 40, ...options });
  const script = [...tokenizer.encode(text), tokenizer.endTokens[0]];
  const request = { ...question, stop: options?.stop ?? [], choose: (_, tokens) => script[tokens.length] };
  const [[reply]] = await generateReplies(engine, tokenizer, UNPERTURBED, [request]);
  const [item] = await new Judge(EXACT).judge([question], [reply]);
  return { reply, item };
}

test.each([
  [switched, undefined, 'a:<think></think>'],
  [switched, 'on', 'a:'],
  [opened, undefined, 'a:<think>\n\n</think>\n\n'],
  [opened, 'on', 'a:<think>\n'],
])('thinking is off unless it is switched on (%#)', async (id, thinking, ending) => {
  const checkpoint = await Checkpoint.open({ id });
  const question = await questionFor(checkpoint, { thinking });
  const { tokenizer } = checkpoint;
  expect(tokenizer.decode(tokenizer.prompt(question.messages, question))).toBe(`q${ending}`);
});

test.each([
  [switched, '<think>no\nno</think>\n\nyes\n'],
  [opened, 'no\nno</think>\n\nyes\n'],
])('thinking is neither scored nor stopped, and a reward still sees it (%#)', async (model, text) => {
  const { reply, item } = await written(model, `${text}more`, { stop: ['\n'] });
  expect(item).toMatchObject({ score: 1, cutOff: false, extracted: 'yes' });
  expect(reply.decoded).toBe(text);
});

test.each([
  [switched, '<think>'],
  [opened, ''],
])('thinking that outruns its allowance leaves no answer, and is said to (%#)', async (model, start) => {
  const { reply, item } = await written(model, `${start}${'yes '.repeat(50)}</think>yes`, { maxTokens: 500 });
  expect(reply.tokens).toHaveLength(40);
  expect(item).toMatchObject({ score: 0, levenshtein: 0, cutOff: true, noAnswer: 'thinking' });
  expect(describeCounts('the', countsOf([item]))).toMatch('Thinking was cut off in 1 of the replies');
});

test('the answer cannot use what thinking left over', async () => {
  const { reply } = await written(opened, '</think>\n\n1234567890', { maxTokens: 4 });
  expect(reply).toMatchObject({ afterThinking: '1234', cutOff: true });
});

test("an answer's own thinking is not compared, and is not taught where thinking is off", async () => {
  const question = await questionFor(await Checkpoint.open({ id: switched }), {}, '<think>Hm.</think>\nyes');
  expect([question.answer, rightReply(question)]).toEqual(['yes', 'yes']);
});

const task = file(
  't.jsonl',
  [...'abcd'].map((prompt) => ({ prompt, answer: 'yes' })),
);

test('a run follows log-probability only where the answer comes first', async () => {
  const off = await plan(task, { model: opened });
  const on = await plan(task, { model: opened, thinking: 'on', thinkingTokens: 50 });
  expect([off.fitness, on.fitness]).toEqual(['log-probability', 'score']);
  expect(on.settings.maxTokens).toBe(off.settings.maxTokens);
});

test.each([
  [{ model: tiny(), thinking: 'on' }, /neither reads enable_thinking nor opens <think>/],
  [{ model: switched, thinkingTokens: 9 }, /--thinking-tokens is for.*Add --thinking on/],
])('a flag for thinking that would have no effect is refused (%#)', async (options, message) => {
  await expect(plan(task, options)).rejects.toThrow(message);
});
