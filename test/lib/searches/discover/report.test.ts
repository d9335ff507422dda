import { expect, test } from 'vitest';
import { rowsOf } from '../../../../lib/coevo/results.js';
import { tracksOf } from '../../../../lib/report/coevo/library.js';
import { significant } from '../../../../lib/report/parts/words.js';
import { status } from '../../../../api/status.js';
import { scratch } from '../../../support/models.js';
import { contentsOf, storedHome } from '../../../support/stored.js';
import { csvOf } from './runs.js';
import { tableOf } from '../../equations/tables.js';
import { discoverHere, pageOn, theorist, wordsOf } from '../../report/runs.js';

const law = (x, v) => x * v + Math.sin(v);
const table = csvOf(tableOf({ x: [1, 3], v: [1, 2] }, law, { noise: 0.02 }));
const beyond = csvOf(tableOf({ x: [4, 5], v: [1, 2] }, law, { rows: 9 }));

/** Dots that fall on one spot are drawn once. */
const about = (count) => expect.closeTo(count, -1);

/** How many dots of each colour the chart with this title has. */
function dotsOf(page, title) {
  const figure = page.split('<figure').find((part) => part.includes(`<h3>${title}</h3>`));
  const paths = [...figure.matchAll(/<path class="dots (\w+)[^"]*" d="([^"]*)"/g)];
  return Object.fromEntries(paths.map(([, colour, d]) => [colour, d.match(/M/g).length]));
}

test('the page has the pick, each valid sample by its use of ideas, the line to the pick, and the library', async () => {
  const home = scratch();
  const { run, found } = await discoverHere(home, 'a', table, { script: theorist(), test: [beyond] });
  const { totals, ideas } = await status('a', { home });
  const page = await pageOn(home, 'a');
  const words = wordsOf(page);
  const [heldOut, tested, train] = [found.best.heldOut, found.best.tests[0], found.best.train].map(({ nmse }) =>
    significant(nmse),
  );
  expect(words).toMatch(new RegExp(`Held-out NMSE ${heldOut} .*Test NMSE ${tested} .*Training NMSE ${train} `));
  expect(page.match(/<math/g).length).toBeGreaterThan(found.front.length);
  expect(dotsOf(page, 'Residuals')).toEqual({ c0: about(170), c1: about(30), c2: 9 });

  const rows = [];
  for await (const row of rowsOf({ settings: run.plan.search, records: run.records }, 3)) rows.push(row);
  const inspired = rows.filter((row) => row.valid && row.ideas.length > 0).length;
  expect(dotsOf(page, 'Every sample')).toEqual({ c0: inspired, c1: totals.valid - inspired });
  expect(words).toContain(`${totals.valid} of ${totals.proposals}, and`);
  expect(words).toContain(`Prompt tokens ${totals.promptTokens}`);
  expect(words).toMatch(/How the search reached the pick.*The model, from nothing.*Its own ideas: Try/);
  expect(words).toContain(`It now holds ${ideas} ideas`);
});

test('until a run ends its page reads no held-out or test row, and writes no record', async () => {
  const home = scratch();
  await discoverHere(home, 'a', table, { script: theorist(), test: [beyond], stopAfter: 2 });
  await discoverHere(home, 'unbegun', table, { script: theorist(), stopAfter: 0 });
  const before = contentsOf(home);
  const page = await pageOn(home, 'a');
  expect(dotsOf(page, 'Residuals')).toEqual({ c0: about(170) });
  expect(wordsOf(page)).toMatch(/leads so far.*The front so far/);
  expect(wordsOf(page)).not.toContain('Held-out NMSE');
  expect(wordsOf(await pageOn(home, 'unbegun', 'a'))).toContain('Not finished: unbegun and a.');
  expect(wordsOf(await pageOn(home, 'unbegun'))).toContain('No valid equation');
  expect(contentsOf(home)).toEqual(before);
});

test('a search in which nothing was valid has a page', async () => {
  const home = scratch();
  await discoverHere(home, 'a', table, { script: () => 'No idea.', generations: 1 });
  expect(wordsOf(await pageOn(home, 'a'))).toMatch(/No valid equation.*Valid proposals 0%/);
});

test('seeds of one method share a column with their median, and other settings get their own', async () => {
  const home = scratch();
  const errors = [];
  for (const seed of [0, 1, 2]) {
    const options = { guess: ['a*x*v'], test: [beyond], generations: 1, seed };
    errors.push((await discoverHere(home, `plain-${seed}`, table, options)).found.best.tests[0].nmse);
  }
  await discoverHere(home, 'guided', table, { script: theorist(), generations: 1 });
  const words = wordsOf(await pageOn(home, 'plain-0', 'plain-1', 'plain-2', 'guided'));
  const [low, median, high] = errors.sort((a, b) => a - b).map((error) => significant(error));
  expect(words).toMatch(/NMSE\|plain llm none[^|]*3 runs\|guided llm m[^|]*\|/);
  expect(words).toContain(`table.csv, table.csv|${median} ${low} to ${high}|`);
  expect(words).toMatch(/table.csv, training\|†.*Convergence on table.csv.*Valid proposals on table.csv/);
});

test('runs stored in format 1 have pages', async () => {
  const { home } = storedHome('discover');
  const { best } = await status('discover-finished', { home });
  expect(wordsOf(await pageOn(home, 'discover-finished'))).toContain(`Training NMSE ${significant(best.train.nmse)}`);
  expect(wordsOf(await pageOn(home, 'discover-paused'))).toContain('is paused');
});

test('a cluster is followed by its ideas when it is renumbered, and the larger part keeps the track in a split', () => {
  const library = (...clusters) => clusters.flatMap((ids, cluster) => [...ids].map((id) => ({ id, cluster })));
  const tracks = tracksOf([library('abc', 'x'), library('xy', 'abc'), library('a', 'xy', 'bc')]);
  expect(tracks.map(({ members }) => members.map((ideas) => ideas.map(({ id }) => id).join('')))).toEqual([
    ['abc', 'abc', 'bc'],
    ['x', 'xy', 'xy'],
    ['', '', 'a'],
  ]);
});
