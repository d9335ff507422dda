// `--dynamics`, and the condition on the options of `fit` and `discover` that do not go with it.
import { z } from 'zod';
import type { Condition } from '../../conditions.js';

export const dynamicsSetting = z
  .string()
  .optional()
  .describe(
    'the column of time, for differential equations that govern the other columns; --by tells trajectories apart',
  );

export const PLAIN: Condition<{ dynamics?: string }> = {
  isFor: 'an equation without --dynamics',
  holds: ({ dynamics }) => dynamics === undefined,
};
