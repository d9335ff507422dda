import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, vi } from 'vitest';
import { tensorSpecs } from '../../lib/model/architecture.js';
import { Checkpoint } from '../../lib/model/checkpoint.js';
import { readFloats } from '../../lib/model/safetensors.js';

export const fixture = (path) => fileURLToPath(new URL(`../fixtures/${path}`, import.meta.url));
export const tiny = (name = 'llama') => fixture(`checkpoints/${name}`);

const scratchRoot = mkdtempSync(join(tmpdir(), 'skerry-test-'));
// A home's server may still be writing for a moment after its last command has ended.
afterAll(() =>
  vi.waitFor(() => rmSync(scratchRoot, { recursive: true, force: true }), { timeout: 60_000, interval: 500 }),
);

export const scratch = () => mkdtempSync(join(scratchRoot, 'x'));

/** Writes a file into a new folder. Records become JSON lines. */
export function file(name, contents) {
  const path = join(scratch(), name);
  writeFileSync(path, Array.isArray(contents) ? contents.map((item) => JSON.stringify(item)).join('\n') : contents);
  return path;
}

/** A copy of a tiny checkpoint with its config.json changed. */
export function tinyWith(name, change) {
  const folder = scratch();
  cpSync(tiny(name), folder, { recursive: true });
  const path = join(folder, 'config.json');
  writeFileSync(path, JSON.stringify(change(JSON.parse(readFileSync(path, 'utf8')))));
  return folder;
}

/** A checkpoint with its decoder's tensors, as the files have them. */
export async function load(id) {
  const checkpoint = await Checkpoint.open({ id });
  const [stored, weights] = [await checkpoint.tensors(), new Map()];
  for (const { name } of tensorSpecs(checkpoint.architecture)) weights.set(name, await readFloats(stored.get(name)));
  return { checkpoint, tokenizer: checkpoint.tokenizer, weights };
}

export function largestDifference(a, b) {
  const [x, y] = [a.flat(Infinity), b.flat(Infinity)];
  return x.length === y.length && x.length > 0 ? x.reduce((most, v, i) => Math.max(most, Math.abs(v - y[i])), 0) : NaN;
}

export const user = (content) => [{ role: 'user', content }];
