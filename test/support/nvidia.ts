import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { fixture, scratch } from './models.js';

export const canImitate =
  process.platform === 'linux' && process.arch === 'x64' && spawnSync('gcc', ['-v']).status === 0;
export const H100 = 'NVIDIA H100:9.0:79000';

let driver;

export function compileLibrary(path) {
  execFileSync('gcc', ['-shared', '-fPIC', fixture('libcuda.c'), '-o', path]);
}

/** The environment of a process that sees these cards, and an empty cache. test/fixtures/libcuda.c has the variables. */
export function withCards(cards, variables = {}) {
  if (!driver) compileLibrary(join((driver = scratch()), 'libcuda.so.1'));
  return {
    LD_LIBRARY_PATH: driver,
    CARDS: cards.join(),
    CUDA_VISIBLE_DEVICES: undefined,
    SKERRY_CACHE: scratch(),
    ...variables,
  };
}
