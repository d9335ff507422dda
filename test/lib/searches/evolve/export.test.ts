import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { parse as parseCsv } from 'csv-parse/sync';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { exportRun } from '../../../../api/export.js';
import { openHome } from '../../../../lib/home.js';
import { openAdapted } from '../../../../lib/model/adapter/base.js';
import { Checkpoint } from '../../../../lib/model/checkpoint.js';
import { exportWeights } from '../../../../lib/searches/evolve/export.js';
import { modelCard } from '../../../../lib/searches/evolve/export/card.js';
import { EroSearch } from '../../../../lib/searches/evolve/work/search.js';
import { scoreModel } from '../../../../lib/searches/score/scoring.js';
import { lastLogits, PEFT, tinyAdapter } from '../../../support/adapters.js';
import { easyTask } from '../../../support/cli.js';
import { file, largestDifference, scratch, tiny } from '../../../support/models.js';
import { evolveHere } from '../../../support/search.js';

const task = file('easy.jsonl', easyTask());
const heldOut = file(
  'test.jsonl',
  ['a', 'bb', 'ccc', 'dddd', 'e', 'f'].map((name) => ({ prompt: `item ${name}?`, answer: 'k' })),
);
/** Tells almost any two models apart. */
const score = file(
  'codes.ts',
  'export default (reply: string) => [...reply].reduce((n, c) => n + (c.charCodeAt(0) % 97), 0);',
);
const OPTIONS = { score, maxTokens: 6, test: [heldOut], validateEvery: 1, generations: 3, noise: 'low-rank' };

async function exported({ home, run }, settings = {}) {
  return exportWeights(home, run, { out: scratch(), dtype: 'float32', ...settings });
}
const read = ({ out }, name) => readFileSync(join(out, name), 'utf8');

test.each([
  ['qwen2', 'gains', undefined],
  ['llama', 'dense', undefined],
  ['mistral3', 'guided', undefined],
  ['llama', 'sampled', 'patterns'],
  ['phi3', 'low-rank', 'fused-dora'],
  ['qwen2', 'low-rank', 'biases'],
  ['gemma3', 'guided', 'embedding'],
  ['gemma3-vision', 'low-rank', 'head'],
])('both exports of %s under %s noise, from the adapter %s, are the winner', async (base, noise, start) => {
  const model = tiny(base);
  const evolution = await evolveHere(task, { ...OPTIONS, model, noise, adapter: start && tinyAdapter(start) });
  const { best, winner } = evolution.result;
  expect(winner.kind).not.toBe('base');
  const [whole, adapter] = [await exported(evolution), await exported(evolution, { adapter: true, rank: 64 })];
  expect(adapter.scores).toEqual({ float32: best.heldOut, adapter: best.heldOut });
  expect((await scoreModel(evolution.home, [heldOut], { model: whole.out, score }, {})).mean).toBe(best.heldOut);

  const logits = await lastLogits(await Checkpoint.open({ id: whole.out }), base);
  expect(largestDifference(await lastLogits(await openAdapted(adapter.out, model, {}), base), logits)).toBeLessThan(
    2e-3,
  );
  const before = start ? PEFT[start].logits : await lastLogits(await Checkpoint.open({ id: model }), base);
  expect(largestDifference(before, logits)).toBeGreaterThan(0.02);
});

test("a run's base includes its adapter, and outlives the adapter's folder", async () => {
  const [adapter, home] = [tinyAdapter('patterns'), openHome({ home: scratch() })];
  const scored = async (options) => (await scoreModel(home, [heldOut], { score, maxTokens: 6, ...options }, {})).mean;
  const [plain, adapted] = [await scored({ model: tiny() }), await scored({ adapter })];
  const options = { ...OPTIONS, model: undefined, adapter, restartAfter: 1 };
  const uninterrupted = await evolveHere(task, options);
  const open = (run) => {
    for (const folder of [adapter, join(home.folder, 'adapters')]) rmSync(folder, { recursive: true, force: true });
    return EroSearch.open(home, run);
  };
  const { result, summaries } = await evolveHere(task, options, { home, open, forgets: true });
  expect(adapted).not.toBe(plain);
  expect(result).toMatchObject({ model: tiny(), adapter, base: { heldOut: adapted } });
  expect(summaries).toEqual(uninterrupted.summaries);

  const [unpacked] = readdirSync(join(home.folder, 'adapters'));
  writeFileSync(join(home.folder, 'adapters', unpacked, 'adapter_model.safetensors'), 'damaged');
  expect(await scored({ run: 'r' })).toBe(result.best.heldOut);
  await expect(scored({ run: 'r', adapter })).rejects.toThrow('--adapter is for a checkpoint');
});

