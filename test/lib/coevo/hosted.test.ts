import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ServerChat } from '../../../lib/chat/server.js';
import { chatSettings } from '../../../lib/chat/settings.js';
import { PermanentError } from '../../../lib/errors.js';
import { FolderStore } from '../../../lib/store/store.js';
import { completion, refusal, scriptedServer } from '../chat/scripted.js';
import { newSearch, player, runSearch } from './word-game.js';

test('a run that runs out of credit resumes, pays once for each reply, and stores no key', async () => {
  const key = 'sk-made-up-0123456789';
  const folder = mkdtempSync(join(tmpdir(), 'skerry-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  let [credit, paid] = [21, 0];
  const { baseUrl } = await scriptedServer((body) =>
    paid < credit && ++paid ? completion(`${player(body)}\nBilled to ${key}`) : refusal(402, 'No credit'),
  );
  const chat = new ServerChat(chatSettings.parse({ model: 'm', baseUrl }), { SKERRY_API_KEY: key });
  const search = newSearch({}, { store: new FolderStore(folder) });

  await expect(runSearch(search, 2, { chat })).rejects.toThrow(PermanentError);
  credit = Infinity;
  const { totals, rows } = await runSearch(search, 2, { chat });
  expect(totals.calls).toBe(paid);
  const outline = ({ id, code }) => [id, code];
  expect(rows.map(outline)).toEqual((await runSearch(newSearch(), 2)).rows.map(outline));

  const files = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.jsonl'));
  const stored = files.map((name) => readFileSync(join(folder, name), 'utf8')).join();
  expect(stored).toContain('Billed to');
  expect(stored).not.toContain(key);
});
