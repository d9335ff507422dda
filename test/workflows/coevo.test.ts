// The real loop on real records, with Temporal's calls made in this process.
import { setImmediate as tick } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { pairEndpoints, serversOf } from '../../lib/chat/endpoints.js';
import { addAdvice, allAdvice } from '../../lib/coevo/advice.js';
import { updateLibrary } from '../../lib/coevo/generation.js';
import { propose, refine } from '../../lib/coevo/island.js';
import { rowsOf } from '../../lib/coevo/results.js';
import { changeRun } from '../../lib/coevo/run/changes.js';
import { closeGeneration, mayBeginAfter, pendingReplies, summaryAfter, termsOf } from '../../lib/coevo/run/records.js';
import { resolveSettings, stepsOf } from '../../lib/coevo/settings.js';
import { openPanel } from '../../lib/coevo/spending/panel.js';
import { confirmTarget } from '../../lib/coevo/spending/standing.js';
import { begin } from '../../lib/coevo/start.js';
import { Random } from '../../lib/random.js';
import { Run } from '../../lib/store/run.js';
import { salvageRun } from '../../lib/store/salvage.js';
import * as workflows from '../../workflows/coevo.js';
import { completion, scriptedServer } from '../lib/chat/scripted.js';
import { embedder, MemoryStore, player, wordGame } from '../lib/coevo/word-game.js';

const temporal = vi.hoisted(() => ({ activities: {}, workflows: {}, children: 0, historyLength: 0 }));
vi.mock('@temporalio/workflow', () => ({
  proxyActivities: () => temporal.activities,
  executeChild(name, { args }) {
    temporal.children++;
    temporal.historyLength += 10;
    return temporal.workflows[name](...args).finally(() => temporal.children--);
  },
  continueAsNew: async (input) => Promise.reject({ input }),
  workflowInfo: () => temporal,
  setCurrentDetails: () => undefined,
  CancellationScope: { current: () => ({}) },
}));
temporal.workflows = workflows;

/** Eight calls a generation. */
const PLAIN = { tree: [], refinerCalls: 0, librarySize: 0, repair: false };
const SERVER = { model: 'm', baseUrl: 'http://127.0.0.1:1/v1', concurrency: 8 };

function newRun(settings, limits, server = SERVER) {
  const search = resolveSettings({ lag: 2, ...settings });
  const plan = {
    seed: 1,
    search,
    llm: { kind: 'server', settings: server },
    limits: { generations: 100, maxCalls: 1e4, ...limits },
  };
  return Run.create(
    new MemoryStore(),
    { name: 'r' },
    { kind: 'game', generations: plan.limits.generations, lag: search.lag, plan },
  );
}

/** Takes a run from its records to its end. `wait` decides when each reply arrives. */
async function drive(
  { records: { store } },
  { wait = () => undefined, problem = wordGame(), solvedAt = Infinity, answer = player, chatOf } = {},
) {
  const run = await Run.open(store, 'r');
  const { maxCalls } = termsOf(run, await run.lastEvent()).limits;
  const search = { seed: 1, settings: run.plan.search, records: run.records, problem, maxCalls };
  const requests = [];
  const complete = async (request) => {
    requests.push(request);
    await wait(request, requests.length);
    return { text: answer(request), promptTokens: 10, replyTokens: 2, cutOff: false };
  };
  const models = { chat: (await chatOf?.(run)) ?? { complete }, embedder };
  const standing = ([top]) => ({
    leader: null,
    merit: top?.score ?? null,
    tolerance: 0,
    solved: top?.score >= solvedAt ? 'solved' : undefined,
  });
  temporal.activities = {
    initialize: () => begin(search, [], embedder),
    outline: async ({ finished }) => ({
      islands: search.settings.islands,
      steps: stepsOf(search.settings),
      mayBegin: await mayBeginAfter(run, finished),
    }),
    propose: (place) => propose(search, place, models),
    refine: (place) => refine(search, place),
    updateLibrary: ({ generation }) => updateLibrary(search, generation, models),
    updatePopulation: ({ generation }) => closeGeneration(run, generation, 1, standing),
    conclude: async () => undefined,
  };
  const { finished: from, generations } = await run.state();
  let histories = 0;
  for (let input = { run: 'r', queues: {}, from, generations }; input; histories++) {
    temporal.historyLength = 0;
    const ended = workflows.coevo(input).finally(() => expect(temporal.children).toBe(0));
    input = await ended.then(
      () => undefined,
      (error) => error.input ?? Promise.reject(error),
    );
  }
  const { finished, stop } = await run.state();
  const rows = [];
  for await (const row of rowsOf(search, finished)) rows.push(row);
  return { ...(await summaryAfter(run, finished)), finished, stop, requests, rows, histories };
}

