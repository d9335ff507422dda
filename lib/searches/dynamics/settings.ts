// `--dynamics`, and which other options of `fit` and `discover` go with it.
import { z } from 'zod';
import { only, refuseUnused, type Condition } from '../../conditions.js';

export const dynamicsSetting = z
  .string()
  .optional()
  .describe(
    'the column of time, for differential equations that govern the other columns; --by tells trajectories apart',
  );

const PLAIN: Condition<{ dynamics?: string }> = {
  isFor: 'an equation without --dynamics',
  holds: ({ dynamics }) => dynamics === undefined,
};

/** Refuses every option of a command but those that `--dynamics` is known to honour. */
export function refuseOthers({ shape }: z.ZodObject, given: object, honoured: string[]): void {
  const known = [...honoured, 'dynamics', 'by', 'sheet', 'decimal', 'dates'];
  const others = Object.fromEntries(Object.entries(shape).filter(([name]) => !known.includes(name)));
  refuseUnused(z.object(only(PLAIN, others)), given, given);
}
