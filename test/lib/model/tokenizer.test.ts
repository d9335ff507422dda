import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ChatTokenizer } from '../../../lib/model/tokenizer.js';
import { tiny, user } from '../../support/models.js';

test('a template that asks the clock gets the same day on every day', () => {
  const tokenizer = new ChatTokenizer({
    tokenizer: JSON.parse(readFileSync(join(tiny(), 'tokenizer.json'), 'utf8')),
    config: {},
    template: '{{ strftime_now("%d %B %Y, 100%%") }} / {{ date_string }} / {{ messages[0].content }}',
    endTokens: [],
  });
  expect(tokenizer.render(user('strftime_now'))).toBe('26 July 2024, 100% / 26 Jul 2024 / strftime_now');
});
