import { z } from 'zod';
import { only } from '../../conditions.js';
import { unitsSetting } from '../../equations/settings.js';
import { groupSettings, tableSettings } from '../../tables/settings.js';
import { dynamicsSetting, PLAIN } from '../dynamics/settings.js';
import { UNWEIGHTED } from '../discover/settings.js';

export const fitSettings = z.strictObject({
  equation: z.string('a formula is needed, as in "a * exp(-b * t)"').describe('a formula or a NumPy function'),
  ...tableSettings.omit({ inputs: true }).shape,
  ...only(PLAIN, tableSettings.pick({ target: true }).shape),
  units: unitsSetting,
  start: z
    .union([z.string(), z.record(z.string(), z.number())])
    .optional()
    .describe('starting values, as in b1=2,b2=0.1 (default: several, scaled to the data)'),
  bounds: z
    .union([z.string(), z.record(z.string(), z.tuple([z.number().nullable(), z.number().nullable()]))])
    .optional()
    .describe('limits on constants, as in k=0:10,n=1: where an empty end is open'),
  loss: z
    .enum(['squares', 'robust'])
    .default('squares')
    .describe('robust finds stray rows, names them, and fits the rest'),
  ...groupSettings.shape,
  dynamics: dynamicsSetting,
  ...only(
    PLAIN,
    only(UNWEIGHTED, {
      error: z
        .enum(['absolute', 'relative'])
        .default('absolute')
        .describe("whether a row's error counts as it is, or as a share of its target"),
    }),
  ),
  name: z.string().optional().describe('keeps the fit as a run of this name, for report, export and predict'),
});

export type FitSettings = z.output<typeof fitSettings>;
