// A benchmark that nothing rebuilds would measure the starting program for ever, and one that hides its failures would
// give the best time to a broken program.
import { InputError } from '../../errors.js';
import { agree } from '../assessment.js';
import type { Bench } from '../bench.js';
import { overlayOf, type Program } from '../codebase/program.js';
import type { Task } from '../folder.js';
import type { Reading } from '../measurement.js';

export const COMPILED = /\.(c|cc|cpp|cxx|h|hpp|cu|rs|go|zig|java|kt|scala|cs|swift|hs|ml|nim|d|f|f90)$/i;
/** An evaluator may give a low score to nonsense, but not one within this share of a working program's. */
const ALIKE = 0.5;

export async function checkRunsProgram(bench: Bench, task: Task, program: Program, base: Reading): Promise<void> {
  const files = task.sources?.files ?? overlayOf(program, task.slot);
  const { setup, stages = [] } = task;
  const isTimed = stages.at(-1)?.score === 'time';
  const isBuilt =
    (setup || stages.length > 1 || stages.at(-1)?.pattern) && Object.keys(files).some((path) => COMPILED.test(path));
  // Only the setup builds here, if anything does.
  const mayBeStale = setup && stages.length > 1 && !stages.some(({ keep }) => keep) && base.score !== 0;
  if (!isTimed && !isBuilt && !mayBeStale) return;
  const without = await bench.measureWithout(files);
  if (!without.ok) return;
  const isAlike = isBuilt
    ? Math.abs(without.score - base.score) < ALIKE * Math.abs(base.score)
    : agree(base.score, without.score);
  if (!isTimed && !isAlike) return;
  throw new InputError(
    `"${task.command.at(-1)}" succeeds even when ${task.program} holds nonsense, so it would not measure a candidate. ` +
      'If it runs something that was built before, build that again in a stage with "keep: true". ' +
      'Otherwise have it end with a status other than 0 when the program fails.',
  );
}
