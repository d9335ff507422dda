import { Client, Connection } from '@temporalio/client';
import { expect, onTestFinished, test, vi } from 'vitest';
import { acquireServer } from '../../server/server.js';
import { ui } from '../../api/ui.js';
import { Workers } from '../../workers/worker.js';
import { CHROMIUM, launchBrowser } from '../support/browser.js';
import { scratch } from '../support/models.js';

const leader = '2*x*y*z __bold__ `` ![picture](/p.png)\n\n# <img src="/q.png"> [link](/r) `';

test.skipIf(!CHROMIUM)('the UI shows progress and the best solution as text, and keeps a closed run', async () => {
  const home = scratch();
  const [served, server, browser] = await Promise.all([ui({ home }), acquireServer(home), launchBrowser()]);
  const [workers, connection] = await Promise.all([Workers.connect(server), Connection.connect(server)]);
  let release;
  const held = new Promise((resolve) => (release = resolve));
  onTestFinished(async () => {
    release();
    await Promise.allSettled([browser.close(), workers.stop(), connection.close()]);
    await Promise.all([served.close(), server.release()]);
  });
  // The real workflows, held in their second generation by activities that do no work.
  const activities = {
    outline: async () => ({ islands: 1, steps: { refine: true } }),
    updatePopulation: async ({ generation }) => (await (generation && held), { best: 0.25, leader }),
    default: async () => undefined,
  };
  await workers.serve('q', { activities, hasWorkflows: true });
  const input = { run: 'r', method: 'coevo', queues: { compute: 'q', chat: 'q' }, from: 0, generations: 2 };
  const { workflow } = new Client({ connection });
  const handle = await workflow.start('searchRun', { workflowId: 'r', taskQueue: 'q', args: [input] });
  await vi.waitFor(() => workflow.getHandle('r/generation-2/island-1').describe(), { timeout: 60_000 });

  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  await page.goto(`${server.uiUrl}/namespaces/default/workflows/r/${handle.firstExecutionRunId}/user-metadata`);
  const details = page.frameLocator('iframe[src*="Generation"]').locator('body');
  expect(await details.innerText()).toContain('Generation 2 of 2. So far: best training score 0.25');
  expect(await details.locator('code').innerText()).toBe(leader.replace('\n\n', ' '));
  expect(await details.locator('img, a, em, strong, h1').count()).toBe(0);

  release();
  await handle.result();
  await workers.stop();
  await page.goto(served.url);
  await page.getByRole('link', { name: 'r', exact: true }).click();
  await page.getByText('Generation 2 of 2. So far: best training score 0.25').first().waitFor();
  await page.getByText('2*x*y*z __bold__').first().waitFor();
});
