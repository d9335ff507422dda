// Writes what an `improve` run found, in forms that need no Skerry.
import { extname, resolve } from 'node:path';
import { exportSearch, type Columns } from '../../coevo/run/export.js';
import type { ExportedFile } from '../../folder.js';
import { shellWord } from '../../settings.js';
import { Codebase } from '../../programs/codebase/codebase.js';
import { readList } from '../../store/list.js';
import type { Store } from '../../store/store.js';
import { diffsOf, patchOf } from './patch.js';
import { tallyOf } from './tally.js';
import { signOf } from '../../programs/problem.js';
import type { ImproveRun, ScoredProgram } from './records.js';
import { improvementOf, programOf } from './status.js';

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

export async function exportProgram(store: Store, run: ImproveRun, out: string): Promise<ProgramExport> {
  const state = await run.stateWithResult();
  const { best } = await improvementOf(run, state);
  const { task, subfolder } = run.plan;
  const diffs = diffsOf(new Codebase(task, run.plan.base.program).changesOf(programOf(task, best)));
  const improved = diffs.length > 0;
  const figures: Columns = {
    score: ({ score }) => score && signOf(run.plan) * score,
    metrics: ({ valid, metrics }) => (valid ? JSON.stringify(metrics) : null),
    failure: ({ valid, failure }) => (valid ? null : (failure ?? 'unreadable')),
  };
  const listed = await readList<{ path: string; executable: boolean }>(store, run.plan.files);
  const isExecutable = (path: string): boolean => listed.some((file) => file.path === path && file.executable);
  const own: ExportedFile[] = task.sources
    ? diffs.map((diff) => [
        `files/${diff.path}`,
        `the winner's ${diff.path} (${tallyOf(diff)})`,
        best.files[diff.path],
        isExecutable(diff.path),
      ])
    : [
        [
          `best${extname(task.program)}`,
          `the winner, to use as ${task.program}`,
          best.program,
          isExecutable(task.program),
        ],
      ];
  if (improved) {
    const fromTop = subfolder && `; at the top of the repository, git apply --directory=${shellWord(subfolder)} FILE`;
    const use = `in the task's folder, git apply FILE or patch -p1 -i FILE${fromTop ?? ''}`;
    own.push(['changes.patch', `the same as a patch: ${use}`, patchOf(diffs)]);
  }
  const files = await exportSearch(run, state.finished, out, figures, own);
  const { score, heldOut } = best;
  return { run: run.name, out: resolve(out), score, heldOut, improved, final: state.isComplete, files };
}
