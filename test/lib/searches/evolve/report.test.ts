import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scoreModel } from '../../../../lib/searches/score/scoring.js';
import { openHome } from '../../../../lib/home.js';
import { Run } from '../../../../lib/store/run.js';
import { status } from '../../../../api/status.js';
import { report } from '../../../../api/report.js';
import { easyTask } from '../../../support/cli.js';
import { file, scratch, tiny } from '../../../support/models.js';
import { evolveHere, plan } from '../../../support/search.js';
import { contentsOf, storedHome } from '../../../support/stored.js';
import { completion, scriptedServer } from '../../chat/scripted.js';
import { arcTask, pageOn, wordsOf } from '../../report/runs.js';

const fixed = (value) => value.toFixed(3);
const quick = { population: 2, generations: 1, maxTokens: 4 };

async function scoreWith(home, name, tasks, reply) {
  const { baseUrl } = await scriptedServer(({ messages }) => completion(reply(messages.at(-1).content)));
  return scoreModel(openHome({ home }), tasks, { llm: name, baseUrl, name }, {});
}

test('the held-out figures lead, the others are called training, and no record changes', async () => {
  const { home } = storedHome('evolve');
  const before = contentsOf(home);
  const { base, best, examples } = await status('evolve-finished', { home });
  const words = wordsOf(await pageOn(home, 'evolve-finished'));
  const heldOut = words.indexOf(`Held-out exact match ${fixed(base.heldOut)} → ${fixed(best.heldOut)}`);
  expect(heldOut).toBeGreaterThan(0);
  expect(words.indexOf(`Training exact match ${fixed(base.train)} → ${fixed(best.train)}`)).toBeGreaterThan(heldOut);
  expect(words).toContain(`easy.jsonl|${fixed(base.heldOut)}|${fixed(best.heldOut)}|`);
  expect(words).toContain(`Held out: ${Math.round(examples.heldOut * best.heldOut)} scored higher`);
  expect(contentsOf(home)).toEqual(before);
});

test('a run that has not ended shows training figures alone, and says why it stands still', async () => {
  const { home } = storedHome('evolve');
  const { best } = await status('evolve-paused', { home });
  const words = wordsOf(await pageOn(home, 'evolve-paused'));
  expect(words).toContain(`→ ${fixed(best.train)} Base → best so far`);
  expect(words).toContain('skerry resume evolve-paused');
  expect(words).not.toMatch(/Held[- ]out(:| exact| gain)/);

  const place = openHome({ home });
  const planned = await plan(file('t.jsonl', easyTask()), {}, place);
  const run = await Run.create(place.store, { name: 'new' }, { kind: 'evolve', generations: 4, plan: planned });
  await run.note({ failure: 'The disk is full.' });
  expect(wordsOf(await pageOn(home, 'new'))).toMatch(/failed after 0 generations.*The disk is full/);
});