const contents = ({ records: { store } }) =>
  Object.fromEntries(
    [...store.values].filter(([key]) => !key.endsWith('run.jsonl')).map(([key, value]) => [key, String(value)]),
  );

async function ticks(count) {
  while (count-- > 0) await tick();
}

const jitter = (seed) => (request) => ticks(new Random(seed, request.seed).int(8) ** 2);

test.each([
  ['one call for a proposal', PLAIN],
  ['trees, a library and a refiner', { samples: 2, lag: 1 }],
  ['no known set', { ...PLAIN, skipKnown: false }],
])('the records do not depend on when replies arrive: %s', async (_, settings) => {
  const steady = await newRun(settings, { generations: 6 });
  const { rows, totals } = await drive(steady);
  const valid = rows.filter((row) => row.valid && row.origin === 'model');
  expect(valid.some(({ known }) => known)).toBe(true);
  const isNew = ({ code, known, generation }) =>
    !known && !rows.some((row) => row.code === code && row.generation < generation);
  expect(totals.new).toBe(new Set(valid.filter(isNew).map(({ code }) => code)).size);
  const property = fc.asyncProperty(fc.nat(), async (seed) => {
    const run = await newRun(settings, { generations: 6 });
    await drive(run, { wait: jitter(seed) });
    expect(contents(run)).toEqual(contents(steady));
  });
  await fc.assert(property, { numRuns: 8 });
});

test('a slow reply holds up neither the other evaluations nor the next generations, up to the lag', async () => {
  const problem = wordGame();
  let [calls, meanwhile] = [0];
  const wait = async (_, number) => {
    calls = number;
    if (number > 1) return;
    await ticks(20);
    meanwhile = { calls, evaluated: problem.evaluated.length };
  };
  const { rows } = await drive(await newRun({ ...PLAIN, islands: 1, samples: 8 }, { generations: 6 }), {
    wait,
    problem,
  });
  const fresh = rows.slice(1, 16).filter(({ valid, known }) => valid && !known);
  expect(meanwhile.calls).toBe(16);
  expect(meanwhile.evaluated).toBeGreaterThanOrEqual(fresh.length);
  const generationOf = (id) => rows.find((row) => row.id === id).generation;
  const youngest = (generation) =>
    Math.max(
      -1,
      ...rows.filter((row) => row.generation === generation).flatMap(({ parents }) => parents.map(generationOf)),
    );
  expect([1, 2, 3, 4, 5].map(youngest)).toEqual([-1, 0, 0, 1, 2]);
});

test('a run cut at any write goes on to the same records, and buys no stored reply again', async () => {
  const settings = { ...PLAIN, samples: 2 };
  const whole = await newRun(settings, { generations: 4 });
  const { totals } = await drive(whole);
  for (let writes = 1; writes < whole.records.store.values.size; writes++) {
    const run = await newRun(settings, { generations: 4 });
    const { store } = run.records;
    store.putIfAbsent = (...args) =>
      store.values.size < writes
        ? MemoryStore.prototype.putIfAbsent.apply(store, args)
        : Promise.reject(new Error('killed'));
    await expect(drive(run, { wait: jitter(writes) })).rejects.toThrow('killed');
    delete store.putIfAbsent;
    expect((await salvageRun(store, run, {})).damaged).toEqual([]);
    const stored = [...store.values.keys()].filter((key) => key.includes('/replies/')).length;
    expect((await drive(run)).requests).toHaveLength(totals.calls - stored);
    expect(contents(run)).toEqual(contents(whole));
  }
});

