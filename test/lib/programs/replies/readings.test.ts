import { describe, expect, test } from 'vitest';
import { Codebase } from '../../../../lib/programs/codebase/codebase.js';
import { essenceOf } from '../../../../lib/programs/regions.js';
import { codeFormOf } from '../../../../lib/programs/replies/form.js';
import { readingsOf } from '../../../../lib/programs/replies/readings.js';

const edit = (from, to) => `<<<<<<< SEARCH\n${from}\n=======\n${to}\n>>>>>>> REPLACE\n`;
const block = (code, language = 'python') => `\`\`\`${language}\n${code.trimEnd()}\n\`\`\`\n`;
const between = (code, sign = '#') => `${sign} EVOLVE-BLOCK-START\n${code.trimEnd()}\n${sign} EVOLVE-BLOCK-END\n`;
const indented = (text, indent) => text.replace(/^(?=.)/gm, indent);
const essence = (one) =>
  typeof one === 'string'
    ? essenceOf(one)
    : Object.entries(one)
        .sort()
        .map(([path, code]) => [path, essenceOf(code)]);

function reader(program, start, sources) {
  const codebase = new Codebase({ program, sources }, start);
  const read = (text, { cutOff = false, shown = [] } = {}) => readingsOf({ text, cutOff }, shown, codebase);
  return {
    read,
    codebase,
    /** Each case is a name, a reply, and every program that it may stand for. */
    gives: (cases) =>
      test.each(cases)('%s', (_, reply, ...wanted) => {
        for (const text of [
          reply,
          reply.replaceAll('\n', '\r\n'),
          reply.replace(/^([+-]?) {4}/gm, '$1\u00a0 \u00a0 '),
        ]) {
          const { solutions, fault } = read(text);
          expect(fault).toBeUndefined();
          expect(solutions.map(({ solution }) => essence(solution))).toEqual(wanted.map(essence));
        }
      }),
    refuses: (cases) =>
      test.each(cases)('%s is a fault', (_, reply, ...words) => {
        for (const part of words) expect(read(reply).fault?.reason).toContain(part);
      }),
  };
}

const SIZE = 'def size(item):\n    return item.width * item.height\n';
const PACK = `def pack(items):
    bins = []
    for item in items:
        if bins and bins[-1] + size(item) <= LIMIT:
            bins[-1] += size(item)
        else:
            bins.append(size(item))
    return math.ceil(len(bins))
`;
const SORTED = PACK.replace('in items', 'in sorted(items, key=size)');
const REVERSED = PACK.replace('in items', 'in reversed(items)');
const [OLD, NEW] = ['    for item in items:', '    for item in sorted(items, key=size):'];
const [ADDED, UNCLOSED] = [SIZE.replace('*', '+'), SORTED.replace('key=size)', 'key=size')];
const WEIGHT = 'def weight(item):\n    return -size(item)\n';
const WEIGHTED = SORTED.replace('key=size', 'key=weight');
const GUARD = '    bins = []\n    if not items:\n        return 0';