test('a grid is drawn in colour, with a dot on each wrong cell', async () => {
  const home = scratch();
  await scoreWith(home, 's', [arcTask('swap', 4)], () => '3 2');
  const [input, answer, reply] = (await pageOn(home, 's')).match(/<svg class="arc".*?<\/svg>/g);
  expect(input).toMatch(/fill="#ffdc00"[^>]* d="M0 0h/);
  expect(answer).toMatch(/fill="#ffdc00"[^>]* d="M1 0h/);
  expect(reply).toMatch(/fill="#ff4136"[^>]* d="M1 0h.*class="wrong" d="M1.5 0.5h.01"/);
  expect(answer).not.toContain('wrong');
});

test('runs on separate tasks make one column, and a saved score makes a column and a line', async () => {
  const home = openHome({ home: scratch() });
  const tasks = [arcTask('first', 4), arcTask('second', 5)];
  const scores = [];
  for (const [seed, task] of tasks.entries()) {
    scores.push((await evolveHere(task, { ...quick, seed }, { home, name: `each-${seed}` })).result.best.heldOut);
  }
  await scoreWith(home.folder, 'hosted', tasks, () => '3 4');
  await scoreWith(home.folder, 'partial', tasks.slice(0, 1), () => '3 4');
  const words = wordsOf(await pageOn(home.folder, 'each-0', 'each-1', 'hosted', 'partial'));
  expect(words).toMatch(/Task\|each evolved, 2 runs\|llama base\|hosted[^|]*\|partial[^|]*\|Copying the input\|/);
  expect(words).toMatch(new RegExp(`second\\|${fixed(scores[1])}\\|[\\d.]+\\|${fixed(6 / 7)}\\|–\\|`));
  expect(words).toMatch(
    new RegExp(`Mean\\|${fixed((scores[0] + scores[1]) / 2)}\\|[\\d.]+\\|${fixed(13 / 14)}\\|–\\|`),
  );
  expect(words).toContain(`hosted, ${fixed(13 / 14)}`);
  expect(words).not.toMatch(/partial, \d|†/);
});

test('a figure that selection saw is marked in a comparison, and is never the best of its row', async () => {
  const home = openHome({ home: scratch() });
  const task = arcTask('first', 4);
  const { result } = await evolveHere(task, { ...quick, selectOn: 'test' }, { home, name: 'fit' });
  await evolveHere(task, quick, { home, name: 'fair' });
  expect(wordsOf(await pageOn(home.folder, 'fit'))).toContain('these figures are a fit to them');
  const page = await pageOn(home.folder, 'fit', 'fair');
  expect(wordsOf(page)).toContain(`first|†${fixed(result.best.train)}|`);
  expect(wordsOf(page)).toMatch(/\|fit [^|]*select-on test[^|]*\|fair [^|]*select-on demonstrations/);
  expect(page).not.toContain('class="best">†');
});

test('a missing record is named, and a bad name or place is refused', async () => {
  const { home } = storedHome('evolve');
  await expect(report(['nothing'], { home })).rejects.toThrow('no run "nothing"');
  await expect(report('evolve-finished', { home, out: 'notes.txt' })).rejects.toThrow('ends in .html');
  await expect(report('evolve-finished', { home, out: join(file('a', ''), 'b.html') })).rejects.toThrow('Cannot write');
  rmSync(join(home, 'store/runs/evolve-finished/base/heldOut/000000.jsonl'));
  await expect(report('evolve-finished', { home })).rejects.toThrow('base/heldOut/000000.jsonl');
});

test('a task of labels has a confusion table, every loss is counted, and a comparison has the baselines', async () => {
  const home = openHome({ home: scratch() });
  const labelled = (answers) => [...answers].map((answer, item) => ({ prompt: `item ${50 + item}?`, answer }));
  const test = [file('test.jsonl', labelled('kkkkkkjj'))];
  const options = { population: 128, generations: 12, test };
  const { result } = await evolveHere(file('t.jsonl', easyTask()), options, { home, name: 'labels' });
  expect(result.best.heldOut).toBe(0.75);
  expect(wordsOf(await pageOn(home.folder, 'labels'))).toMatch(/Answer\|j\|k\|\s*j\|–\|2\|\s*k\|–\|6\|/);

  // The base's replies are right only for the held-out examples, so all of those get worse.
  const asking = {
    score: file('s.mjs', 'export default (reply, { answer }) => Number(reply === answer);'),
    maxTokens: 2,
  };
  const { items } = await scoreModel(home, test, { model: tiny(), ...asking }, {});
  const lost = labelled(items.map(({ output }) => output.trim() || 'never'));
  const worse = await evolveHere(
    file('t.jsonl', easyTask()),
    { ...options, maxTokens: 2, test: [file('lost.jsonl', lost)] },
    { home, name: 'worse' },
  );
  const section = (await pageOn(home.folder, 'worse')).match(/<h2>Replies that got worse.*?<\/section>/s)[0];
  expect(section.match(/<article/g)).toHaveLength(8 * worse.result.base.heldOut);

  expect(wordsOf(await pageOn(home.folder, 'labels', 'worse'))).toMatch(
    new RegExp(
      `labels\\|0.750\\|0.750 not beaten\\|${fixed(result.baselines.fewShot)} .*\\|${fixed(result.drift.kl)}\\|`,
    ),
  );
});
