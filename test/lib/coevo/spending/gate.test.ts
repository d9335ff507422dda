import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { pairEndpoints, serversOf } from '../../../../lib/chat/endpoints.js';
import { propose } from '../../../../lib/coevo/island.js';
import { rowsOf } from '../../../../lib/coevo/results.js';
import { changeRun } from '../../../../lib/coevo/run/changes.js';
import { closeGeneration, termsOf } from '../../../../lib/coevo/run/records.js';
import { coevoResult } from '../../../../lib/coevo/run/status.js';
import { resolveSettings } from '../../../../lib/coevo/settings.js';
import { Gate } from '../../../../lib/coevo/spending/gate.js';
import { openPanel } from '../../../../lib/coevo/spending/panel.js';
import { confirmTarget } from '../../../../lib/coevo/spending/standing.js';
import { begin } from '../../../../lib/coevo/start.js';
import { InputError } from '../../../../lib/errors.js';
import { ProgramProblem } from '../../../../lib/programs/problem.js';
import { allFinished } from '../../../../lib/promises.js';
import { Run } from '../../../../lib/store/run.js';
import { salvageRun } from '../../../../lib/store/salvage.js';
import { completion, refusal, scriptedServer } from '../../chat/scripted.js';
import { embedder, MemoryStore, player, wordGame } from '../word-game.js';

/** Charges $3 and $15 for a million tokens, and writes `length(index)` tokens unless the cap comes first. */
async function shop({ length = () => 400, statesCost = false, fault = () => undefined } = {}) {
  const till = { charged: 0, inFlight: 0, mostInFlight: 0 };
  const server = await scriptedServer(async (body, index) => {
    till.mostInFlight = Math.max(till.mostInFlight, ++till.inFlight);
    await sleep(5);
    till.inFlight--;
    const [prompt, written] = [
      Math.ceil(JSON.stringify(body.messages).length / 3),
      Math.min(length(index), body.max_tokens),
    ];
    const cost = (3 * prompt + 15 * written) / 1e6;
    const usage = { prompt_tokens: prompt, completion_tokens: written, ...(statesCost && { cost }) };
    till.charged += cost;
    if (written < length(index)) return completion('', 'length', usage);
    return completion(player(body), fault(index) ?? 'stop', usage);
  });
  return Object.assign(till, server);
}

function newRun(flags, limits, search = {}, store = new MemoryStore()) {
  const plan = {
    seed: 1,
    search: resolveSettings({ tree: [], librarySize: 0, refinerCalls: 0, repair: false, ...search }),
    llm: { kind: 'server', settings: serversOf({}, pairEndpoints({ llm: 'm', ...flags })) },
    limits: { generations: 30, maxCalls: 1000, ...limits },
    ideas: [],
    notes: [],
  };
  return Run.create(store, { name: 'r' }, { kind: 'improve', generations: plan.limits.generations, plan });
}

/** Goes through a run's units, as a new process would. */
async function drive(run, { changes, env = {}, problem = wordGame() } = {}) {
  if (changes) await run.note(await changeRun(run, await run.state(), changes));
  const { llm } = run.plan;
  const models = llm.settings.others && [llm.settings, ...llm.settings.others].map(({ model }) => model);
  const search = { seed: 1, settings: run.plan.search, records: run.records, problem, models };
  const chat = await openPanel(run, env);
  await begin(search, [], embedder);
  for (let state; !(state = await run.state()).stop && state.finished < state.generations;) {
    const generation = state.finished;
    await allFinished([0, 1].map((island) => propose(search, { generation, island }, { chat, embedder })));
    await closeGeneration(run, generation, 1, ([best]) => ({ leader: null, merit: best?.score ?? null, tolerance: 0 }));
  }
  const [state, rows] = [await run.state(), []];
  for await (const row of rowsOf(search, state.finished)) rows.push(row);
  return { ...(await coevoResult(run, state, state.failure ? 'failed' : 'completed')), rows };
}

test.each([
  ['a price', { price: '3,15' }, {}],
  ["the server's figures", {}, { statesCost: true }],
  ["the server's figures, over a price that is too low", { price: '1,5' }, { statesCost: true }],
])('by %s, a run spends nearly all of its cap and no more, and goes on under a higher one', async (_, flags, kind) => {
  const server = await shop(kind);
  const run = await newRun({ baseUrl: server.baseUrl, ...flags }, { maxCost: 0.3 });
  for (const [maxCost, changes] of [[0.3], [0.4, { maxCost: 0.4 }]]) {
    const { spending, reason, totals } = await drive(run, { changes });
    expect(server.charged).toBeLessThanOrEqual(maxCost);
    expect(server.charged).toBeGreaterThan(maxCost - 0.02);
    expect(spending.cost).toBeCloseTo(server.charged, 9);
    expect(reason).toContain(`--max-cost ${maxCost}`);
    expect(totals).toMatchObject({ calls: server.calls.length, proposals: server.calls.length, cutOff: 0 });
  }
  expect(server.mostInFlight).toBeGreaterThan(1);
  await expect(drive(run, { changes: { timeout: 9 } })).rejects.toThrow('Raise that limit too');
});

