import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { UNPERTURBED } from '../../../lib/engine/population.js';
import { Graph } from '../../../lib/engine/runtime/graph.js';
import { addGaussian } from '../../../lib/engine/gaussian.js';
import { writeCheckpoint } from '../../../lib/model/export.js';
import { QWEN_7B, writeRandomCheckpoint } from '../../../scripts/bench/weights/random-checkpoint.js';
import { directions, engineOf, gpu, HALF, logitsOf, noiseOf } from '../../support/engines.js';
import { largestDifference, load, scratch, tiny } from '../../support/models.js';

const forced = [3, 40, 17].map((length) => ({
  prompt: Array.from({ length }, (_, at) => (length + 11 * at) % 250),
  reply: [5, 6, 7],
}));
const ROUNDED = { ...UNPERTURBED, mayRound: true };

/** A copy of a tiny checkpoint in which some tensors are multiplied by a factor. */
async function scaledCopy(name, factorOf, precision = 'float32') {
  const [{ checkpoint: base, weights }, folder] = [await load(tiny(name)), scratch()];
  const changed = {
    has: (name) => weights.has(name),
    read: async (name) => weights.get(name).map((value) => value * factorOf(name)),
  };
  await writeCheckpoint(folder, { base, changed, precision, maxTokens: 1 });
  return folder;
}

describe.each([['int8', {}], ...(gpu ? [['float16', HALF]] : [])])('in %s', (_, device) => {
  test.each(['llama3', 'qwen3', 'gemma3', 'phi3'])(
    'members of %s keep their differences, whoever is beside them',
    async (name) => {
      const { engine } = await engineOf(tiny(name), { ...device, streams: 1 });
      const members = (offsets, mayRound) =>
        logitsOf(engine, { ...noiseOf(engine, 'low-rank', { rank: 2 }).populations(0, offsets)[0], mayRound }, forced);
      const [exact, rounded] = [await members(directions(4)), await members(directions(4), true)];
      expect(largestDifference(exact, rounded)).toBeGreaterThan(1e-4);
      expect(largestDifference(exact, rounded)).toBeLessThan(largestDifference(exact[0], exact[1]) / 4);
      const wild = directions(4).map(([[direction]]) => [[direction, direction ? 10 : 1]]);
      expect((await members(wild, true))[0]).toEqual(rounded[0]);
    },
  );

  test('the rounded copy follows the weights, and a dense member leaves no trace in it', async () => {
    const { engine } = await engineOf(tiny('llama3'), device);
    const before = await logitsOf(engine, ROUNDED, forced);
    const noise = noiseOf(engine, 'dense');
    const member = await logitsOf(engine, { ...noise.populations(0, [[[0, 1]]])[0], mayRound: true }, forced);
    expect(await logitsOf(engine, ROUNDED, forced)).toEqual(before);
    await noise.fold(0, [[0, 1]]);
    expect(await logitsOf(engine, ROUNDED, forced)).toEqual(member);
    expect(largestDifference(member, before)).toBeGreaterThan(0.5);
  });
});

test('a wide int8 matrix gives the same in panels', async () => {
  const { engine, architecture } = await engineOf(tiny());
  const shape = [2304, architecture.hidden];
  const embedding = new Float32Array(shape[0] * shape[1]);
  addGaussian(embedding, embedding, 0.2, [1]);
  architecture.vocabulary = shape[0];
  const upload = engine.weights.upload.bind(engine.weights);
  vi.spyOn(engine.weights, 'upload').mockImplementation((stored) =>
    stored.name.includes('embed') ? engine.device.upload({ type: 'float32', shape, data: embedding }) : upload(stored),
  );
  const [exact, rounded] = [await logitsOf(engine, UNPERTURBED, forced), await logitsOf(engine, ROUNDED, forced)];
  expect(exact[0][0][0]).toHaveLength(2304);
  expect(largestDifference(exact, rounded)).toBeLessThan(Math.max(...exact.flat(3)) / 10);
});

test('a 16-bit matrix too large to widen at once is loaded and multiplied in blocks', async () => {
  const config = {
    ...QWEN_7B,
    num_hidden_layers: 1,
    hidden_size: 448,
    intermediate_size: 8,
    vocab_size: 170_000,
    tie_word_embeddings: true,
  };
  const folder = join(scratch(), 'model');
  await writeRandomCheckpoint(folder, config);
  const last = async (options) => {
    const { engine } = await engineOf(folder, options);
    const asked = [{ prompt: [3, 169_999], reply: [169_000] }];
    return engine.teacherForce(UNPERTURBED, asked, ({ logits }) => [...logits.filter((_, token) => token % 97 === 0)], {
      logits: true,
    });
  };
  expect(largestDifference(await last({ halves: true, evolving: [] }), await last({}))).toBeLessThan(1e-5);
});

test('a matrix whose values float16 cannot hold stays in float32', async () => {
  const folder = await scaledCopy('llama3', (name) => (name.includes('down_proj') ? 4096 : 1), 'bfloat16');
  const [whole, halved] = [await engineOf(folder), await engineOf(folder, { halves: true, evolving: [] })];
  const [a, b] = [
    await logitsOf(whole.engine, UNPERTURBED, forced),
    await logitsOf(halved.engine, UNPERTURBED, forced),
  ];
  expect(largestDifference(a, b)).toBeLessThan(1e-4);
});

/** WebGPU adds up a float16 product in float16. This has it do as cuBLAS does, and round only the scaled sum. */
function addUpInFloat32() {
  const { op } = Graph.prototype;
  const spy = vi.spyOn(Graph.prototype, 'op').mockImplementation(function (type, inputs, attributes) {
    if (type !== 'Gemm' || gpu.provider !== 'webgpu') return op.call(this, type, inputs, attributes);
    const wide = inputs.map((input) => this.cast(input, 'float32'));
    return this.cast(op.call(this, type, wide, attributes), 'float16');
  });
  onTestFinished(() => spy.mockRestore());
}

describe.runIf(gpu)('half precision', () => {
  /** The MLP's inside grows by `gate`² or so, and its output and the residual stream by `down` more. */
  async function tried(gate, down) {
    const factorOf = (name) => (/(gate|up)_proj/.test(name) ? gate : name.includes('down_proj') ? down : 1);
    const { engine, architecture } = await engineOf(await scaledCopy('qwen3', factorOf), HALF);
    const matrices = [
      { name: 'layers.0.mlp.down_proj.weight', shape: [architecture.hidden, architecture.intermediate] },
    ];
    const inside = await engine.teacherForce(UNPERTURBED, forced, ({ inputs }) => [...inputs[0]], {
      inputs: { matrices, at: () => true },
    });
    const exact = await logitsOf(engine, UNPERTURBED, forced);
    addUpInFloat32();
    const rounded = await logitsOf(engine, ROUNDED, forced);
    return { largest: Math.max(...inside.flat(3).map(Math.abs)), error: largestDifference(exact, rounded) };
  }

  test('holds activations of some hundred thousand, as real models have', async () => {
    const { largest, error } = await tried(120, 1);
    expect(largest).toBeGreaterThan(1e5);
    // An error of 0 would mean that float32 had done the work.
    expect(error).toBeGreaterThan(1e-4);
    expect(error).toBeLessThan(0.05);
  });

  test('gives way to float32 in a batch that overflows all the same', async () => {
    const { largest, error } = await tried(250, 200);
    expect(largest).toBeGreaterThan(1e5);
    expect(error).toBe(0);
  });
});
