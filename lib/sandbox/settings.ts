import { z } from 'zod';

export const MEGABYTE = 2 ** 20;

/** Only names and paths: what they stand for is looked up on the machine that does the work. */
export const grantSettings = z.object({
  allowRead: z.array(z.string().min(1)).default([]).describe('a file or folder that evaluations may read'),
  allowEnv: z
    .array(z.string().regex(/^[A-Za-z_]\w*$/, 'give only the name, and set the value in your shell'))
    .default([])
    .describe('the name of an environment variable that evaluations are given'),
  allowNetwork: z.boolean().default(false).describe("give evaluations this machine's network"),
});

export const limitSettings = z.object({
  evalTimeout: z.number().positive().max(1e6).default(60).describe('the most seconds for one evaluation'),
  maxMemory: z
    .int()
    .min(16)
    .max(1e8)
    .default(2048)
    .describe("the most MB for all of an evaluation's processes and files"),
  maxProcesses: z.int().min(1).max(1e5).default(256).describe('the most processes and threads in an evaluation'),
  maxOutput: z.number().positive().max(256).default(8).describe('the most MB that an evaluation may print'),
  maxScratch: z.int().min(1).max(1e8).default(1024).describe('the most MB of files that an evaluation may write'),
});

export const startSettings = z.object({
  warm: z.boolean().default(true).describe("whether the search's evaluations are forks that share one slow start"),
});

export const sandboxSettings = z.object({ ...limitSettings.shape, ...startSettings.shape, ...grantSettings.shape });

export type Grants = z.output<typeof grantSettings>;
export type Limits = z.output<typeof limitSettings>;
export type SandboxSettings = z.output<typeof sandboxSettings>;

/** As words of a command, which are the same for the same grants in any order. */
export function grantFlags({ allowRead, allowEnv, allowNetwork }: Grants): string[] {
  const each = (flag: string, values: string[]): string[] =>
    [...new Set(values)].sort().flatMap((value) => [flag, value]);
  return [
    ...each('--allow-read', allowRead),
    ...each('--allow-env', allowEnv),
    ...(allowNetwork ? ['--allow-network'] : []),
  ];
}
