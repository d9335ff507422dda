import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { diffsOf, patchOf } from '../../../lib/searches/improve/patch.js';
import { Regions } from '../../../lib/programs/regions.js';
import { folderOf } from './tasks.js';

const [START, END] = ['    # EVOLVE-BLOCK-START\n', '    # EVOLVE-BLOCK-END\n'];
const [head, tail] = ['import math\n\ndef f(x):\n', '    return y\n\nprint(f(1))\n'];
const program = (body) => `${head}${START}${body}\n${END}${tail}`;
const regions = new Regions(program('    y = x'), 'p.py');

test.each([
  ['the whole program', program('    y = 2')],
  ['the region with its markers', `${START}    y = 2\n${END}`],
  ['the region alone', '    y = 2'],
  ['the region without its indent', 'y = 2'],
  ['the program without its markers', `${head}    y = 2\n${tail}`],
  ['the rest left out', `# ... as before\n${START}    y = 2\n${END}...`],
])('%s gives the same candidate', (_, code) => {
  expect(regions.fill(code)).toEqual({ ok: true, solution: program('    y = 2') });
});

test.each([
  ['a changed line outside', program('    y = 2').replace('f(1)', '99'), 'print(99)'],
  ['a marker too few', program('    y = 2').replace(END, ''), 'marker'],
  ['a region too many', `${program('    y = 2')}${START}print(99)\n${END}`, 'marker'],
])('%s is refused', (_, code, words) => {
  expect(regions.fill(code)).toEqual({ ok: false, kind: 'region', reason: expect.stringContaining(words) });
});

test("a model's control characters are escaped, and the program's own are kept", () => {
  const filled = new Regions('a = 1\n\f\n', 'p.py').fill('a = "\x1b[2J\x9b"\n\f\nb = 2');
  expect(filled.solution).toContain('a = "\\x1b[2J\\x9b"\n\f\nb = 2');
});

test('no reply changes a byte outside the regions', () => {
  const line = fc.constantFrom(START, END, head, tail, 'z = 1\n', '\n', '# note\n', '\r\n');
  const check = (lines) => {
    const filled = regions.fill(lines.join(''));
    if (!filled.ok) return;
    const [before, inside, after, ...more] = filled.solution.split(/^.*EVOLVE-BLOCK.*\n/m);
    expect([before, typeof inside, after, more]).toEqual([head, 'string', tail, []]);
  };
  fc.assert(fc.property(fc.array(line), check), { numRuns: 1000 });
});

test('several regions are filled in order, also from their excerpt', () => {
  const two = (a, b) => `${START}${a}\n${END}middle\n${START}${b}\n${END}`;
  const both = new Regions(two('a', 'b'), 'p.py');
  expect(both.excerpt(two('c', 'd'))).not.toContain('middle');
  expect(both.fill(both.excerpt(two('c', 'd'))).solution).toBe(two('c', 'd'));
  expect(both.fill('c').ok).toBe(false);
});

test('a marker without its partner is named by its line', () => {
  expect(() => new Regions(`a\n${START}b\n`, 'p.py')).toThrow('p.py, line 2');
  expect(() => new Regions(`a\n\n${END}`, 'p.py')).toThrow('p.py, line 3');
});

test.each([
  ['CRLF and a byte-order mark', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`, program],
  ['no last line break', (text) => text.trimEnd(), program],
  ['no markers and no last line break', (text) => `\uFEFF${text}`, (body) => `a\n${body}`],
])('a file with %s keeps its form, and its patch applies', async (_, saved, whole) => {
  const [before, after] = [saved(whole('    y = x')), saved(whole('    y = 2\n    y += 1'))];
  const own = new Regions(before, 'p.py');
  expect(own.fill(whole('    y = x  ')).solution).toBe(before);
  expect(own.fill(whole('    y = 2\n    y += 1')).solution).toBe(after);

  // The task lies below the top of a repository.
  const top = folderOf({
    'task/my src/é.py': before,
    patch: patchOf(diffsOf([{ path: 'my src/é.py', before, after }])),
  });
  execFileSync('git', ['init', '--quiet'], { cwd: top });
  execFileSync('git', ['-c', 'core.autocrlf=false', 'apply', '../patch'], { cwd: join(top, 'task'), stdio: 'pipe' });
  expect(readFileSync(join(top, 'task/my src/é.py'), 'utf8')).toBe(after);
});
