import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { discover, exportRun, fit, predict, previewDiscovery, report, resume, status } from '../../../../index.js';
import { refine } from '../../../../lib/coevo/island.js';
import { begin } from '../../../../lib/coevo/start.js';
import { openHome } from '../../../../lib/home.js';
import { planDynamics } from '../../../../lib/searches/dynamics/plan.js';
import { conclude, openSearch, select } from '../../../../lib/searches/dynamics/search.js';
import { Run } from '../../../../lib/store/run.js';
import { toCsv } from '../../../../lib/tables/csv.js';
import { file, scratch } from '../../../support/models.js';
import { completion, scriptedServer } from '../../chat/scripted.js';
import { pendulum, simulate } from '../../equations/dynamics/systems.js';

const equation = 'dx/dt = v; dv/dt = -a*sin(x) - b*v';
const swings = (count) =>
  Array.from({ length: count }, (_, index) => simulate(pendulum, [2.5 - index, 0.3], { rows: 60 }));
/** With the trajectories' rows interleaved. */
const csvOf = (tables) =>
  file(
    'swings.csv',
    toCsv([
      ['x', 'v', 't', 'trial'],
      ...tables[0].flatMap((_, row) => tables.map((rows, index) => [...rows[row], `trial ${index}`])),
    ]),
  );

async function searched(tables, options = {}, folder = scratch(), name = 'a') {
  const { store, folder: home } = openHome({ home: folder });
  const plan = await planDynamics(store, csvOf(tables), { dynamics: 't', by: 'trial', islands: 1, ...options }, {});
  const run = await Run.create(
    store,
    { name, stem: '' },
    { kind: 'dynamics', generations: plan.limits.generations, plan },
  );
  const search = await openSearch(store, run);
  search.problem.refineWork = 2e8;
  await begin(search, [], undefined);
  for (;;) {
    const { finished: generation, generations, stop } = await run.state();
    if (stop || generation >= generations) return { home, plan, findings: await conclude(store, run, generation) };
    await refine(search, { generation, island: 0 });
    await select(search, generation, 1);
  }
}

test.each([1, 4])('no held-out row of %i trajectories reaches the search or the pick', async (count) => {
  const tables = swings(count);
  const first = await searched(tables, { generations: 1 });
  const spoilt = tables.map((rows, index) =>
    rows.map(([x, v, t], row) => (row < first.plan.kept[index] ? [x, v, t] : [x + t, -v, t])),
  );
  const second = await searched(spoilt, { generations: 1 });
  expect(first.plan.kept.toSorted()).toEqual(count === 1 ? [51] : [0, 60, 60, 60]);
  const seen = ({ findings: { front, pick } }) => [pick, front.map(({ python, train }) => [python, train])];
  expect(seen(second)).toEqual(seen(first));
  const [right, wrong] = [first, second].map(({ findings: { front, pick } }) => front[pick].heldOut.nmse);
  expect(right).toBeLessThan(0.01);
  expect(wrong).toBeGreaterThan(1);
});

test('a search stops once only noise is left, and its page draws each state of each trajectory', async () => {
  const { home } = await searched(swings(2));
  const { reason, best } = await status('a', { home });
  expect(reason).toMatch(/leaves only noise/);
  expect(best.python).toMatch(/def equation\(x, v\):[^]*return \(\n +v,\n.*np\.sin\(x\).*,\n +\)/);
  const out = join(scratch(), 'page.html');
  await report(['a'], { home, out });
  const [, section] = /<h2>Trajectories([^]*?)<\/section>/.exec(readFileSync(out, 'utf8'));
  expect([/class="line /g, /class="dashes /g].map((mark) => section.match(mark).length >= 4)).toEqual([true, true]);
});

test('a report on two searches sets their errors on the same held-out rows side by side', async () => {
  const [home, out] = [scratch(), join(scratch(), 'page.html')];
  await searched(swings(1), { generations: 1 }, home, 'a');
  await searched(swings(1), { generations: 1, maxComplexity: 5 }, home, 'b');
  await report(['a', 'b'], { home, out });
  const [, section] = /<h2>Differential equations([^]*?)<\/section>/.exec(readFileSync(out, 'utf8'));
  expect(section.split('</table>')[0].match(/swings.csv, held out/g)).toHaveLength(1);
  expect(readFileSync(out, 'utf8')).not.toMatch(/no winner/);
  expect(section.match(/aria-label="The equation of [ab]"/g)).toHaveLength(2);
});

