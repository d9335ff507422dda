import { expect, test } from 'vitest';
import { codeBlocks, fenced } from '../../../../lib/chat/fences.js';
import { readIdea, readSolution, readThoughts } from '../../../../lib/coevo/writing/replies.js';

const CODE = 'def f(x):\n    return x**2 + x**3';
const BLOCK = `\`\`\`python\n${CODE}\n\`\`\``;

test.each([
  `Description: A cubic.\nFormula: $$x^2$$\nCode:\n${BLOCK}`,
  `Sure!\r\n\r\n**Description:** A **cubic**.\r\n\r\n**Formula**: $x^2$\r\n\r\n**Code:**\r\n${BLOCK.replaceAll('\n', '\r\n')}\r\nEnjoy!`,
  `### Description\nA cubic.\n\n### Formula (LaTeX)\n\\[\nx^2\n\\]\n\n### Code\n${BLOCK}`,
  `1. Description: A cubic.\n2. Formula:\n\`\`\`latex\nx^2\n\`\`\`\n3. Code:\n${BLOCK.replace(/^/gm, '   ')}`,
  `Description: A cubic.\nFormula: x^2\nCode: ${BLOCK}`,
  `Description: A cubic.\nFormula: x^2\nCode:\n${CODE}`,
  `The parent was\n\`\`\`python\n${CODE} + a longer tail\n\`\`\`\nDescription: A cubic.\nFormula: x^2\nCode:\n${BLOCK}`,
  JSON.stringify({ Description: 'A cubic.', formula: 'x^2', code: CODE }),
  `\`\`\`json\n${JSON.stringify({ description: 'A cubic.', formula: 'x^2', code: BLOCK }, null, 1)}\n\`\`\``,
])('all three representations are read from %j', (reply) => {
  const { codes, prose, latex } = readSolution(reply, false, 'python');
  expect({ code: codes[0], prose, latex }).toEqual({ code: CODE, prose: 'A cubic.', latex: 'x^2' });
});

test.each([
  CODE,
  BLOCK,
  `\`\`\`\n${CODE}\`\`\``,
  `Here:\n\`\`\`Python\n${CODE}\n`,
  `${BLOCK}\nUse it so:\n\`\`\`python\nf(1)\n\`\`\``,
])('code without labels is found in %j', (reply) => {
  expect(readSolution(reply, false, 'python').codes[0]).toBe(CODE);
});

test('code that the token cap cut short is never scored, though it might parse', () => {
  expect(readSolution('Code:\n```python\nreturn x', true, 'python').codes).toEqual([]);
  expect(readSolution('return x', true, 'python').codes).toEqual([]);
  expect(readSolution(`Code:\n${BLOCK}\nThis works bec`, true, 'python').codes).toEqual([CODE]);
});

test('code that holds a fence stays one block', () => {
  const code = 'text = """\n```\nDescription: no label\n```\n"""';
  expect(codeBlocks(fenced(code, 'python')).map((block) => block.code)).toEqual([code]);
  expect(readSolution(`Description: Real.\n${fenced(code, 'python')}`, false, 'python').prose).toBe('Real.');
});

test.each([
  'Here are some:\n1. Add x**2: it bends.\n2) Drop y\n3. A third',
  '**1.** Add x**2:\n   it bends.\n\n**2. Drop y**',
  '### Idea 1: Add x**2: it bends.\n### Idea 2: **Drop y**',
  '- Add x**2: it bends.\n- Drop y',
  'Add x**2: it bends.\n\nDrop y',
  '```json\n{"ideas": [{"name": "Add x**2", "why": "it bends."}, "Drop y"]}\n```',
])('ideas are read from %j', (reply) => {
  expect(readThoughts(reply, 2)).toEqual(['Add x**2: it bends.', 'Drop y']);
});

test.each([
  'Name: Drag\nDefinition: Add v**2.\nDescription: It slows.',
  'Of course.\n- **Name**: Drag\n- **Definition:** Add\nv**2.\n\n## Description\nIt slows.',
  '```\nname: Drag\ndefinition: Add v**2.\ndescription: It slows.\n```',
  '{"name": "Drag", "definition": "Add v**2.", "description": "It slows."}',
])('a summary is read from %j', (reply) => {
  expect(readIdea(reply)).toEqual({ name: 'Drag', definition: 'Add v**2.', description: 'It slows.' });
});

test('a refusal adds nothing to the library', () => {
  expect(readIdea('I cannot help with that.')).toBeUndefined();
});
