// What stays on a device, what crosses to and from it, and what is left behind.
import { describe, expect, test } from 'vitest';
import { Engine } from '../../../lib/engine/engine.js';
import { limitsOn } from '../../../lib/engine/placement.js';
import { UNPERTURBED } from '../../../lib/engine/population.js';
import { demandOf } from '../../../lib/ero/evolving.js';
import { EroSearch } from '../../../lib/searches/evolve/work/search.js';
import { addGaussian } from '../../../lib/engine/gaussian.js';
import { openHome } from '../../../lib/home.js';
import { elementCount, readArchitecture, tensorSpecs } from '../../../lib/model/architecture.js';
import { Checkpoint } from '../../../lib/model/checkpoint.js';
import { writeTensors } from '../../../lib/model/safetensors.js';
import { easyTask } from '../../support/cli.js';
import { engineOf, gpu } from '../../support/engines.js';
import { file, scratch, tinyWith } from '../../support/models.js';
import { evolveHere } from '../../support/search.js';
import { BASE } from '../../../lib/ero/mean.js';

const task = file('easy.jsonl', easyTask(6));
const WIDTH = 256;
/** Of its smallest matrix. */
const MATRIX_BYTES = 4 * WIDTH * WIDTH;

/** A model whose matrices dwarf a step's tokens, as a real one's do. */
async function wide() {
  let architecture;
  const folder = tinyWith('llama', (config) => {
    const sizes = {
      hidden_size: WIDTH,
      intermediate_size: WIDTH,
      num_attention_heads: 2,
      head_dim: WIDTH / 2,
      num_hidden_layers: 1,
    };
    architecture = readArchitecture({ ...config, ...sizes }, 'wide');
    return { ...config, ...sizes };
  });
  const tensors = tensorSpecs(architecture).map(({ name, shape }) => {
    const values = new Float32Array(elementCount(shape)).fill(shape.length === 1 ? 1 : 0);
    addGaussian(values, values, 0.05, [name]);
    return { name, shape, dtype: 'F32', bytes: values.byteLength, read: () => values };
  });
  await writeTensors(`${folder}/model.safetensors`, tensors);
  return folder;
}

async function crossing({ device: { traffic } }, work) {
  const before = { ...traffic };
  await work();
  return { sent: traffic.sent - before.sent, received: traffic.received - before.received };
}

describe.runIf(gpu)('on a GPU', () => {
  test('a step is sent tokens and their places, and returns a token and a number for each reply', async () => {
    const { engine } = await engineOf(await wide(), { gpu, streams: 1 });
    const steps = (maxTokens) =>
      crossing(engine, () =>
        engine.generate(
          UNPERTURBED,
          [0, 1, 2, 3].map((first) => ({ prompt: [first, 7, 8, 9], maxTokens, isFinished: () => false })),
        ),
      );
    await steps(1);
    const [one, two] = [await steps(1), await steps(2)];
    expect(two.received - one.received).toBe(4 * (8 + 4));
    // One token's keys and values take 2,048 bytes.
    expect(two.sent - one.sent).toBeLessThan(4 * 256);
  });

  test.each([
    ['low-rank', 0],
    ['dense', 0],
    // Its factors are measured: a token's inputs, ridge solver and hidden state, and a segment's two factors, for two matrices.
    // The readout is left out, since its fit moves hundreds of tokens' activations, which outweigh so small a matrix.
    ['guided', 2 * 2 * 5 * WIDTH * 4],
  ])(
    'a generation of %s noise moves no matrix, nor does validating the mean, a member or the base',
    async (noise, factors) => {
      const home = openHome({ home: scratch() });
      const open = async (run) => {
        const checkpoint = await Checkpoint.pinned(run.plan.model);
        const limits = limitsOn(demandOf(checkpoint, run.plan.settings, run.plan.longest), gpu);
        return EroSearch.open(home, run, { checkpoint, engine: await Engine.open(checkpoint, limits, gpu) });
      };
      const totals = [];
      let back;
      const onGeneration = async (evaluator) => {
        const { engine } = evaluator;
        if (totals.push({ ...engine.device.traffic }) < 2) return;
        const questions = await evaluator.questions('validation');
        back = await crossing(engine, async () => evaluator.ask(await evaluator.writtenOut(BASE), questions));
      };
      const small = {
        population: 2,
        batch: 1,
        validation: 1,
        maxTokens: 2,
        generations: 2,
        validateEvery: 1,
        stopAt: 99,
      };
      const search =
        noise === 'guided' ? { sigma: 0.5, readout: false } : { sigma: 0.1, sigmaGains: 0.1, update: 'elite' };
      const options = { model: await wide(), noise, precision: 'float32', ...small, ...search };
      const { summaries } = await evolveHere(task, options, { home, open, onGeneration });
      expect(summaries[1].update).not.toEqual([]);
      expect(totals[0].sent).toBeGreaterThan(7 * MATRIX_BYTES);
      expect(totals[1].sent - totals[0].sent).toBeLessThan(MATRIX_BYTES / 2);
      expect(totals[1].received - totals[0].received).toBeLessThan(factors + 200);
      expect(back.sent + back.received).toBeLessThan(MATRIX_BYTES / 50);
    },
  );
});

test.each([
  ['guided', 1000],
  ['low-rank', 1000],
  ['dense', 100],
])('%s noise leaves no tensor or session behind in %i generations', async (noise, generations) => {
  const held = [];
  const small = { population: 2, batch: 1, validation: 1, maxTokens: 2, layers: '2', validateEvery: 10, stopAt: 99 };
  let device;
  const onGeneration = async ({ engine, noise }) => {
    // A snapshot, which is due sooner on a slow machine, opens the graph that reads a tensor back.
    if (held.length === 0) await engine.weights.read(noise.specs[0]);
    held.push((device = engine.device).held);
  };
  await evolveHere(task, { noise, generations, ...small }, { onGeneration });
  expect(held).toHaveLength(generations);
  expect(held.at(-1)).toEqual(held[19]);
  expect(device.held).toEqual({ tensors: 0, sessions: 0 });
});
