import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { identifierOf } from '../../../lib/equations/syntax/names.js';
import { scoreModel } from '../../../lib/searches/score/scoring.js';
import { openHome } from '../../../lib/home.js';
import { report } from '../../../api/report.js';
import { CHROMIUM, launchBrowser } from '../../support/browser.js';
import { file, scratch } from '../../support/models.js';
import { evolveHere } from '../../support/search.js';
import { completion, scriptedServer } from '../chat/scripted.js';
import { csvOf } from '../searches/discover/runs.js';
import { tableOf } from '../equations/tables.js';
import { canSandbox } from '../sandbox/users.js';
import { improveHere, marked, numberTask, reply } from '../programs/tasks.js';
import { layoutFaults } from './layout.js';
import { arcTask, discoverHere, HOSTILE, theorist } from './runs.js';

/** Runs with hostile text wherever a user or a model can put it. */
async function hostileRuns(home) {
  const place = openHome({ home });
  const examples = ['a', 'b', 'c', 'd', 'e'].map((item) => ({ prompt: item + HOSTILE, answer: HOSTILE }));
  // As hostile as a file's name can be on every system.
  const task = file("&lt;b&gt;' onload='alert(3).jsonl", examples);
  await evolveHere(
    task,
    { population: 2, generations: 2, maxTokens: 2, stop: [HOSTILE] },
    { home: place, name: 'evolve' },
  );
  const { baseUrl } = await scriptedServer(() => completion(`${HOSTILE}${'long'.repeat(500)}`));
  await scoreModel(place, [task], { llm: HOSTILE, baseUrl, name: 'score' }, {});

  const names = [`x${HOSTILE}`, 'v'];
  const data = tableOf({ [names[0]]: [1, 3], v: [1, 2] }, (x, v) => x * v + x, { noise: 0.02 });
  const table = csvOf({ ...data, target: { ...data.target, name: `y${HOSTILE}` } });
  const options = { script: theorist(names.map(identifierOf), HOSTILE), model: HOSTILE, about: HOSTILE };
  await discoverHere(home, 'discover', table, options);
  await (await discoverHere(home, 'failed', table, { ...options, stopAfter: 1 })).run.note({ failure: HOSTILE });
  if (!canSandbox) return ['evolve', 'score', 'discover', 'failed'];
  await improveHere(
    numberTask(),
    [reply(marked(`export default 2; // ${HOSTILE}`))],
    { samples: 1, repeats: 0 },
    { home: place, name: 'improve' },
  );
  return ['evolve', 'score', 'discover', 'failed', 'improve'];
}

/** Runs whose names, equations and figures are as long as they come. */
async function longRuns(home) {
  const place = openHome({ home });
  const long = (start) => `${start}_measured_at_the_outlet_of_the_second_reactor_after_calibration`;
  const examples = Array.from({ length: 20 }, (_, item) => ({ prompt: long(item), answer: long('answer') }));
  const task = file(`${long('questions')}.jsonl`, examples);
  const quick = { population: 4, generations: 2, maxTokens: 3 };
  await evolveHere(task, quick, { home: place, name: long('guided') });
  await evolveHere(arcTask(long('grid'), 4), quick, { home: place, name: long('arc') });
  const { baseUrl } = await scriptedServer(() => completion(long('reply')));
  await scoreModel(place, [task], { llm: long('model'), baseUrl, name: long('score') }, {});

  const [x, v] = [long('pressure'), 'v'];
  const law = (p, q) => 1e-7 * (p / 1e6 + Math.sin(3 * q) / (1 + q * q) + Math.exp(-q) * Math.log(p)) + 1.234567e-3;
  const data = tableOf({ [x]: [1e6, 3e6], v: [1, 2] }, law);
  const table = csvOf({ ...data, target: { ...data.target, name: long('yield') } });
  const guess = [`a*${x} + b*sin(3*v)/(1 + v**2) + c*exp(-v)*log(${x}) + d`, `(a*${x} + b*v + c)/(d*${x} + v**2)`];
  await discoverHere(home, long('full'), table, {
    guess,
    script: theorist([x, v]),
    model: long('model'),
    test: [table],
  });
  await discoverHere(home, long('ratio'), table, { guess: guess.slice(1), generations: 1 });
  await discoverHere(home, long('paused'), table, { guess, seed: 123456789, stopAfter: 1 });
  const names = ['guided', 'arc', 'score', 'full', 'ratio', 'paused'];
  if (!canSandbox) return names.map(long);
  const program = marked(`export default 123456789.123; // ${long('why').repeat(3)}`);
  await improveHere(numberTask(), [reply(program)], { samples: 1, repeats: 0 }, { home: place, name: long('improve') });
  return [...names, 'improve'].map(long);
}

