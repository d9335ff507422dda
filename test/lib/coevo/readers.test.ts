// Properties of everything that reads a model's reply.
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readCompletion } from '../../../lib/chat/completion.js';
import { codeBlocks } from '../../../lib/chat/fences.js';
import { withoutThinking } from '../../../lib/chat/thinking.js';
import { applyEdits } from '../../../lib/coevo/writing/edits.js';
import { occurrences } from '../../../lib/coevo/writing/occurrences.js';
import { readIdea, readSolution, readThoughts } from '../../../lib/coevo/writing/replies.js';
import { fenced } from '../../../lib/coevo/writing/writer.js';
import { parseEquation } from '../../../lib/equations/syntax/parser.js';
import { Regions } from '../../../lib/programs/regions.js';
import { edit, marked } from '../programs/tasks.js';

const SEEDED = { seed: 12, numRuns: 300 };
const PIECES = [
  ...['~', '`', '```', '```latex\n', '~~~\n', '\n', ' ', '\t', '*', '**a', '_', '$', '$$', '\\[', '\\]', '"', "'"],
  ...['<', '=', '[', '{', '1', '1. ', '- ', '#', 'a', 'x = 1\n', 'Code:', 'Name:', '<think>', '</think>'],
  ...['<<<<<<< SEARCH\n', '=======\n', '>>>>>>> REPLACE\n', '// EVOLVE-BLOCK-START\n', '// EVOLVE-BLOCK-END\n'],
];
const text = fc.array(fc.constantFrom(...PIECES), { maxLength: 30 }).map((pieces) => pieces.join(''));
const program = `head\n${marked('x = 1')}tail\n`;

function readInEveryWay(reply) {
  const { codes } = readSolution(withoutThinking(reply), false, 'js');
  const regions = new Regions(program, 'p.js');
  const edited = [applyEdits(program, reply), applyEdits(reply, edit(reply.slice(0, reply.length / 2), 'y'))];
  return { codes, thoughts: readThoughts(reply, 3), idea: readIdea(reply), filled: regions.fill(reply), edited };
}

test('any reply can be read, and the text outside a region never changes', () => {
  const property = fc.property(fc.oneof(text, fc.json(), fc.string({ unit: 'binary' })), (reply) => {
    const { thoughts, filled } = readInEveryWay(reply);
    expect(thoughts.length).toBeLessThanOrEqual(3);
    if (filled.ok) expect(filled.solution).toMatch(/^head\n.*START\n[^]*END\ntail\n$/);
  });
  fc.assert(property, { ...SEEDED, examples: [['[{"a": {"toString": 1}}]']] });
});

test.each([...PIECES, '<<<<<<< SEARCH\n=======\n'])('a long run of %j keeps no reader busy', (piece) => {
  const reply = `a ${piece.repeat(300_000 / piece.length)}b\n`;
  // A search that is quadratic would take minutes, and only this can interrupt one.
  const { codes } = runInNewContext('read()', { read: () => readInEveryWay(reply) }, { timeout: 30_000 });
  expect(codes.length).toBeLessThanOrEqual(8);
});

test('an equation of thousands of errors is refused at the first', () => {
  const variables = { inputs: [{ name: 'x', identifier: 'x' }], target: { name: 'y', identifier: 'y' } };
  const { reason } = parseEquation(`x = x*x\n${'(1. \t'.repeat(3800)}`, variables);
  expect(reason).toContain('syntax error');
});

test('fenced code comes back as it was, with or without thinking in front', () => {
  const thinking = fc.constantFrom('', '<think>Hm.</think>\n', 'Hm.\n</think>\n\n');
  const property = fc.property(thinking, text, (thought, code) => {
    const answer = withoutThinking(`${thought}Code:\n${fenced(code, 'js')}`);
    expect(answer).toMatch(/^Code:/);
    expect(codeBlocks(answer).map((block) => block.code)).toEqual([code.trimEnd()]);
  });
  fc.assert(property, SEEDED);
});

test.each([
  'tag = "</think>"',
  "re.sub(r'.*</think>', '', text)",
  'It drops `</think>`.',
  'It drops <think> and </think>.',
  edit('x = 1', 'x = 2 # </think>'),
])('a closing tag that the answer only mentions is kept: %j', (answer) => {
  expect(withoutThinking(answer)).toBe(answer);
  expect(withoutThinking(`<think>Hm.</think>${answer}`)).toBe(answer);
});

test('an edit changes the line that it names, and no other', () => {
  const lines = fc.uniqueArray(fc.stringMatching(/^[a-c(.*$\\]{1,4}$/), { minLength: 1 });
  const property = fc.property(lines, fc.nat(), (code, pick) => {
    const at = pick % code.length;
    const { solution } = applyEdits(code.join('\n'), edit(code[at], '$&'));
    expect(solution).toBe(`${code.with(at, '$&').join('\n')}\n`);
  });
  fc.assert(property, SEEDED);
});

test('the linear search finds what a plain one does', () => {
  const word = (minLength, maxLength) => fc.string({ unit: fc.constantFrom('a', 'b'), minLength, maxLength });
  const property = fc.property(word(1, 4), word(0, 40), (part, whole) => {
    expect(occurrences(part, whole)).toEqual([...[...whole].keys()].filter((at) => whole.startsWith(part, at)));
  });
  fc.assert(property, SEEDED);
});

test('any body is a reply with counts, or is none', () => {
  const choice = fc.record({
    finish_reason: fc.oneof(fc.constantFrom('stop', 'length', 'error'), fc.jsonValue()),
    message: fc.record({ content: fc.oneof(text, fc.jsonValue()) }),
  });
  const body = fc.record({ choices: fc.tuple(choice), usage: fc.option(fc.jsonValue()) });
  const property = fc.property(fc.oneof(body, fc.jsonValue()), (given) => {
    const reply = readCompletion(given, { messages: [] });
    if (given?.choices?.[0]?.finish_reason === 'error') expect(reply).toBeUndefined();
    if (reply) expect(reply.promptTokens + reply.replyTokens).toBeGreaterThanOrEqual(0);
  });
  fc.assert(property, SEEDED);
});