test('the cap holds when replies suddenly use all their tokens, and a lowered token cap costs no proposal', async () => {
  const server = await shop({ length: (index) => (index < 8 ? 50 : 9000) });
  const { spending, totals } = await drive(await newRun({ baseUrl: server.baseUrl, price: '3,15' }, { maxCost: 1 }));
  expect(server.charged).toBeLessThanOrEqual(1);
  expect(spending.cost).toBeCloseTo(server.charged, 9);
  expect(server.calls.length).toBeGreaterThan(totals.calls);
  expect(totals.proposals).toBeGreaterThan(8);
  expect(totals.cutOff).toBe(0);
});

test('with money to spare, all calls go at once with the whole token cap, and a reply that broke off is paid', async () => {
  const server = await shop({ statesCost: true, fault: (index) => (index === 2 ? 'error' : undefined) });
  const run = await newRun({ baseUrl: server.baseUrl, price: '3,15' }, { maxCost: 100, generations: 1 });
  const { spending } = await drive(run);
  expect(server.calls.map(({ body }) => body.max_tokens)).toEqual(Array(9).fill(32_768));
  expect(server.mostInFlight).toBeGreaterThan(4);
  expect(spending).toMatchObject({ cost: expect.closeTo(server.charged, 9), reserved: 0, codeCalls: 8 });
});

test('calls that a kill lost, or that another worker makes, count at their worst and leave money to go on', async () => {
  const server = await shop();
  const run = await newRun({ baseUrl: server.baseUrl, price: '3,15' }, { maxCost: 0.4 });
  const call = {
    model: { name: 'm', price: '3,15' },
    request: { messages: [{ content: 'x' }] },
    cap: 32_768,
    generation: 0,
  };
  const gates = [1, 2].map(() => new Gate(run, termsOf(run, { generations: 1 })));
  const lost = await Promise.all(gates.map((gate) => gate.admit(call)));
  const worst = ((lost[0].cap + lost[1].cap) * 15) / 1e6;
  const { spending, reason } = await drive(run);
  expect(reason).toContain('more on lost calls');
  expect(spending.reserved).toBeGreaterThanOrEqual(worst);
  expect(server.charged + worst).toBeLessThanOrEqual(0.4);
  expect(server.charged).toBeGreaterThan(0.1);
});

test('a cap on unknown cost is refused after one call, which a later price counts', async () => {
  const server = await shop();
  const run = await newRun({ baseUrl: server.baseUrl }, { maxCost: 5, generations: 1 });
  await expect(drive(run)).rejects.toThrow(InputError);
  await expect(drive(run, { changes: { maxCost: 9 } })).rejects.toThrow('--price');
  expect(server.calls).toHaveLength(1);
  expect((await coevoResult(run, { ...(await run.state()), failure: 'x' }, 'failed')).isRefused).toBe(true);
  const { spending } = await drive(run, { changes: { price: '3,15' } });
  expect([server.calls.length, spending.cost]).toEqual([8, expect.closeTo(server.charged, 9)]);
});

test('a run whose cap pays for no call has failed, and one with no cap and no price has an unknown cost', async () => {
  const server = await shop();
  const poor = await drive(await newRun({ baseUrl: server.baseUrl, price: '3,15' }, { maxCost: 0.001 }));
  expect([server.calls.length, poor.status, poor.reason]).toEqual([
    0,
    'failed',
    expect.stringContaining('higher --max-cost'),
  ]);
  const run = await newRun({ baseUrl: server.baseUrl }, { generations: 1 });
  expect((await drive(run)).spending).toMatchObject({
    cost: null,
    models: [{ calls: 8, cost: null, cachedTokens: null }],
  });
  // A cap that is added later counts what came before it.
  await drive(run, { changes: { generations: 30, price: '3,15', maxCost: 0.1 } });
  expect(server.charged).toBeLessThanOrEqual(0.1);
});

test('a replay is cut short where the run was, and counts the calls of trees that gave no proposal', async () => {
  const [server, store] = [await shop(), new MemoryStore()];
  const start = (store) =>
    newRun({ baseUrl: server.baseUrl, price: '3,15' }, { maxCost: 0.2 }, { tree: [2, 2] }, store);
  const first = await drive(await start(store));
  expect(first.totals.calls).toBe(server.calls.length);
  expect(first.totals.calls).toBeGreaterThan(2 * first.totals.proposals);
  expect(first.rows.map(({ reason }) => reason ?? 'Ten').every((reason) => reason.startsWith('Ten'))).toBe(true);

  const copy = new MemoryStore();
  const run = await newRun(
    { baseUrl: server.baseUrl },
    { generations: first.generations.length },
    { tree: [2, 2] },
    copy,
  );
  for (const [key, value] of store.values) if (key.includes('/replies/')) copy.values.set(key, value);
  expect((await drive(run)).rows).toEqual(first.rows);
  expect(server.calls).toHaveLength(first.totals.calls);
});

