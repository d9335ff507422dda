import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readCompletion } from '../../../lib/chat/completion.js';
import { SEEDED, text } from './replies.js';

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
