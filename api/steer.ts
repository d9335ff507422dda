import type { Advice } from '../lib/coevo/advice.js';
import { InputError } from '../lib/errors.js';
import { splitHomeToWrite, type HomeOptions } from '../lib/home.js';
import { kindOf } from '../lib/searches/registry.js';
import { Run } from '../lib/store/run.js';

export interface Steering extends Advice {
  run: string;
  /** Whether the run, as it stands, ends before that generation. The advice then waits for `resume` to extend it. */
  needsExtension: boolean;
}

/** Gives advice to the model of a run of `discover` or `improve`, from the first generation that has not begun. */
export async function steer(name: string, text: string, options: HomeOptions = {}): Promise<Steering> {
  const [{ store }] = splitHomeToWrite(options);
  const run = await Run.open(store, name);
  const search = kindOf(run).search;
  if (!search?.steer) {
    throw new InputError(
      `${name} is a run of ${run.header.kind}. Only discover and improve have a model that reads advice.`,
    );
  }
  if (typeof text !== 'string' || text.trim() === '') {
    throw new InputError('The advice is empty. Say in a sentence or two what the model should try or avoid.');
  }
  const advice = await search.steer(run, text.trim());
  const { generations, stop } = await run.state();
  return { run: name, ...advice, needsExtension: stop !== undefined || advice.fromGeneration > generations };
}