test('a saved fit integrates new starts from their first rows, and exports its Python', async () => {
  const home = scratch();
  const result = await fit(csvOf(swings(3)), { home, name: 'f', equation, dynamics: 't', by: 'trial' });
  expect(result.constants).toEqual({ a: expect.closeTo(2.2, 1), b: expect.closeTo(0.3, 2) });
  expect(result.starts.map(({ x }) => x)).toEqual([2.5, 1.5, 0.5].map((x) => expect.closeTo(x, 1)));

  const truth = [1, -2].map((x) => simulate(pendulum, [x, 1], { rows: 30, noise: 0 }));
  const times = truth.map((rows) => rows.map(([x, v, t], row) => (row ? [null, null, t] : [x, v, t])));
  const { states } = await predict('f', csvOf(times), { home });
  const wanted = (state) => truth[0].flatMap((_, row) => truth.map((rows) => expect.closeTo(rows[row][state], 1)));
  expect(states.map(({ predictions }) => predictions)).toEqual([wanted(0), wanted(1)]);

  const out = scratch();
  await exportRun('f', { home, out });
  expect(readFileSync(join(out, 'equation.py'), 'utf8')).toBe(result.python);
});

test('a mistyped value is named by its line, and does not move the constants', async () => {
  const tables = swings(2);
  const fitted = () => fit(csvOf(tables), { equation, dynamics: 't', by: 'trial' });
  const clean = await fitted();
  tables[1][20][0] += 10;
  const { constants, notes } = await fitted();
  expect(clean.notes).toEqual([]);
  expect(notes).toEqual([expect.stringMatching(/in "x": "?line 43"?\./)]);
  expect(Math.abs(constants.a - clean.constants.a)).toBeLessThan(clean.standardErrors.a);
});

test('each constant gets its unit, and a search gives a constant to a term that needs one', async () => {
  const options = { dynamics: 't', by: 'trial', units: 'x=1,v=1/s,t=s' };
  const fitted = await fit(csvOf(swings(1)), { equation, ...options });
  expect([fitted.units, fitted.unitsBalance]).toEqual([{ a: '1/s^2', b: '1/s' }, true]);
  const wrong = await fit(csvOf(swings(1)), { equation, ...options, units: 'x=1,v=m/s,t=s' });
  expect(wrong.warnings).toEqual([expect.stringMatching(/do not balance/)]);

  const decay = [[simulate((x) => [-x, x], [3, 0], { rows: 60 })], { generations: 1, units: 'x=g,v=g,t=h' }];
  const { front, pick } = (await searched(...decay)).findings;
  expect([Object.values(front[pick].units), front[pick].unitsBalance]).toEqual([['1/h', '1/h'], true]);
});

test('a bound holds, the other constants make up for it, and the result says so', async () => {
  const options = { equation, dynamics: 't', by: 'trial' };
  const bound = await fit(csvOf(swings(1)), { ...options, bounds: 'b=0.4:' });
  const fixed = await fit(csvOf(swings(1)), { ...options, equation: equation.replace('b*v', '0.4*v') });
  expect(bound.constants).toEqual({ a: expect.closeTo(fixed.constants.a, 3), b: 0.4 });
  expect([bound.intervals.b[0], bound.warnings]).toEqual([0.4, [expect.stringMatching(/A bound stops b/)]]);
});

test('the robust loss names strays that come in a run or at an end', async () => {
  const tables = swings(1);
  const fitted = (loss) => fit(csvOf(tables), { equation, dynamics: 't', by: 'trial', loss });
  const clean = await fitted('robust');
  for (const row of [0, 20, 21, 22, 59]) tables[0][row][0] += 0.5;
  const [plain, robust] = [await fitted('squares'), await fitted('robust')];
  expect([clean.strays, robust.strays]).toEqual([[], [2, 22, 23, 24, 61]]);
  expect(robust.degreesOfFreedom).toBe(clean.degreesOfFreedom - 5);
  const miss = ({ constants }) => Math.abs(constants.b - clean.constants.b) / clean.standardErrors.b;
  expect(miss(robust)).toBeLessThan(1);
  expect(robust.train.states.x).toBeLessThan(plain.train.states.x / 10);
});

test('given uncertainties are absolute, from columns or typed beside the values', async () => {
  const [rows] = swings(1);
  const fitted = (header, cells, uncertainty) =>
    fit(file('rows.csv', [header, ...rows.map(cells)].join('\n')), { equation, dynamics: 't', uncertainty });
  const columns = (uncertainty) => fitted(['x', 'v', 't', 'p', 'q'], (row) => [...row, 0.01, 0.1], uncertainty);
  const [right, loose, mixed] = [await columns('p'), await columns('q'), await columns('v=q,x=p')];
  expect(right.chiSquare / right.degreesOfFreedom).toBeCloseTo(1, 0);
  expect([right.degreesOfFreedom, right.warnings]).toEqual([116, []]);
  expect(loose.standardErrors.a / right.standardErrors.a).toBeCloseTo(10, 2);
  expect(loose.warnings).toEqual([expect.stringMatching(/uncertainties may be too large/)]);
  const typed = await fitted(['x', 'v', 't'], ([x, v, t]) => [`${x} ± 0.01`, `${v} ± 0.1`, t]);
  expect(typed.chiSquare).toBeCloseTo(mixed.chiSquare, 4);
  await expect(columns('x=p')).rejects.toThrow(/gives "v" no columns/);
});

