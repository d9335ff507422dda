import { z } from 'zod';
import { only, type Condition } from '../conditions.js';
import { DATE_ORDERS } from './times.js';

export const tableSettings = z.object({
  target: z
    .string()
    .optional()
    .describe('the column to explain (default: the last numeric column that is not an uncertainty)'),
  inputs: z
    .array(z.string())
    .optional()
    .describe('the columns to explain it by, as in a,b (default: the other numeric columns)'),
  uncertainty: z
    .string()
    .optional()
    .describe(
      "a column with each row's standard uncertainty of the target; with --dynamics, one for all states, or as in x=x_sd,v=v_sd",
    ),
  sheet: z.string().optional().describe("a workbook's sheet, by name or number (default: the first with a table)"),
  decimal: z.enum(['point', 'comma']).optional().describe('the decimal mark, for a file where 1,234 could mean either'),
  dates: z
    .enum(DATE_ORDERS)
    .optional()
    .describe('the order of day, month and year, for a file where 01/02/2024 could mean either'),
});

const GROUPED: Condition<{ by?: string }> = {
  isFor: 'groups of rows',
  holds: ({ by }) => by !== undefined,
  remedy: 'Name their column with --by',
};

export const groupSettings = z.object({
  by: z.string().optional().describe("a column that names each row's group; each group gets constants of its own"),
  ...only(GROUPED, {
    shared: z.array(z.string()).default([]).describe('the constants that are the same in all groups, as in a,b'),
  }),
});

export type TableSettings = z.infer<typeof tableSettings>;