test('a salvaged copy keeps the bills, but not a target that was confirmed in a generation which it drops', async () => {
  const server = await shop({ statesCost: true });
  const run = await newRun({ baseUrl: server.baseUrl }, { targetScore: 3, generations: 2 });
  await drive(run);
  await confirmTarget(run, run.plan, 3);
  const { store } = run.records;
  await salvageRun(store, run, { generations: 1, name: 'copy' });
  const { reason, totals, spending } = await drive(await Run.open(store, 'copy'));
  expect([reason, totals.calls, spending.cost]).toEqual([null, 16, expect.closeTo(server.charged, 9)]);
});

test('a repair that does not fit the context costs only its proposal, and leaves later replies their room', async () => {
  const tooLong = (cap) =>
    refusal(400, `The maximum context length is 40000 tokens, and you asked for ${cap} in the completion.`);
  const server = await scriptedServer(({ messages, max_tokens: cap }) => {
    if (messages.length === 2) return completion('```game\nsay oops\n```');
    return messages[1].content === firstAsked() && cap <= 4096 ? completion(player({ messages })) : tooLong(cap);
  });
  const firstAsked = () => server.calls[0].body.messages[1].content;
  const run = await newRun({ baseUrl: server.baseUrl }, { generations: 2 }, { repair: true, samples: 1 });
  const { status, rows } = await drive(run);
  expect([status, ...new Set(rows.map(({ reason }) => reason))].sort()).toEqual([
    'Ten letters, please.',
    'completed',
    null,
  ]);
  const caps = server.calls.filter(({ body }) => body.messages.length === 2).map(({ body }) => body.max_tokens);
  expect(caps).toEqual(Array(4).fill(32_768));
});

test('no call starts once the target is confirmed, and those in flight are scored', async () => {
  let confirming;
  const server = await scriptedServer(async (body) => {
    await (confirming ??= sleep(50).then(() => confirmTarget(run, run.plan, 3)));
    return completion(player(body));
  });
  const run = await newRun({ baseUrl: server.baseUrl }, { targetScore: 3 }, { samples: 10 });
  const { totals, reason } = await drive(run);
  expect([server.calls.length, totals.proposals, reason]).toEqual([8, 8, 'a candidate meets --target-score 3.']);
});

test.each([
  ['a lucky first measurement', [9, 2, 3, 1], false],
  ['a mean at the target that could be luck', [6, 4, 7, 5], false],
  ['a mean that is clearly past it', [7, 8, 9, 8], true],
  ['a steady score that equals it', [5, 5], true],
])('%s confirms a target of 5: %j, %s', async (_, scores, isConfirmed) => {
  for (const sign of [1, -1]) {
    const base = { ok: true, score: 0, standardError: 0, metrics: {}, program: 'start' };
    const subject = { minimize: sign < 0, repeats: 3, base, task: { program: 'a.py' } };
    const measure = async (_, number) => ({ ok: true, score: sign * scores[number], metrics: {}, feedback: '' });
    const confirmed = [];
    const problem = new ProgramProblem(subject, measure, { score: 5, confirm: async (score) => confirmed.push(score) });
    // Another candidate has a higher mean.
    await problem.evaluate('other', [], 20);
    expect(confirmed.length > 0).toBe(isConfirmed);
  }
});

test("each model gets its own key and all calls of its trees, and a failing one's message says how to drop it", async () => {
  let isDown = true;
  const a = await shop({ statesCost: true });
  const b = await scriptedServer((body) => (isDown ? refusal(404, 'No such model.') : completion(player(body))));
  const flags = { llm: ['a', 'b'], baseUrl: [a.baseUrl, b.baseUrl], keyVariable: ['KEY_A', 'none'] };
  const [env, store] = [{ KEY_A: 'secret-of-a', SKERRY_API_KEY: 'for-neither' }, new MemoryStore()];
  const run = await newRun(flags, { generations: 3 }, { tree: [1, 1] }, store);
  await expect(drive(run, { env })).rejects.toThrow('To go on without b, resume with --llm a.');
  isDown = false;
  const { rows, spending, totals } = await drive(run, { env });

  const keys = ({ calls }) => [...new Set(calls.map(({ body, headers }) => `${body.model} ${headers.authorization}`))];
  expect([keys(a), keys(b)]).toEqual([['a Bearer secret-of-a'], ['b undefined']]);
  expect([...store.values.values()].join()).not.toContain('secret-of-a');
  expect(rows.every(({ model, models }) => models.length === 1 && ['a', 'b'].includes(model))).toBe(true);
  const [ofA, ofB] = spending.models;
  expect([spending.cost, ofA.cost, ofB.cost]).toEqual([null, expect.closeTo(a.charged, 9), null]);
  expect([ofA.calls, ofA.codeCalls, ofA.valid + ofB.valid]).toEqual([a.calls.length, ofA.proposals, totals.valid]);
  expect(ofA.gains + ofB.gains).toBeGreaterThan(0);
});
