import { expect, test } from 'vitest';
import { applyEdits } from '../../../../lib/coevo/writing/edits.js';

const code = 'def f():\n    max = 10  \n    y = (1)\n    y = (1)\n    return y\n';
const edit = (from, to) => `<<<<<<< SEARCH\n${from}\n=======\n${to && `${to}\n`}>>>>>>> REPLACE\n`;

test.each([
  ['spaces at the end of a line', edit('    max = 10', '    max = $&'), code.replace('10  ', () => '$&')],
  ['a lost indent', edit('return y', 'return 2'), code.replace('return y', 'return 2')],
  ['a deletion', edit('    max = 10', ''), code.replace('    max = 10  \n', '')],
  [
    'fences and CRLF',
    `\`\`\`\n${edit('def f():', 'def g():')}\`\`\``.replaceAll('\n', '\r\n'),
    code.replace('f(', 'g('),
  ],
  ['one that builds on another', edit('def f():', 'def g():') + edit('def g():', 'def h():'), code.replace('f(', 'h(')],
])('an edit applies with %s', (_, reply, solution) => {
  expect(applyEdits(code, reply)).toEqual({ ok: true, solution });
});

test.each([
  [edit('x = 1', 'x = 2'), 'is not in the code'],
  [edit('    y = (1)', '    y = 2'), 'occurs 2 times'],
  [edit('def f():', 'def g():') + edit('absent', 'z'), 'absent'],
  [`${edit('def f():', 'def g():')}<<<<<<< SEARCH\nreturn y\n=======\n`, 'incomplete'],
])('edits that cannot all be placed are refused: %#', (reply, words) => {
  expect(applyEdits(code, reply)).toEqual({ ok: false, reason: expect.stringContaining(words) });
});