test.each([
  [{ maxCalls: 20 }, '--max-calls', ({ totals }) => expect(totals.calls).toBe(16)],
  [{ maxCalls: 45 }, '--max-calls', ({ totals }) => expect(totals.calls).toBe(40)],
  [{ maxTotalTokens: 200 }, '--max-total-tokens', ({ finished }) => expect(finished).toBe(2)],
  [{ maxTime: '5s' }, '--max-time', ({ totalSeconds }) => expect(totalSeconds).toBe(5)],
  [{ patience: 2 }, '--patience', ({ generation, lastGain }) => expect(generation - lastGain.generation).toBe(2)],
])('%j holds with generations in flight, and only chooses where the run stops', async (limits, reason, check) => {
  const run = await newRun(PLAIN, limits);
  const stopped = await drive(run, { wait: jitter(1) });
  expect(stopped.stop).toContain(reason);
  expect(stopped.totals.calls).toBe(stopped.requests.length);
  check(stopped);

  const generations = stopped.finished + 4;
  await run.note(await changeRun(run, await run.state(), { generations, maxCalls: 1e4, maxTotalTokens: 1e6 }));
  expect((await drive(run)).rows).toEqual((await drive(await newRun(PLAIN, { generations }))).rows);
});

const BROKEN = '```game\nsay oops\n```';
const breaking = (share) => (request) =>
  request.messages.length === 2 && new Random(request.seed).next() < share ? BROKEN : player(request);

test.each([8, 32, 50])(
  'repairs never pass --max-calls %i, and cost it no generation that would fit',
  async (maxCalls) => {
    for (const share of [0, 0.3, 1]) {
      const runs = [
        await newRun({ ...PLAIN, repair: true }, { maxCalls }),
        await newRun({ ...PLAIN, repair: true }, { maxCalls }),
      ];
      for (const [seed, run] of runs.entries()) {
        const { requests, totals } = await drive(run, { wait: jitter(seed), answer: breaking(share) });
        expect(totals.calls).toBe(requests.length);
        expect(totals.calls).toBeLessThanOrEqual(maxCalls);
        expect(totals.calls).toBeGreaterThan(maxCalls - 8);
        if (share > 0) expect(totals.repaired > 0).toBe(maxCalls > 8);
      }
      expect(contents(runs[0])).toEqual(contents(runs[1]));
    }
  },
);

test('a generation that began without repairs ends without them, and a higher cap gives them to the next', async () => {
  const run = await newRun({ ...PLAIN, repair: true }, { maxCalls: 8 });
  const wait = (_, number) => (number === 1 ? Promise.reject(new Error('down')) : undefined);
  await expect(drive(run, { wait, answer: breaking(1) })).rejects.toThrow('down');
  await run.note(await changeRun(run, await run.state(), { maxCalls: 24 }));
  const { rows } = await drive(run, { answer: breaking(1) });
  expect(rows.map(({ calls }) => calls)).toEqual([...Array(8).fill(1), ...Array(8).fill(2)]);
});

test.each([
  [{ maxCost: 0.2 }, { maxCost: 100 }, PLAIN],
  [{ targetScore: 3 }, { targetScore: 99 }, { ...PLAIN, refinerCalls: 1, librarySize: 5, lag: 4 }],
])(
  'a run ends by %j with the last generation that made a call, and the open ones are not used up',
  async (limits, more, settings) => {
    const server = await scriptedServer(async (body, index) => {
      if (index === 40 && limits.targetScore) await confirmTarget(run, run.plan, 3);
      return completion(player(body), 'stop', { prompt_tokens: 100, completion_tokens: 20, cost: 0.01 });
    });
    const servers = serversOf({ concurrency: 2 }, pairEndpoints({ llm: 'm', baseUrl: server.baseUrl }));
    const run = await newRun(settings, { generations: 12, ...limits }, servers);
    const chatOf = (opened) => openPanel(opened, {});
    const { finished, stop, rows, totals } = await drive(run, { chatOf });
    const asked = (all) =>
      new Set(all.filter(({ origin }) => origin === 'model').map(({ generation }) => generation)).size;
    expect(stop).toMatch(/--max-cost|--target-score/);
    expect([finished, totals.calls, await pendingReplies(run, finished)]).toEqual([
      asked(rows),
      server.calls.length,
      0,
    ]);
    // Each call costs the same whatever its tokens.
    if (limits.maxCost) expect([18, 19, 20]).toContain(totals.calls);
    else expect(totals.calls).toBeLessThanOrEqual(42);

    await run.note(await changeRun(run, await run.state(), more));
    expect(asked((await drive(run, { chatOf })).rows)).toBe(12);
  },
);

