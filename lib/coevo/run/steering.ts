// What `steer` does to a run of CoEvo.
import { InputError } from '../../errors.js';
import { addAdvice, type Advice } from '../advice.js';
import type { CoevoRun } from './records.js';

export function steerRun(run: CoevoRun, text: string): Promise<Advice> {
  if (run.plan.llm === null) {
    throw new InputError(`${run.name} has no model, and only a model reads advice. Start a search with --llm.`);
  }
  return addAdvice(run.records, text);
}
