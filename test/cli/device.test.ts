import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { planEvolution } from '../../lib/searches/evolve/plan.js';
import { sample, unitName } from '../../lib/searches/evolve/work/sample.js';
import { openHome } from '../../lib/home.js';
import { flagOf } from '../../lib/settings.js';
import { Run } from '../../lib/store/run.js';
import { hostOf } from '../../workers/host.js';
import { serve } from '../lib/mock-hub.js';
import { easyTask, skerry, start } from '../support/cli.js';
import { file, scratch, tiny } from '../support/models.js';
import { canImitate, H100, withCards } from '../support/nvidia.js';

vi.mock('../../activities/adapter.js', () => ({ activity: (work) => work }));

const task = file('easy.jsonl', easyTask(10));
const small = {
  population: 4,
  islands: 2,
  generations: 1,
  batch: 1,
  maxTokens: 2,
  sigma: 0.1,
  sigmaGains: 0.1,
  step: 10,
  stopAt: 99,
};
const flags = Object.entries(small).flatMap(([name, value]) => [flagOf(name), value]);
const evolveArgs = (home, device) => [
  'evolve',
  task,
  '--model',
  tiny(),
  ...flags,
  ...(device ? ['--device', device] : []),
  '--name',
  'r',
  '--home',
  home,
  '--json',
];
const NO_GPU = { CUDA_VISIBLE_DEVICES: '-1', VK_DRIVER_FILES: join(scratch(), 'none.json') };
const device = process.env.SKERRY_TEST_GPU;

async function refusal(args, env) {
  const { code, stderr } = await start(args, env).ended;
  expect(code).toBe(2);
  return stderr;
}

async function created(home) {
  const plan = await planEvolution(home.store, [task], { ...small, model: tiny() });
  return Run.create(home.store, { name: 'r' }, { kind: 'evolve', generations: 1, plan });
}

test.runIf(process.platform === 'linux')(
  'a device that is not there is refused with a way to get it, and nothing is recorded',
  async () => {
    const home = openHome({ home: scratch() });
    expect(await refusal(evolveArgs(home.folder, 'cuda'), NO_GPU)).toMatch(
      /--device cuda.*(nvidia-smi|driver).*--device cpu/s,
    );
    expect(await Run.names(home.store)).toEqual([]);

    const run = await created(home);
    const resume = ['resume', 'r', '--device', 'webgpu', '--home', home.folder];
    expect(await refusal(resume, NO_GPU)).toMatch(/--device webgpu cannot be used.*driver.*--device cpu/s);
    const mixed = ['resume', 'r', '--device', 'cpu', '--patience', 3, '--home', home.folder];
    expect(await refusal(mixed)).toContain('--patience is for');
    expect((await run.state()).device).toBeUndefined();
  },
);

const deviceLines = ({ stderr }) => stderr.split('\n').filter((line) => line.startsWith('Device: '));

test('a new run says once which device it chose and why, records it, and resumes there', async () => {
  const home = openHome({ home: scratch() });
  const first = await start(evolveArgs(home.folder), NO_GPU).ended;
  expect(deviceLines(first)).toEqual([expect.stringMatching(/^Device: cpu, since /)]);
  expect((await Run.open(home.store, 'r')).plan.settings.device).toBe('cpu');
  const second = await skerry('resume', 'r', '--generations', 2, '--home', home.folder);
  expect(deviceLines(second)).toEqual(['Device: cpu, which the run last used']);
});

test.runIf(canImitate)(
  'a card whose libraries cannot be fetched gives way to the processor, with the remedy',
  async () => {
    const mirror = await serve((_, response) => response.writeHead(404).end());
    const env = withCards([H100], { SKERRY_PYPI_MIRROR: mirror.url });
    const args = ['score', task, '--model', tiny(), '--max-tokens', 2, '--home', scratch()];
    const scored = await start(args, env).ended;
    expect(scored.code).toBe(0);
    expect(deviceLines(scored)).toEqual([expect.stringMatching(/^Device: cpu, since .*404.*SKERRY_PYPI_MIRROR/)]);
    expect(await refusal([...args, '--device', 'cuda'], env)).toMatch(/404.*SKERRY_PYPI_MIRROR.*--device cpu/);
  },
);

test.runIf(process.env.VK_DRIVER_FILES?.includes('lvp_icd'))('a software driver does not pass as a GPU', async () => {
  const args = ['score', task, '--model', tiny(), '--device', 'webgpu', '--home', scratch()];
  expect(await refusal(args, { SKERRY_SOFTWARE_GPU: '' })).toMatch(/only a software driver/);
});

describe.runIf(device)('on a GPU', () => {
  test('a run reports what the processor gives for its winner, and moves only when told to', async () => {
    const home = scratch();
    const { json, stderr } = await skerry(...evolveArgs(home, device));
    expect(stderr).toContain(`Device: ${device}`);
    expect(json.status).toBe('completed');

    const scored = async (...rest) =>
      (await skerry('score', task, '--run', 'r', '--home', home, '--json', ...rest)).json.items;
    const items = await scored('--device', device);
    expect(items).toHaveLength(10);
    expect(items).toEqual(await scored('--device', 'cpu'));

    const extend = ['resume', 'r', '--generations', 2, '--home', home, '--json'];
    expect(await refusal(extend, NO_GPU)).toContain(`--device ${device}`);
    expect((await start([...extend, '--device', 'cpu'], NO_GPU).ended).json.generations).toHaveLength(2);
  });

  test('a local chat model writes its replies there', async () => {
    const table = file(
      'line.csv',
      `x,y\n${Array.from({ length: 30 }, (_, x) => `${x},${2 * x + Math.sin(7 * x)}`).join('\n')}`,
    );
    const brief = '--generations 1 --refiner-calls 0 --library-size 0 --islands 1 --max-tokens 2 --json'.split(' ');
    const { json, stderr } = await skerry(
      'discover',
      table,
      '--llm',
      `local:${tiny()}`,
      '--device',
      device,
      ...brief,
      '--home',
      scratch(),
    );
    expect(stderr).toContain(`Device: ${device}`);
    expect(json.totals.replyTokens).toBeGreaterThan(0);
  });
});

test("each GPU gets a process, and they share a generation's units", async () => {
  const home = openHome({ home: scratch() });
  const run = await created(home);
  // The processor stands in for two GPUs. The memory marks this test's processes.
  const host = hostOf(
    home,
    run,
    [0, 1].map((index) => ({ provider: 'cpu', index, memory: 1.234 })),
  );
  onTestFinished(host.close);
  await sample(run, 0);
  const evaluate = (island) => host.activities.model.evaluate({ run: 'r', generation: 0, island, unit: 0 });
  await Promise.all([0, 1].map(evaluate));
  for (const island of [0, 1]) expect((await run.generation(0).read(unitName(island, 0))).fitness).toHaveLength(2);
  const indices = execFileSync('ps', ['-eww', '-o', 'args'])
    .toString()
    .match(/(?<="index":)\d(?=,"memory":1\.234)/g);
  expect(indices.sort()).toEqual(['0', '1']);
});
