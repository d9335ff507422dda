// Writes what an `improve` run found, in forms that need no Skerry.
import { extname, resolve } from 'node:path';
import { exportSearch, type Columns } from '../../coevo/run/export.js';
import type { ExportedFile } from '../../folder.js';
import { patchOf } from './patch.js';
import { signOf } from '../../programs/problem.js';
import type { ImproveRun, ScoredProgram } from './records.js';
import { improvementOf } from './status.js';

export interface ProgramExport extends Pick<ScoredProgram, 'score' | 'heldOut'> {
  run: string;
  out: string;
  /** False if the winner is the starting program, and so has no patch. */
  improved: boolean;
  /** False for the best so far, which has not had its last measurements. */
  final: boolean;
  /** What each file holds. */
  files: Record<string, string>;
}

export async function exportProgram(run: ImproveRun, out: string): Promise<ProgramExport> {
  const state = await run.stateWithResult();
  const { base, best } = await improvementOf(run, state);
  const path = run.plan.task.program;
  const improved = best.program !== base.program;
  const figures: Columns = {
    score: ({ score }) => score && signOf(run.plan) * score,
    metrics: ({ valid, metrics }) => (valid ? JSON.stringify(metrics) : null),
    failure: ({ valid, failure }) => (valid ? null : (failure ?? 'unreadable')),
  };
  const own: ExportedFile[] = [[`best${extname(path)}`, `the winner, to use as ${path}`, best.program]];
  if (improved) {
    const patch = await patchOf(path, base.program, best.program);
    own.push([
      'changes.patch',
      "the same as a patch: in the task's folder, git apply FILE or patch -p1 -i FILE",
      patch,
    ]);
  }
  const files = await exportSearch(run, state.finished, out, figures, own);
  const { score, heldOut } = best;
  return { run: run.name, out: resolve(out), score, heldOut, improved, final: state.isComplete, files };
}
