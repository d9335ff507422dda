import { z } from 'zod';
import { FUNCTION_NAMES } from './syntax/functions.js';

export const equationSettings = z.object({
  about: z.string().default('').describe('what the columns measure, in words for the model'),
  functions: z
    .array(z.enum(FUNCTION_NAMES))
    .default([...FUNCTION_NAMES])
    .describe('functions that an equation may use, besides arithmetic and whole powers; pow is any other exponent'),
  maxComplexity: z
    .int()
    .min(4)
    .max(300)
    .default(80)
    .describe(
      'the size of the largest equation, where an input, number or operator counts 1, and a function or fitted constant 2',
    ),
  guesses: z
    .array(z.string())
    .default([])
    .describe('a formula to start from; names that are not columns are constants'),
  form: z
    .string()
    .optional()
    .describe('the known part of the equation, with a hole for the rest, as in "A*exp(-k*t) + f(x)"'),
  shared: z.array(z.string()).optional(),
  error: z
    .enum(['auto', 'absolute', 'relative'])
    .default('auto')
    .describe(
      'the error to minimise; auto is relative when the target keeps one sign, and spans decades or scatters in proportion to its size',
    ),
  holdOut: z
    .number()
    .min(0)
    .max(0.5)
    .default(0.15)
    .describe('the share of rows that are only scored, after the pick is made'),
  fitting: z
    .enum(['full', 'paper'])
    .default('full')
    .describe("paper fits once from all ones, and scores and picks by the plain error, as CoEvo's paper does"),
});

export const unitsSetting = z
  .union([z.string(), z.record(z.string(), z.string())])
  .optional()
  .describe("the columns' units, as in t=s,v=m/s, with 1 for a pure number (default: those in the headers)");

export type EquationSettings = z.infer<typeof equationSettings>;
