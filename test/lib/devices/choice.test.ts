import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';

const machine = vi.hoisted(() => ({}));
vi.mock('../../../lib/devices/driver.js', () => ({ DRIVER_LIBRARY: 'driver', canLoad: () => machine.hasDriver }));
vi.mock('../../../lib/devices/libraries.js', async (original) => ({
  ...(await original()),
  cudaLibraries: async () => ['/cache/libonnxruntime.so.1'],
}));
vi.mock('../../../lib/devices/probe.js', () => ({
  async probe(question, gpu) {
    machine.asked.push(question);
    const cards = [0, 1].map((index) => ({ index, name: 'L4', capability: 8.9, free: 23e9 }));
    if (question === 'cards') return { cuda: 13, cards };
    if (machine.broken.includes(gpu.index)) throw new Error('CUDA failure 214: uncorrectable ECC error');
    return { isSoftware: false };
  },
}));

let chooseDevice, readied, recordOf;
beforeEach(async () => {
  Object.assign(machine, { hasDriver: true, broken: [], asked: [] });
  runOn('linux', 'x64');
  // What a process has learnt of its cards is kept in these modules.
  vi.resetModules();
  ({ chooseDevice, prepareDevice: readied, recordOf } = await import('../../../lib/devices/choice.js'));
});

const real = { platform: { value: process.platform }, arch: { value: process.arch } };
function runOn(platform, arch) {
  Object.defineProperties(process, { platform: { value: platform }, arch: { value: arch } });
  onTestFinished(() => void Object.defineProperties(process, real));
}

async function ready(settings = {}, options = {}) {
  const lines = [];
  const choice = await readied(await chooseDevice(settings, options), { onNote: (line) => lines.push(line) });
  expect(lines).toHaveLength(1);
  return { ...choice, line: lines[0] };
}

test('with no driver, the processor is chosen and no process is started', async () => {
  machine.hasDriver = false;
  runOn('darwin', 'arm64');
  const choice = await ready({ gpuMemory: 8 });
  expect(choice.line).toBe('Device: cpu, since no NVIDIA card was found');
  expect(recordOf(choice)).toEqual({ device: 'cpu' });
  expect(machine.asked).toEqual([]);
});

test('each card gets its libraries, and is looked at and tested once however often a command asks', async () => {
  await ready({ gpuMemory: 8 });
  const choice = await ready({ gpuMemory: 8 });
  expect(choice.gpus.map(({ libraries }) => libraries)).toEqual(Array(2).fill(['/cache/libonnxruntime.so.1']));
  expect(recordOf(choice)).toEqual({ device: 'cuda', gpuMemory: 8 });
  expect(machine.asked).toEqual(['cards', 'test', 'test']);
});

test('a card that fails its first test is left out', async () => {
  machine.broken = [0];
  const { gpus, line } = await ready();
  expect(gpus.map(({ index }) => index)).toEqual([1]);
  expect(line).toMatch(/^Device: cuda, L4 \(23 GB free\)\..*GPU 0 \(L4\) failed its first test.*ECC.*nvidia-smi/);
});

test("when every card fails, only the machine's own choice gives way to the processor", async () => {
  machine.broken = [0, 1];
  expect((await ready()).line).toMatch(/^Device: cpu, since GPU 0 .*GPU 1 .*nvidia-smi/);
  await expect(ready({ device: 'cuda' })).rejects.toMatchObject({ name: 'InputError' });
  await expect(ready({ device: 'cuda' }, { isRecorded: true })).rejects.toThrow(/the run last used.*--device cpu/);
});

test('a card on another system gets the remedy for that system', async () => {
  runOn('win32', 'x64');
  expect((await ready()).line).toMatch(/^Device: cpu, since .*only for Linux on x64.*WSL 2/);
});

test.each([
  ['--device cpu', { device: 'cpu' }, {}, 'as --device says'],
  ['a run that records no device', {}, { isRecorded: true }, 'which the run last used'],
  ["a cluster's run", {}, { store: { location: 's3://b' } }, 'only with --device cuda'],
])('%s stays on the processor beside a card, and takes no --gpu-memory', async (_, settings, options, why) => {
  const { device, line } = await ready(settings, options);
  expect([device, machine.asked]).toEqual(['cpu', []]);
  expect(line).toContain(why);
  await expect(ready({ ...settings, gpuMemory: 8 }, options)).rejects.toThrow('--gpu-memory');
});
