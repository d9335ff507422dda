import { z } from 'zod';
import { only } from '../../conditions.js';
import { tableSettings } from '../../tables/settings.js';
import { UNWEIGHTED } from '../discover/settings.js';

export const fitSettings = z.strictObject({
  equation: z.string('a formula is needed, as in "a * exp(-b * t)"').describe('a formula or a NumPy function'),
  ...tableSettings.omit({ inputs: true }).shape,
  start: z
    .union([z.string(), z.record(z.string(), z.number())])
    .optional()
    .describe('starting values, as in b1=2,b2=0.1 (default: several, scaled to the data)'),
  ...only(UNWEIGHTED, {
    error: z
      .enum(['absolute', 'relative'])
      .default('absolute')
      .describe("whether a row's error counts as it is, or as a share of its target"),
  }),
});

export type FitSettings = z.output<typeof fitSettings>;
