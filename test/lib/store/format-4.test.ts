import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { predict, report, resume, runs, status } from '../../../index.js';
import { contentsOf, storedHome } from '../../support/stored.js';
import { completion, scriptedServer } from '../chat/scripted.js';
import { canSandbox } from '../sandbox/users.js';

test('stored runs of format 4 are listed, reported and shown as they were', async () => {
  const { home, expected } = storedHome('runs', 4);
  const listed = (await runs({ home })).runs;
  expect(listed).toHaveLength(5);
  for (const { run } of listed) {
    expect(await status(run, { home })).toMatchObject(expected(run));
    expect(readFileSync((await report(run, { home })).path, 'utf8')).toContain(run);
  }
});

test.each(['fit-groups', 'discover-groups'])("%s predicts with each group's own constant", async (run) => {
  const { home } = storedHome('runs', 4);
  const { predictions } = await predict(run, join(home, 'groups.csv'), { home });
  expect([predictions[0], predictions[15]]).toEqual([expect.closeTo(2.3, 1), expect.closeTo(3.7, 1)]);
});

test.skipIf(!canSandbox)('a run that was paused with generations open goes on, and buys no reply again', async () => {
  const { home } = storedHome('runs', 4);
  const before = contentsOf(home);
  const bought = Object.keys(before).filter((key) => /improve-paused.*\/replies\//.test(key));
  const server = await scriptedServer(() => completion('File: a.txt\n```\n999\n```\nFile: b.txt\n```\n50\n```'));
  const result = await resume('improve-paused', {
    home,
    baseUrl: server.baseUrl,
    price: ['1,1', '1,1'],
    generations: 4,
  });
  expect([result.status, result.best.score, bought.length + server.calls.length]).toEqual(['completed', 1049, 8]);
  expect(server.calls.at(-1).body.messages.at(-1).content).toContain('Stay under a thousand.');
  expect(contentsOf(home)).toMatchObject(before);
});