test('once a problem is solved no generation begins, and those in flight are counted', async () => {
  const run = await newRun(PLAIN, {});
  const { finished, stop, totals, requests } = await drive(run, { solvedAt: 4 });
  const first = (await run.summaries(finished)).findIndex(({ exact }) => exact);
  expect([finished, stop, totals.calls]).toEqual([first + 3, 'solved', requests.length]);
});

test('a failure waits for the replies of the other open generations, and a lower cap must allow for them', async () => {
  const run = await newRun(PLAIN, { generations: 6 });
  let paid = 0;
  const wait = (_, number) => (number === 1 ? Promise.reject(new Error('down')) : ticks(number).then(() => paid++));
  await expect(drive(run, { wait })).rejects.toThrow('down');
  expect(paid).toBeGreaterThanOrEqual(15);
  const state = await run.state();
  expect(await pendingReplies(run, state.finished)).toBe(paid - 8 * state.finished);
  await expect(changeRun(run, state, { maxCalls: 8 })).rejects.toThrow('begun');
  expect((await drive(run)).requests).toHaveLength(48 - paid);
});

test('a long run continues as new with no child open, and no result changes', async () => {
  const settings = { ...PLAIN, samples: 1 };
  const { histories, finished, rows } = await drive(await newRun(settings, { generations: 30 }), { wait: jitter(2) });
  expect([histories, finished]).toEqual([2, 30]);
  const run = await newRun(settings, { generations: 15 });
  await drive(run);
  await run.note(await changeRun(run, await run.state(), { generations: 30 }));
  expect((await drive(run)).rows).toEqual(rows);
});

test("however advice races with a generation's start, it is shown from just the generation that it names", async () => {
  const property = fc.asyncProperty(fc.array(fc.nat(60), { minLength: 1, maxLength: 3 }), async (moments) => {
    const run = await newRun({ ...PLAIN, samples: 1 }, { generations: 6 });
    const { store } = run.records;
    const random = new Random(...moments);
    store.putIfAbsent = async (...args) => (
      await ticks(random.int(4)),
      MemoryStore.prototype.putIfAbsent.apply(store, args)
    );
    const steering = moments.map(
      async (moment, index) => (await ticks(moment), addAdvice(run.records, `Tip ${index}.`)),
    );
    const [, ...given] = await Promise.all([drive(run), ...steering]);
    expect(new Set(await allAdvice(run.records))).toEqual(new Set(given));
    for (const [key, record] of Object.entries(contents(run)).filter(([key]) => key.includes('/replies/'))) {
      const number = 1 + Number(/generations\/(\d+)/.exec(key)[1]);
      for (const { text, fromGeneration } of given) expect(record.includes(text)).toBe(number >= fromGeneration);
    }
  });
  await fc.assert(property, { numRuns: 25 });
});

test('advice for a run that has ended waits for its next generation, and is bounded', async () => {
  const run = await newRun({ ...PLAIN, proposer: 'guided' }, { generations: 2 });
  await drive(run);
  for (const text of ['Use a.', 'Use b.'])
    expect(await addAdvice(run.records, text)).toEqual({ text, fromGeneration: 3 });
  await expect(addAdvice(run.records, 'x'.repeat(7990))).rejects.toThrow('room for 7988');
  await run.note(await changeRun(run, await run.state(), { generations: 3 }));
  const { requests } = await drive(run);
  expect(new Set(requests.map(({ messages }) => /Use a[^]*Use b/.test(messages.at(-1).content)))).toEqual(
    new Set([true]),
  );
});
