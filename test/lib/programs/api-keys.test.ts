import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { fileWithoutApiKeys } from '../../../lib/programs/api-keys.js';

const withoutApiKeys = (text) => fileWithoutApiKeys(Buffer.from(text)).toString();

test.each([
  'api_key:\n  hush',
  'api_key: |\n  hush\n  hush',
  'api_key: one\n  hush',
  'api_key: "one \\" hush\n  hush"',
  "api_key: 'it''s hush'",
  'api_key: !!str &k hush\ncopy: *k',
  'first: &k hush\napi_key: *k',
  'name: &n api_key\ninner: {*n : hush}',
  '"api\\x5fkey": hush',
  '? api_key\n: hush',
  'models: [{API_KEY: hush, name: a}, {apiKey: [hush, hush]}]',
  'api_keys:\n  - hush\n  - {a: hush}',
  'api_key: hush-0123456\nurl: https://a.test/?k=hush-0123456',
  '# api_key: >-\n#   hush',
])('%j loses its key and keeps the rest', (text) => {
  const clean = fileWithoutApiKeys(Buffer.from(`before: yes # why\n${text}\nafter: 1e-3\n`)).toString();
  expect(clean).not.toContain('hush');
  expect(clean).toMatch(/^before: yes # why\n[^]*\nafter: 1e-3\n$/);
  expect(parse(clean)).toMatchObject({ before: 'yes', after: 0.001 });
});

test('a key goes from later documents, broken ones and UTF-16', () => {
  expect(withoutApiKeys('a: 1\n---\napi_key:\n  hush\n---\n[: }\napi_key: hush')).not.toContain('hush');
  expect(fileWithoutApiKeys(Buffer.from('\ufeffapi_key: hush', 'utf16le')).toString()).toBe('api_key: null');
});

test('an empty key takes nothing with it', () => {
  expect(withoutApiKeys('api_key:\nmodel: a\n')).toBe('api_key:\nmodel: a\n');
});
