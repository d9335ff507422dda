import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { compiledFile } from '../../../lib/process/compiled.js';
import { hasCardOnBus } from '../../../lib/devices/cards.js';
import { scratch } from '../../support/models.js';
import { canImitate, H100, withCards } from '../../support/nvidia.js';

/** In a new process, since the loader reads its path only at the start. */
async function choose(env, settings = {}, options = {}) {
  const script = `
    import { chooseDevice, describeChoice } from '${pathToFileURL(compiledFile('lib/devices/choice.js'))}';
    const told = await chooseDevice(...${JSON.stringify([settings, options])}).then(
      (choice) => ({ ...choice, line: describeChoice(choice) }),
      (error) => ({ refusal: String(error) }),
    );
    console.log(JSON.stringify(told));`;
  const args = ['--input-type=module', '-e', script];
  return JSON.parse((await promisify(execFile)(process.execPath, args, { env: { ...process.env, ...env } })).stdout);
}

describe.runIf(canImitate)("with NVIDIA's driver", () => {
  test('every card is chosen with its free memory, and nothing is downloaded yet', async () => {
    const env = withCards([H100, H100]);
    const { gpus, line } = await choose(env, { gpuMemory: 20 });
    expect(line).toBe('Device: cuda, 2 × NVIDIA H100 (79 GB free each)');
    expect(gpus).toEqual(
      [0, 1].map((index) => ({ provider: 'cuda', index, name: 'NVIDIA H100', free: 79e9, memory: 20 })),
    );
    expect(readdirSync(env.SKERRY_CACHE)).toEqual([]);
  });

  test('work for one process takes the first usable card', async () => {
    const { gpus } = await choose(withCards(['GTX 1080:6.1:8000', H100, H100]), {}, { oneGpu: true });
    expect(gpus.map(({ index }) => index)).toEqual([1]);
  });

  test('CUDA_VISIBLE_DEVICES decides which cards count', async () => {
    const { line } = await choose(withCards([H100, 'T4:7.5:7450', H100], { CUDA_VISIBLE_DEVICES: '1' }));
    expect(line).toMatch(/^Device: cuda, T4 \(7\.\d GB free\)$/);
  });

  test('a card that cannot be used is left out and named, and the others share the run', async () => {
    const { gpus, line } = await choose(
      withCards([H100, 'NVIDIA H100:9.0:0', 'NVIDIA H100:9.0:40000', 'L4:8.9:23000']),
    );
    expect(gpus.map(({ index }) => index)).toEqual([0, 2, 3]);
    expect(line).toMatch(/2 × NVIDIA H100 \(40 to 79 GB free each\) and L4 \(23 GB free\)\..* GPU 1 .*OUT_OF_MEMORY/);
  });

  test.each([
    ['an old driver', [H100], { DRIVER: '12080' }, /up to 12\.8.*Update the driver to 580/],
    ['an old card', ['V100:7.0:16000'], { DRIVER: '12080' }, /V100.*capability 7\.0.*--device webgpu/],
    ['a new card with no kernels', ['B200:10.0:180000'], {}, /B200.*capability 10\.0.*--device webgpu/],
    ['a full card', ['T4:7.5:300'], {}, /only 300 MB free.*nvidia-smi/],
    ['a hidden card', [H100], { CUDA_VISIBLE_DEVICES: '-1' }, /CUDA_VISIBLE_DEVICES=-1.*Unset/],
    ['a half-updated driver', [H100], { FAULT: 'mismatch' }, /DRIVER_MISMATCH.*restart/],
    ['a driver that crashes', [H100], { FAULT: 'crash' }, /driver failed.*nvidia-smi/],
    ['a driver with no card', [], {}, /no NVIDIA card was found/],
  ])('%s gives way to the processor, unless cuda was asked for', async (_, cards, variables, why) => {
    const env = withCards(cards, variables);
    const { device, gpus, line } = await choose(env);
    expect([device, gpus]).toEqual(['cpu', []]);
    expect(line).toMatch(why);
    const { refusal } = await choose(env, { device: 'cuda' });
    expect(refusal).toMatch(why);
    expect(refusal).toMatch(/^InputError: --device cuda .* --device cpu\.$/);
  });
});

test("a card with no driver is seen on the bus, and NVIDIA's other chips are not taken for one", () => {
  const bus = scratch();
  const add = (slot, facts) => {
    mkdirSync(join(bus, slot));
    for (const [fact, value] of Object.entries(facts)) writeFileSync(join(bus, slot, fact), `${value}\n`);
  };
  add('audio', { vendor: '0x10de', class: '0x040300' });
  add('other-maker', { vendor: '0x8086', class: '0x030000' });
  expect(hasCardOnBus(bus)).toBe(false);
  add('card', { vendor: '0x10de', class: '0x030200' });
  expect(hasCardOnBus(bus)).toBe(true);
  expect(hasCardOnBus(join(bus, 'absent'))).toBe(false);
});