describe.each([
  [
    'a marked file',
    (code) => `"""Packs."""\nimport math\n\n${between(code)}\n\ndef run(items):\n    return pack(items)\n`,
  ],
  ['a file without markers', (code) => `"""Packs."""\nimport math\n\n${code}`],
])('%s', (_, file) => {
  const program = (pack, size = SIZE) => file(`LIMIT = 10\n\n\n${size}\n\n${pack}`);
  const { gives, refuses, read } = reader('pack.py', program(PACK));
  const [good, guarded] = [program(SORTED), program(PACK.replace('    bins = []', GUARD))];
  const hunk = `     bins = []\n-${OLD}\n+${NEW}\n         if bins and bins[-1] + size(item) <= LIMIT:\n`;
  const asWritten = (lines) => [
    block(SORTED.replace('    bins = []', lines)),
    program(SORTED.replace('    bins = []', lines)),
  ];

  gives([
    ['the whole file', `Idea: Sort: first.\nCode:\n${block(good)}`, good],
    ['the whole file without markers', block(good.replace(/^# EVOLVE.*\n/gm, '')), good],
    ['one function alone', `Only pack changes:\n${block(SORTED)}`, good],
    ['one function in a list item', `1. Change it:\n${indented(block(SORTED), '   ')}2. Done.`, good],
    ['one function with no fence', `Here's the new version:\n\n${SORTED}\nThat's all, and it packs better.`, good],
    ['a fence that is never closed', `Code:\n\`\`\`python\n${SORTED}`, good],
    [
      'a fence left open before an example',
      `\`\`\`python\n${SORTED}\n${block('from pack import pack\nprint(pack([]))')}`,
      good,
    ],
    [
      'the rest unchanged',
      block(`# ... (imports and size unchanged) ...\n\n${SORTED}\n# rest of the file stays the same`),
      good,
    ],
    ['a stub', block(`def size(item): ...  # unchanged\n\n${SORTED}`), good],
    ['a body left out', block(`def size(item):\n    # same as before\n    ...\n\n${SORTED}`), good],
    [
      'lines left out of a function',
      block(
        SORTED.replace('bins[-1] += size(item)', '# ... existing code ...').replace('bins.append(size(item))', '...'),
      ),
      good,
    ],
    [
      'a comment that only sounds like an elision',
      ...asWritten('    # so that the order of equal items stays the same\n    bins = []'),
    ],
    [
      'an example and its output',
      `${block(SORTED)}Try it:\n${block('result = pack(boxes)\nprint(result)')}It prints:\n${block('3', '')}${block('python pack.py', 'sh')}`,
      good,
    ],
    ['an example first', `${block('from pack import pack\n\ndef main():\n    print(pack([]))')}${block(SORTED)}`, good],
    ['an example in the same block', block(`${SORTED}\nif __name__ == "__main__":\n    print(pack([]))`), good],
    [
      'one of its lines quoted after it',
      `${block(SORTED)}It starts with\n${block('bins = []')}and sorts by\n${block('item = 1')}`,
      good,
    ],
    [
      'a correction that keeps all of its draft',
      block(SORTED) + block(SORTED.replace('[]', '[0]')),
      program(SORTED.replace('[]', '[0]')),
      good,
    ],
    ['a diff fenced as Python', block(hunk), good],
    ['a test beside it', `${block(SORTED)}${block('def test_pack():\n    assert pack([]) == 0')}`, good],
    ['the old code quoted first', `Before:\n${block(PACK)}After:\n${block(SORTED)}`, good],
    ['"replace this with that"', `Replace\n${block(OLD.trim())}with\n${block(NEW.trim())}`, good],
    ['a draft and a correction', `${block(REVERSED)}Wait, better:\n${block(SORTED)}`, good, program(REVERSED)],
    ['a broken draft and a correction', `${block(UNCLOSED)}Oops:\n${block(SORTED)}`, good],
    ['a broken draft and an edit to it', `${block(UNCLOSED)}${edit(NEW.replace(')', ''), NEW)}`, good],
    ['two functions in two blocks', `${block(ADDED)}and\n${block(SORTED)}`, program(SORTED, ADDED)],
    ['a helper in the same block', block(`${WEIGHT}\n\n${WEIGHTED}`), program(`${WEIGHT}\n${WEIGHTED}`)],
    ['a helper in its own block', `${block(WEIGHT)}then\n${block(WEIGHTED)}`, program(`${WEIGHTED}\n${WEIGHT}`)],
    ['a constant alone', block('LIMIT = 12'), program(PACK).replace('= 10', '= 12')],
    ['a fence inside a docstring', ...asWritten('    """\n    ```\n    pack([])\n    ```\n    """\n    bins = []')],
    ['Python that the grammar lacks', ...asWritten('    bins = [2.*1.]')],

    ['a doctest', ...asWritten('    """\n    >>> pack([\n    ...     box,\n    ... ])\n    """\n    bins = []')],
    ['a comment that goes on from another', ...asWritten('    # ... and then start empty\n    bins = []')],
    ['a comment on the rest', ...asWritten('    # The rest of this function fills them.\n    bins = []')],
    ['the first line of an edit after it', `${block(good)}\n<<<<<<< SEARCH`, good],

    ['an edit', edit(OLD, NEW), good],
    ['an edit in a fence, under its file', `pack.py\n${block(edit(OLD, NEW))}`, good],
    ['an edit fenced as a diff', block(edit(OLD, NEW), 'diff'), good],
    ['an edit with fences inside', edit(block(OLD).trim(), block(NEW).trim()), good],
    ['an edit that ends with its fence', block(edit(OLD, NEW).replace('>>>>>>> REPLACE', '')), good],
    ['an edit with its divider twice', edit(OLD, `${NEW}\n=======`), good],
    ['an edit in dashes', `------- SEARCH\n${OLD}\n=======\n${NEW}\n+++++++ REPLACE`, good],
    ['an edit of a part of a line', edit('in items:', 'in sorted(items, key=size):'), good],
    ['an edit with other spacing', edit('    for item in  items :', NEW), good],
    ['an edit and the whole result', `${edit(OLD, NEW)}In full:\n${block(good)}`, good],
    ['an edit and an example', `${edit(OLD, NEW)}${block('print(pack([]))')}`, good],
    ['the same edit twice', `${edit(OLD, NEW)}Again:\n${edit(OLD, NEW)}`, good],
    [
      'an edit and its correction',
      `${edit(OLD, '    for item in reversed(items):')}No:\n${edit(OLD, NEW)}`,
      good,
      program(REVERSED),
    ],
    ['an edit that builds on another', edit(OLD, '    for item in x:') + edit('    for item in x:', NEW), good],
    [
      'edits whose context overlaps',
      edit(OLD, NEW) + edit(`    bins = []\n${OLD}`, `    bins = [0]\n${OLD}`),
      program(SORTED.replace('[]', '[0]')),
    ],
    ['an edit with no indent', edit('bins = []', 'bins = []\nif not items:\n    return 0'), guarded],
    ['an edit with no indent on its first line', edit('bins = []', GUARD.trim()), guarded],
    ['an edit with an indent on one side', edit('    bins = []', 'bins = []\nif not items:\n    return 0'), guarded],
    ['an edit in tabs', edit('\tbins = []', GUARD.replaceAll('    ', '\t')), guarded],
    ['an edit in a list item', indented(edit('    bins = []', GUARD), '   '), guarded],
    [
      'an edit in steps of two',
      edit('def pack(items):\n  bins = []', `def pack(items):\n${GUARD.replaceAll('    ', '  ')}`),
      guarded,
    ],
    [
      'an edit with a stretch left out',
      edit(`${OLD}\n        ...\n    return math.ceil(len(bins))`, `${NEW}\n        ...\n    return len(bins)`),
      program(SORTED.replace('math.ceil(len(bins))', 'len(bins)')),
    ],

    [
      'a diff with wrong numbers',
      block(`--- a/pack.py\n+++ b/pack.py\n@@ -90,7 +90,1 @@ def pack(items):\n${hunk}`, 'diff'),
      good,
    ],
    [
      'a diff from git, with no fence',
      `diff --git a/pack.py b/pack.py\nindex 12..34 100644\n--- a/pack.py\n+++ b/pack.py\n@@ -1 +1 @@\n${hunk}\nThis sorts.\n\n- It is faster.\n`,
      good,
    ],
    ['a diff with bare marks', block(`@@\n${hunk}`, ''), good],
    ['a diff with dots for numbers', block(`--- original\n+++ modified\n@@ ... @@\n${hunk}`, 'diff'), good],
    ['a diff with no header', block(hunk, 'diff'), good],
    [
      'a diff that lost its spaces',
      block(`@@\n    bins = []\n+    if not items:\n+        return 0\n${OLD}`, 'diff'),
      guarded,
    ],
    ['a diff with a space after each sign', block(`      bins = []\n- ${OLD}\n+ ${NEW}`, 'diff'), good],
    ['a diff that misremembers its context', block(hunk.replace('bins = []', 'boxes = list()'), 'diff'), good],
    ['a patch', `*** Begin Patch\n*** Update File: pack.py\n@@ def pack(items):\n${hunk}*** End Patch\nDone.`, good],
  ]);

  refuses([
    ['prose', "I can't improve on it.", 'no code'],
    [
      'a search text that is not there',
      edit('    for thing in items:\n        if bins and bins[-1] + size(item) <= LIMIT:', NEW),
      'is not in the code',
      `nearest lines of the code are:\n\`\`\`\n    bins = []\n${OLD}`,
    ],
    ['one edit of two that is not there', edit(OLD, NEW) + edit('absent', 'z'), 'absent'],
    ['a search text that is there often', edit('size(item)', 'area(item)'), 'occurs 4 times'],
    ['a search text inside a longer name', edit('IT = 10', 'IT = 2'), 'is not in the code'],
    ['half an edit', `${edit(OLD, NEW)}<<<<<<< SEARCH\n    bins = []\n=======\n`, 'incomplete'],
    ['a syntax error', block(SORTED.replace('else:', 'else')), 'syntax error', '        else'],
    ['an open bracket', block(UNCLOSED), '"(" that is not closed', 'key=size:'],
    ['a broken function beside a sound one', block(ADDED) + block(SORTED.replace('else:', 'else')), 'syntax error'],
    [
      'an elision in plain words',
      block('def pack(items):\n    # (the loop stays as it was)\n    return bins'),
      'leaves code out',
    ],
    [
      'dots before words',
      block('def pack(items):\n    x = 1\n    ... rest of the code\n    return x'),
      'leaves code out',
    ],
    ['a renamed function', block(SORTED.replace('def pack', 'def better')), 'no longer defines pack'],
    [
      'an elision with no sure end',
      block('def pack(items):\n    bins = []\n    # ... same as before\n    return len(bins) - 1'),
      'leaves code out',
    ],
    [
      'an elision in an edit',
      edit(PACK.trimEnd(), 'def pack(items):\n    items.sort()\n    # ... rest unchanged'),
      'leaves code out',
    ],
    [
      'a change to the evaluator',
      `File: evaluate.py\n${block('print(1)')}File: pack.py\n${block(SORTED)}`,
      'evaluate.py is not among',
    ],
  ]);

  test('what fails the syntax check is kept for the evaluator, and an elision never is', () => {
    expect(read(block(SORTED.replace('else:', 'else'))).solutions).toHaveLength(1);
    expect(read(block('def pack(items):\n    x = 1\n    # ... rest unchanged\n    return x')).solutions).toEqual([]);
  });

  test('a reply that was cut off counts only if its code is whole', () => {
    const cut = (text) => read(text, { cutOff: true }).solutions.length;
    expect([`${block(SORTED)}It wor`, `\`\`\`python\n${SORTED}`, `${edit(OLD, NEW)}And`, SORTED].map(cut)).toEqual([
      1, 0, 0, 0,
    ]);
  });

  test('an edit goes to the first program shown that it fits', () => {
    const shown = [program(REVERSED), program(PACK, ADDED)];
    expect(read(edit(OLD, NEW), { shown }).solutions[0].solution).toBe(program(SORTED, ADDED));
  });

  test('a function alone changes no other line, not even a blank one', () => {
    expect(read(block(ADDED)).solutions[0].solution).toBe(program(PACK, ADDED));
  });

  test('no edit is left in the words of a reply', () => {
    expect(read(`Description: Sorts.\n${edit(OLD, NEW)}`).words).toBe('Description: Sorts.\n```\n```\n');
  });
});

describe('what stands outside the markers', () => {
  const file = (code) => `import math\n${between(code)}print(f(1))\n`;
  const { gives, refuses } = reader('p.py', file('def f(x):\n    return x'));
  const [F, G] = ['def f(x):\n    return g(os.sep)', 'def g(x):\n    return x'];
  gives([
    [
      'an import and a helper above move in',
      block(`import math\nimport os\n\n${G}\n\n${between(F)}`),
      file(`import os\n${G}\n${F}`),
    ],
    ['a helper below moves in', block(`${file(F)}\n${G}`), file(`${F}\n${G}`)],
    [
      'an import by an edit moves in',
      edit('import math', 'import math\nimport os'),
      file('import os\ndef f(x):\n    return x'),
    ],
    ['an example below is dropped', block(`${file(F)}\ndata = load()\nassert f(data)`), file(F)],
    ['a lone marker is passed over', block(`# EVOLVE-BLOCK-START\n${F}`), file(F)],
  ]);
  refuses([['a changed line', block(file(F).replace('f(1)', '99')), 'outside them: print(99)']]);
});

describe('regions inside functions', () => {
  const inner = (code) => indented(between(code), '    ');
  const file = (a, b = 'z = y') =>
    `import math\n\ndef f(x):\n${inner(a)}    return y\n\ndef g(y):\n${inner(b)}    return z\n`;
  const { gives, refuses } = reader('p.py', file('w = 1\ny = x'));
  gives([
    ['one region of two', block(between('w = 1\ny = 2')), file('w = 1\ny = 2')],
    ['its lines alone', block('w = 1\ny = 2'), file('w = 1\ny = 2')],
    ['its function without markers', block('def f(x):\n    y = 2\n    return y'), file('y = 2')],
    ['an import above', block(`import os\n${file('y = os.sep')}`), file('import os\ny = os.sep', 'import os\nz = y')],
  ]);
  refuses([['lines that fit either', block('q = 3'), 'marker']]);
});

describe('a class', () => {
  const file = (step, more = '') =>
    `class Walk:\n    def __init__(self):\n        self.at = 0\n\n    def step(self):\n        self.at += ${step}\n${more}`;
  reader('walk.py', file(1)).gives([
    ['a method alone', block('def step(self):\n    self.at += 2'), file(2)],
    ['the class with one method', block('class Walk:\n    def step(self):\n        self.at += 2'), file(2)],
    [
      'the class with an elision',
      block('class Walk:\n    # ... other methods unchanged ...\n    def step(self):\n        self.at += 2'),
      file(2),
    ],
    [
      'a method and a new one',
      block('    def step(self):\n        self.at += self.far()\n\n    def far(self):\n        return 2'),
      file('self.far()', '    def far(self):\n        return 2'),
    ],
  ]);
});

test('a whole file that drops a function which the evaluator may call has both readings', () => {
  const { read } = reader('p.py', 'def half(x):\n    return x / 2\n\ndef f(x):\n    return half(x)\n');
  const kept = read(block('def f(x):\n    return x')).solutions.map(({ code }) => code.includes('def half'));
  expect(kept).toEqual([false, true]);
});

describe('code that may be the whole file is read first as it was written', () => {
  const [ONE, TWO, USE] = [
    'def one():\n    return 1\n',
    'def two():\n    return 2\n',
    'def use():\n    return two()\n',
  ];
  const [changed, imported] = [ONE.replace('1', '3'), `from more import *\n${USE}`];
  reader('p.py', ONE + TWO + USE).gives([
    ['though it seems to need what it dropped', block(imported), imported, `from more import *\n${ONE}${TWO}${USE}`],
    ['if it repeats a function', block(changed + TWO), changed + TWO, changed + TWO + USE],
    [
      'but a later block builds on the likelier reading',
      block(`import os\n${changed}`) + block(TWO.replace('2', '4')),
      `import os\n${changed}${TWO.replace('2', '4')}${USE}`,
    ],
  ]);
  const [old, rewritten] = ['#include <math.h>\nint f() { return 1; }', 'int f() { return 2; }'];
  reader('p.c', between(old, '//')).gives([
    [
      'with no import put back',
      block(between(rewritten, '//'), 'c'),
      between(rewritten, '//'),
      between(old.replace('1', '2'), '//'),
    ],
  ]);
  const main = (value) => `int main() { return ${value}; }\n`;
  reader('p.c', `static int one() { return 1; }\n${main('one()')}`).gives([
    ['and alone if it drops only what no evaluator can call', block(main(1), 'c'), main(1)],
  ]);
});

describe.each([
  [
    'c',
    'sum.c',
    '#include <stdio.h>\n\nstatic int\ntwice(int x)\n{\n\treturn 2 * x; /* } */\n}\n',
    "int sum(int n) {\n\tif (n == '{') {\n\t\treturn twice(1);\n\t}\n\treturn 0;\n}\n",
  ],
  [
    'rust',
    'lib.rs',
    "use std::fmt;\n\n/// ```\n/// twice(1);\n/// ```\nfn twice<'a>(x: &'a i32) -> i32 {\n    2 * x\n}\n",
    '#[inline]\npub fn sum(n: i32) -> i32 {\n    twice(1)\n}\n',
  ],
  [
    'go',
    'sum.go',
    'package sum\n\nimport (\n\t"fmt"\n)\n\nfunc twice(x int) int {\n\treturn 2 * x\n}\n',
    'func (s *Set) Sum(n int) int {\n\treturn twice(1)\n}\n',
  ],
  [
    'js',
    'sum.mjs',
    "import fs from 'fs';\n\nconst twice = (x) => `${x}`.replace(/[(]/, '');\n",
    'export function sum(n) {\n  return twice(1);\n}\n',
  ],
  ['ruby', 'sum.rb', "require 'set'\n\ndef twice(x)\n  2 * x\nend\n", 'def sum(n)\n  twice(1)\nend\n'],
])('%s', (language, path, head, last) => {
  const { gives, read } = reader(path, `${head}\n${last}`);
  const changed = last.replace('twice(1)', 'twice(n)');
  const line = last.split('\n').find((one) => one.includes('twice(1)'));
  gives([
    ['the whole file', block(head + changed, language), head + changed],
    ['one function', `${block(changed, language)}${block('make run', 'sh')}`, head + changed],
    [
      'the rest unchanged',
      block(`${language === 'ruby' ? '#' : '//'} ... existing code ...\n\n${changed}`, language),
      head + changed,
    ],
    ['an edit with no indent', edit(line.trim(), line.trim().replace('1', 'n')), head + changed],
  ]);
  if (language === 'ruby') return;
  test('a lost brace is named', () => {
    expect(read(block(head + changed.replace(/\}\n$/, ''), language)).fault.reason).toContain('"{" that is not closed');
  });
});

describe('java', () => {
  const file = (body) =>
    `import java.util.*;\n\npublic class Sum {\n    private int total = 0;\n\n    @Override\n    public int get() {\n        return total;\n    }\n\n    public void add(int n) {\n        ${body}\n    }\n}\n`;
  reader('Sum.java', file('total++;')).gives([
    ['a method alone', block('public void add(int n) {\n    total += n;\n}', 'java'), file('total += n;')],
    [
      'stubs',
      block(file('total += n;').replace('{\n        return total;\n    }', '{ /* unchanged */ }'), 'java'),
      file('total += n;'),
    ],
  ]);
  const marked = (code) => `class A {\n${indented(between(code, '//'), '    ')}}\n`;
  reader('A.java', marked('int f() { return 1; }')).refuses([
    [
      'an import that no region can hold',
      block(`import java.util.*;\n${marked('int f() { return 2; }')}`, 'java'),
      'outside them: import',
    ],
  ]);
});

describe('a document', () => {
  const start = 'Guide\n=======\n\nOne.\n\nTwo.\n';
  const { gives, refuses } = reader('guide.md', start);
  const withFence = (language) => `# Guide\n\n${block('make', language)}\nThe end.`;
  gives([
    ['a named inner fence', `${block(withFence('sh'), 'markdown')}That is all.`, withFence('sh')],
    ['a bare inner fence', block(withFence(''), 'markdown'), withFence(''), '# Guide'],
    ['printed output', `${block('Book', 'markdown')}It scores:\n${block('1', 'text')}`, 'Book'],
    ['an underline in an edit', edit('Guide\n=======\n\nOne.', 'Book'), 'Book\nTwo.'],
    [
      'a fence in an edit',
      block(edit('One.', block('make', 'sh').trim()), ''),
      start.replace('One.', block('make', 'sh')),
    ],
    ['an elision', block('Book\n=======\n\nOne.\n\n[... rest unchanged ...]', 'md'), start.replace('Guide', 'Book')],
  ]);
  refuses([['prose', 'It is fine as it is.', 'no code']]);
});

describe('several files', () => {
  const files = { 'src/a.py': 'def a():\n    return 1\n', 'src/b.py': 'def b():\n    return 1\n' };
  const { gives, refuses, codebase } = reader('src/a.py', {}, { files, patterns: ['src/**'], closed: [] });
  const [A, B, C] = ['a', 'b', 'c'].map((name) => `def ${name}():\n    return 2\n`);
  const both = { 'src/a.py': A, 'src/b.py': B };
  const change = edit('    return 1', '    return 2');
  const hunk = '-    return 1\n+    return 2\n';
  gives([
    ['whole files under their paths', `File: src/a.py\n${block(A)}\n### \`src/b.py\`\n\n${block(B)}`, both],
    [
      'paths on the fence and in a comment',
      `${block(A, 'python title="src/a.py"')}${block(`# b.py\n${B}`)}`,
      { ...both, 'src/b.py': `# b.py\n${B}` },
    ],
    ['functions with no path', `${block(A)}${block(B)}${block('make test', 'sh')}`, both],
    ['edits under their paths', `**src/a.py**\n${block(change)}${block(`b.py\n${change}`, '')}`, both],
    [
      'edits placed by their text',
      edit(files['src/a.py'].trim(), A.trim()) + edit(files['src/b.py'].trim(), B.trim()),
      both,
    ],
    ['an edit under words that name its file', `Then in \`src/b.py\`, return more:\n${change}`, { 'src/b.py': B }],
    ['a new file', `File: src/c.py (new)\n${block(C)}File: src/a.py\n${change}`, { 'src/a.py': A, 'src/c.py': C }],
    ['a new file by an empty search', `src/c.py\n<<<<<<< SEARCH\n=======\n${C}>>>>>>> REPLACE`, { 'src/c.py': C }],
    [
      'a diff',
      block(
        `--- a/src/a.py\n+++ b/src/a.py\n@@\n${hunk}--- a/src/b.py\n+++ b/src/b.py\n@@\n${hunk}--- /dev/null\n+++ b/src/c.py\n@@ -0,0 +1,2 @@\n${indented(C, '+')}`,
        'diff',
      ),
      { ...both, 'src/c.py': C },
    ],
    [
      'a patch',
      `*** Begin Patch\n*** Update File: src/b.py\n${hunk}*** Add File: src/c.py\n${indented(C, '+')}*** End Patch`,
      { 'src/b.py': B, 'src/c.py': C },
    ],
  ]);
  refuses([
    ['an edit that fits two files', change, 'which file'],
    ['a path outside', `File: ../evaluate.py\n${block(C)}`, '../evaluate.py is not among'],
    ['a test', `File: src/a.py\n${block(A)}File: src/test_a.py\n${block(C)}`, 'src/test_a.py is not among'],
    ['a deletion', '*** Begin Patch\n*** Delete File: src/b.py\n*** End Patch', 'deleted'],
    ['a fault in one file', `File: src/a.py\n${change}File: src/b.py\n${edit('absent', '')}`, 'src/b.py: This SEARCH'],
  ]);

  test('edits are asked for first, as they are for one long file but not for a short one', () => {
    const forms = [codebase, reader('p.py', 'x = 1\n'.repeat(1000)).codebase, reader('p.py', 'x = 1\n').codebase].map(
      codeFormOf,
    );
    expect(forms.map((form) => form.indexOf('SEARCH') < form.indexOf('```'))).toEqual([true, true, false]);
  });
});

describe('a C program whose files are written anew', () => {
  const header = (body) => `#ifndef STACK_H\n#define STACK_H\n\n${body}\n\n#endif\n`;
  const files = {
    'main.c': '#include "stack.h"\n\nint main(void) {\n  return depth(push(0, 1));\n}\n',
    'stack.c':
      '#include "stack.h"\n\nStack *push(Stack *on, int value) {\n  return on + value;\n}\n\nint depth(Stack *of) {\n  return of != 0;\n}\n',
    'stack.h': header(
      'typedef struct Stack {\n  struct Stack *next;\n} Stack;\n\nStack *push(Stack *on, int value);\nint depth(Stack *of);',
    ),
  };
  const { read, codebase } = reader('main.c', {}, { files, patterns: ['*.c', '*.h'], closed: [] });
  const whole = (written) =>
    Object.entries(written)
      .map(([path, code]) => `File: ${path}\n${block(code, 'c')}`)
      .join('\n');

  test.each([
    [
      'with other types and fewer functions',
      {
        'main.c': '#include "stack.h"\n\nint main(void) {\n  Stack empty = {0};\n  return depth(&empty);\n}\n',
        'stack.c': '#include "stack.h"\n\nint depth(Stack *of) {\n  return of->size;\n}\n',
        'stack.h': header('typedef struct {\n  int size;\n} Stack;\n\nint depth(Stack *of);'),
      },
    ],
    [
      'with a function moved to another file',
      {
        'main.c': `${files['main.c']}\nint depth(Stack *of) {\n  return 1;\n}\n`,
        'stack.c': '#include "stack.h"\n\nStack *push(Stack *on, int value) {\n  return on;\n}\n',
      },
    ],
  ])('%s is read as it was written', (_, written) => {
    const readings = read(whole(written)).solutions.map(({ solution }) => essence(solution));
    expect(readings).toEqual([essence(written)]);
  });

  test('a file with new names needs no repair if another file calls them', () => {
    const start = { ...files, 'stack.c': `${files['stack.c']}int unused() { return 0; }\n` };
    const written = {
      'main.c': 'int main(void) { return size(); }',
      'stack.c': '#include <math.h>\nint size() { return 0; }',
    };
    const { solutions, fault } = reader(
      'main.c',
      {},
      { files: { ...start, 'main.c': 'int main(void) { return depth(0); }' }, patterns: ['*.c'], closed: [] },
    ).read(whole(written));
    expect(fault).toBeUndefined();
    expect(essence(solutions[0].solution)).toEqual(essence(written));
  });

  test('a lone function keeps the one that another file calls', () => {
    const [{ solution }] = read(whole({ 'stack.c': 'int depth(Stack *of) {\n  return 2;\n}\n' })).solutions;
    expect(codebase.filesOf(solution).get('stack.c')).toMatch(/push\(Stack[^]*return 2/);
  });
});

test('Python files that are written anew may drop a function that only they called', () => {
  const files = {
    'run.py': 'from text import split, clean\n\n\ndef run(line):\n    return split(clean(line))\n',
    'text.py': 'def clean(line):\n    return line.strip()\n\n\ndef split(line):\n    return line.split(" ")\n',
  };
  const written = {
    'run.py': 'from text import split\n\n\ndef run(line):\n    return split(line)\n',
    'text.py': 'def split(line):\n    return line.split()\n',
  };
  const { read } = reader('run.py', {}, { files, patterns: ['*.py'], closed: [] });
  const reply = Object.entries(written).map(([path, code]) => `File: ${path}\n${block(code)}`);
  expect(essence(read(reply.join('')).solutions[0].solution)).toEqual(essence(written));
});