test('an adapter of too low a rank is scored as it was written', async () => {
  const evolution = await evolveHere(task, { ...OPTIONS, noise: 'guided' });
  const { out, adapter, scores } = await exported(evolution, { adapter: true, rank: 1, dtype: 'bfloat16' });
  expect(adapter.rank).toBe(1);
  expect(adapter.kept).toBeLessThan(0.9);
  expect(scores.adapter).not.toBe(scores.float32);
  const asked = { adapter: out, model: tiny(), score };
  expect((await scoreModel(evolution.home, [heldOut], asked, {})).mean).toBe(scores.adapter);
  expect(read({ out }, 'README.md')).toContain(`score **${scores.adapter.toFixed(3)}** on the held-out`);
  await expect(exportRun('r', { home: evolution.home.folder, out: scratch(), rank: 4 })).rejects.toThrow(
    'Add --adapter',
  );
});

test("an export has the run's figures and curves, and no path or markup of the user's", async () => {
  const model = join(scratch(), '`<img src=x>\n# [a](b)');
  cpSync(tiny(), model, { recursive: true });
  const evolution = await evolveHere(task, { ...OPTIONS, model, adapter: tinyAdapter('patterns') });
  const { result, summaries, run } = evolution;
  for (const adapter of [false, true]) {
    const files = await exported(evolution, { adapter });
    for (const name of readdirSync(files.out))
      expect(read(files, name)).not.toContain(basename(dirname(dirname(model))));
    const [, header, body] = read(files, 'README.md').split(/^---$/m);
    expect(parseYaml(header)).toMatchObject({ library_name: adapter ? 'peft' : 'transformers' });
    expect(parseYaml(header)).not.toHaveProperty('base_model');
    expect(marked.parse(body)).not.toMatch(/<img|<a /);
    const { base, best, baselines, drift } = result;
    expect(body).toContain(`| Held out | 6 | ${base.heldOut.toFixed(3)} | ${best.heldOut.toFixed(3)} |`);
    expect(body).toMatch(new RegExp(`few-shot prompt on the base \\| \\d+ \\| ${baselines.fewShot.toFixed(3)}`));
    expect(body).toContain(`${drift.kl.toFixed(3)} nats`);

    const curves = parseCsv(read(files, 'curves.csv'), { columns: true, cast: true });
    expect(curves.map((row) => row.fitness_mean)).toEqual(['', ...result.generations.map(({ mean }) => mean)]);
    expect(curves.map((row) => row.validation_mean_weights)).toEqual([
      base.train,
      ...summaries.map(({ validated }) => validated.mean),
    ]);
    expect(curves.at(-1)).toMatchObject({ generation: 3, validation_best_so_far: best.train });

    const unfinished = modelCard(
      { ...run.plan, model: { id: 'owner/name' } },
      { ...result, comparison: null, drift: null },
      files,
    );
    expect(unfinished).toContain('\nbase_model: owner/name\n');
    expect(unfinished).toContain('had not ended');
    expect(unfinished).not.toContain('| Held out');
  }
});

test('an adapter gains nothing from the replies that have no score', async () => {
  const picky = file(
    'picky.mjs',
    `export default (reply, { prompt }) => {
      const vowels = (reply.match(/[aeiou]/g) ?? []).length;
      return vowels > 0 && /item [a-c]/.test(prompt) ? null : vowels;
    };`,
  );
  const evolved = await evolveHere(task, { ...OPTIONS, score: picky, noise: 'sampled', maxTokens: 4, generations: 4 });
  const { base, best } = evolved.result.comparison.heldOut;
  expect(best.unscored).toBeGreaterThan(base.unscored);
  const { scores } = await exported(evolved, { adapter: true });
  expect(scores.adapter).toBeCloseTo(scores.float32);
});