/** In the page: the contrast of each piece of text with what is behind it, at its least. */
function leastContrast() {
  const { document, getComputedStyle } = globalThis;
  const luminance = (colour) => {
    const [r, g, b] = colour.match(/[\d.]+/g).map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour.startsWith('rgb(') ? colour : behind(node.parentElement);
  };
  const ratios = [...document.querySelectorAll('body *')]
    .filter((node) => node.firstChild?.nodeType === 3)
    .map((node) => luminance(getComputedStyle(node).color) / luminance(behind(node)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}

describe.skipIf(!CHROMIUM)('in Chromium', () => {
  let browser;
  beforeAll(async () => void (browser = await launchBrowser()));
  afterAll(() => browser.close());

  test('no text is cut off or lies over other text, at any width, however long the names are', async () => {
    const home = scratch();
    const runs = await longRuns(home);
    const page = await browser.newPage();
    const faults = [];
    for (const names of [...runs.map((run) => [run]), runs]) {
      await page.goto(pathToFileURL((await report(names, { home })).path).href);
      await page.locator('details').evaluateAll((all) => all.forEach((details) => (details.open = true)));
      for (const width of [320, 390, 700, 1200]) {
        await page.setViewportSize({ width, height: 800 });
        const place = `${names.length > 1 ? 'the comparison' : names[0].split('_')[0]} at ${width}`;
        if ((await page.evaluate('document.documentElement.scrollWidth')) > width) faults.push(`${place}: too wide`);
        faults.push(...(await page.evaluate(layoutFaults)).map((fault) => `${place}: ${fault}`));
      }
    }
    expect(faults).toEqual([]);
  });

  test('the check of a layout sees text that is cut off, and text over text', async () => {
    const page = await browser.newPage();
    await page.setContent('<p style="margin-left: -40px">outside</p><p>under</p><p style="margin-top: -34px">over</p>');
    expect(await page.evaluate(layoutFaults)).toEqual(['cut: outside', expect.stringMatching(/^overlap/)]);
  });

  test('every kind of page keeps hostile text as text, fetches nothing, fits a phone and reads in light and dark', async () => {
    const home = scratch();
    const runs = await hostileRuns(home);
    const page = await browser.newPage({ viewport: { width: 360, height: 700 } });
    const events = [];
    page.on('console', (message) => events.push(message.text()));
    page.on('dialog', (dialog) => events.push(dialog.message()) && dialog.dismiss());
    page.on('request', (request) => request.isNavigationRequest() || events.push(request.url()));
    for (const names of [...runs.map((run) => [run]), runs]) {
      await page.goto(pathToFileURL((await report(names, { home })).path).href);
      await page.locator('details').evaluateAll((all) => all.forEach((details) => (details.open = true)));
      expect(await page.locator('body').innerText()).toContain('<img src=x onerror=');
      expect(await page.locator('img, script, [onerror], [onload], [href]:not(nav a), [style]').count()).toBe(0);
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
      const backgrounds = new Set();
      for (const colorScheme of ['light', 'dark']) {
        await page.emulateMedia({ colorScheme });
        backgrounds.add(await page.evaluate('getComputedStyle(document.body).backgroundColor'));
        expect(await page.evaluate(leastContrast)).toBeGreaterThan(4.5);
      }
      expect(backgrounds.size).toBe(2);
    }
    expect(events).toEqual([]);

    // Should markup ever get in, the policy stops it.
    await page.evaluate(
      `document.body.append(Object.assign(document.createElement('script'), { text: 'self.ran = true' }))`,
    );
    expect(await page.evaluate('self.ran')).toBeUndefined();
  });
});
