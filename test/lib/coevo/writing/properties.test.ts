// Properties of everything that reads a model's reply.
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withoutThinking } from '../../../../lib/chat/thinking.js';
import { Codebase } from '../../../../lib/programs/codebase/codebase.js';
import { readingsOf } from '../../../../lib/programs/replies/readings.js';
import { applyEdits } from '../../../../lib/programs/replies/edits.js';
import { occurrences } from '../../../../lib/programs/replies/occurrences.js';
import { readIdea, readSolution, readThoughts } from '../../../../lib/coevo/writing/replies.js';
import { Regions } from '../../../../lib/programs/regions.js';
import { PIECES, SEEDED, text } from '../../chat/replies.js';
import { edit, marked } from '../../programs/tasks.js';

const program = `head\n${marked('x = 1')}tail\n`;

const read = (path, start, text) => readingsOf({ text, cutOff: false }, [], new Codebase({ program: path }, start));

function readInEveryWay(reply) {
  const { codes } = readSolution(withoutThinking(reply), false, 'js');
  const regions = new Regions(program, 'p.js');
  return { codes, thoughts: readThoughts(reply, 3), idea: readIdea(reply), filled: regions.fill(reply) };
}

test('any reply can be read, and the text outside a region never changes', () => {
  const property = fc.property(fc.oneof(text, fc.json(), fc.string({ unit: 'binary' })), (reply) => {
    const { thoughts, filled } = readInEveryWay(reply);
    const edited = read('p.js', program, reply).solutions.map(({ solution }) => solution);
    expect(thoughts.length).toBeLessThanOrEqual(3);
    for (const text of [...edited, filled.solution ?? program])
      expect(text).toMatch(/^head\n.*START\n[^]*END\ntail\n$/);
  });
  fc.assert(property, { ...SEEDED, examples: [['[{"a": {"toString": 1}}]']] });
});

test.each([...PIECES, '<<<<<<< SEARCH\n=======\n'])('a long run of %j keeps no reader busy', (piece) => {
  const reply = `a ${piece.repeat(300_000 / piece.length)}b\n`;
  // A search that is quadratic would take minutes, and only this can interrupt one.
  const { codes } = runInNewContext('read()', { read: () => readInEveryWay(reply) }, { timeout: 30_000 });
  expect(codes.length).toBeLessThanOrEqual(8);
});

test.each(['@@\n', '@@\n-a\n', '<<<<<<< SEARCH\n', '```\nx\n', '    # ...\n', '    y = 1\n', '~', '(', '/*', '"'])(
  'a long run of %j keeps no reader of programs busy',
  (piece) => {
    const run = piece.repeat(200_000 / piece.length);
    const all = () => [
      read('p.py', 'def a():\n    x = 1\n', `\`\`\`\ndef a():\n${run}`),
      read('p.c', run, edit(run.slice(0, run.length / 2), 'y')),
    ];
    for (const { solutions } of runInNewContext('all()', { all }, { timeout: 30_000 }))
      expect(solutions.length).toBeLessThanOrEqual(3);
  },
);

test('an edit changes the line that it names, and no other', () => {
  const lines = fc.uniqueArray(fc.stringMatching(/^[a-c(.*$\\]{1,4}$/), { minLength: 1 });
  const property = fc.property(lines, fc.nat(), (code, pick) => {
    const at = pick % code.length;
    const { solution } = applyEdits(code.join('\n'), [{ tiers: [[{ search: [code[at]], replacement: ['$&'] }]] }]);
    expect(solution).toEqual([`${code.with(at, '$&').join('\n')}\n`]);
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
