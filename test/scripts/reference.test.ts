import { expect, test } from 'vitest';
import { referencePage } from '../../scripts/reference/page.js';
import { read } from '../docs/pages.js';

test('docs/reference.md is what the schemas give', () => {
  expect(read('docs/reference.md'), 'The page is stale. Run "npm run reference".').toBe(referencePage());
});

test('every flag and key has a help text', () => {
  expect(referencePage()).not.toMatch(/\| undefined\b/);
});
