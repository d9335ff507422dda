import { z } from 'zod';
import { limitSettings, startSettings } from '../sandbox/settings.js';

/** Each evaluation may take as much memory as its limit allows. */
export const MOST_PARALLEL = 4;

/** How a program is scored. Flags set these, and so may a task's own file. */
export const scoringSettings = z.object({
  minimize: z.boolean().default(false).describe('a lower score is better'),
  repeats: z
    .int()
    .min(0)
    .max(1000)
    .default(4)
    .describe('fresh measurements of a would-be best whose score varies; 0 trusts every first measurement'),
  parallel: z
    .int()
    .min(1)
    .max(1024)
    .optional()
    .describe(
      `evaluations at once; 1 suits a score that is a time (default: one for each core, up to ${MOST_PARALLEL})`,
    ),
  exclude: z.array(z.string().min(1)).default([]).describe("a file or folder to leave out of the task's snapshot"),
  include: z
    .array(z.string().min(1))
    .default([])
    .describe('a file or folder to copy although git ignores it or it is hidden'),
  ...startSettings.shape,
  ...limitSettings.shape,
});

export type Scoring = z.output<typeof scoringSettings>;