test('with --shared, each trajectory has the other constants to itself, also in predict', async () => {
  const home = scratch();
  const frictions = [0.1, 0.6, 2];
  const tablesWith = (noise) =>
    frictions.map((b) => simulate((x, v) => [v, -2.2 * Math.sin(x) - b * v], [2, b], { rows: 50, noise }));
  const options = { home, name: 'f', equation, dynamics: 't', by: 'trial', shared: ['a'] };
  const { constants, groups, degreesOfFreedom, expression } = await fit(csvOf(tablesWith(0.01)), options);
  expect(constants).toEqual({ a: expect.closeTo(2.2, 1) });
  expect(Object.values(groups).map((own) => own.constants.b)).toEqual(frictions.map((b) => expect.closeTo(b, 1)));
  expect([degreesOfFreedom, expression]).toEqual([300 - 6 - 4, expect.stringMatching(/2\.\d+\*sin\(x\) - b\*v/)]);

  const truth = tablesWith(0);
  const { predictions, curveIntervals, intervals, notes } = await predict('f', csvOf([...truth, truth[0]]), { home });
  const last = truth.map((rows) => rows.at(-1)[0]);
  expect(predictions.slice(-4)).toEqual([...last.map((x) => expect.closeTo(x, 1)), null]);
  expect(notes.join()).toMatch(/group that was not fitted/);
  // At the start, which is exact, only a measurement's noise is left.
  const half = ([low, high]) => (high - low) / 2;
  expect([half(curveIntervals[0]), half(intervals[0])]).toEqual([0, expect.closeTo(0.0196, 2)]);
  last.forEach((x, at) =>
    expect(Math.abs(x - predictions.at(at - 4))).toBeLessThan(2 * half(curveIntervals.at(at - 4))),
  );
});

test('bad input is refused with its place and a way out', async () => {
  const [table, home] = [csvOf(swings(2)), scratch()];
  const refusal = (options) =>
    fit(table, { home, equation, dynamics: 't', by: 'trial', ...options }).catch(({ message }) => message);
  expect(await refusal({ by: undefined })).toMatch(/line \d+: "t" goes back.*--by/);
  expect(await refusal({ dynamics: 'time' })).toMatch(/no column "time".*--dynamics/);
  expect(await refusal({ equation: 'x = a*v' })).toMatch(/dx\/dt = …/);
  expect(await refusal({ equation: "x' = a*log(-1 - x^2)" })).toMatch(/cannot be integrated/);
  expect(await refusal({ start: 'c=1' })).toMatch(/"c".*a, b/);
  expect(await refusal({ target: 'x' })).toMatch(/--target is for an equation without --dynamics/);
  await expect(discover(table, { home, dynamics: 't', form: 'f(x)' })).rejects.toThrow(/--form is for an equation/);
  expect(await refusal({ equation: 'dx/dt = a*v', dynamics: undefined, by: undefined })).toMatch(/--dynamics/);
  await expect(discover(table, { home, dynamics: 't', by: 'trial', guess: ['dz/dt = x'] })).rejects.toThrow('dz/dt');
});

test('a model is asked for a rate of each state', async () => {
  const options = {
    dynamics: 't',
    by: 'trial',
    llm: 'm',
    baseUrl: 'http://127.0.0.1:9/v1',
    librarySize: 0,
    about: 'A pendulum.',
  };
  const { requests } = await previewDiscovery(csvOf(swings(1)), options);
  expect(JSON.stringify(requests)).toMatch(/differential equations.*A pendulum/);
});

test("a model's system is fitted and picked, and the run can be taken further", async () => {
  const code = 'dx/dt = v\ndv/dt = -g*np.sin(x) - k*v';
  const server = await scriptedServer(({ messages }) =>
    completion(
      messages.at(-1).content.includes('numbered list')
        ? '1. A pendulum\n2. With friction\n3. Or without'
        : `Description: A pendulum.\nFormula: $$x$$\nCode:\n\`\`\`python\n${code}\n\`\`\``,
    ),
  );
  const home = scratch();
  const small = { generations: 1, islands: 1, samples: 1, refinerCalls: 0, librarySize: 0 };
  const result = await discover(csvOf(swings(2)), {
    home,
    name: 'a',
    dynamics: 't',
    by: 'trial',
    llm: 'm',
    baseUrl: server.baseUrl,
    ...small,
  });
  expect(result.totals.valid).toBeGreaterThan(0);
  expect(Object.values(result.best.constants).sort((a, b) => a - b)).toEqual([
    expect.closeTo(-2.2, 1),
    expect.closeTo(-0.3, 1),
  ]);
  const further = await resume('a', { home, generations: 2 });
  expect([further.generations.length, further.best.form]).toEqual([2, result.best.form]);
});
