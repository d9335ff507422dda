import { describe, expect, test } from 'vitest';
import { checkHeldOut } from '../../../lib/programs/held-out-check.js';
import { readRequest } from '../../../lib/searches/improve/request.js';
import { scratch } from '../../support/models.js';
import { canSandbox } from '../sandbox/users.js';
import { numberTask } from './tasks.js';

async function check(evaluate) {
  const folder = numberTask(`heldOut: ${JSON.stringify({ evaluate, files: ['test'] })}`, { 'test/factor.txt': '2' });
  const { setup, files } = await readRequest(folder, { llm: 'm' }, scratch());
  return checkHeldOut(setup, files, scratch());
}

describe.skipIf(!canSandbox)('a held-out command', () => {
  test.each([
    ['node evaluate.mjs test/factors.txt', 'test/factors.txt is not among the files'],
    ['nodde evaluate.mjs', 'nodde is not found'],
    ['node "evaluate.mjs', /heldOut.evaluate: .*(syntax|EOF)/i],
  ])('such as %j is refused before the search', (command, words) => expect(check(command)).rejects.toThrow(words));

  test('is not run by the check', () =>
    expect(check('cd test && node ../evaluate.mjs factor.txt "made.txt" > log.txt; exit 1')).resolves.toBeUndefined());
});
