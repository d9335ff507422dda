import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exportLibrary, importLibrary } from '../../lib/coevo/library/file.js';
import { toCsv } from '../../lib/tables/csv.js';

test('no text puts a control character into an exported table or library', () => {
  const text = fc.string({ unit: fc.nat(0xa0).map((code) => String.fromCharCode(code)) });
  const property = fc.property(text, (inside) => {
    const ideas = [{ name: `a${inside}z`, definition: 'd', description: '', uses: 0, gains: 0 }];
    const library = exportLibrary(ideas);
    expect(importLibrary(library, 'library.json')).toEqual(ideas);
    expect((library + toCsv([[inside]])).replace(/\r?\n|\t/g, '')).not.toMatch(/\p{Cc}/u);
  });
  fc.assert(property, { seed: 12, numRuns: 300 });
  expect(toCsv([['\x1b[31mred']])).toBe('\\x1b[31mred\n');
});
