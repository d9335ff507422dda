// Fixes everything about a run before it starts: its settings, its copy of the task, its starting score and its model.
import { pinLlm, type CoevoPlan } from '../../coevo/run/plan.js';
import { previewOf, type Preview } from '../../coevo/run/preview.js';
import type { Home } from '../../home.js';
import type { Watcher } from '../../progress.js';
import type { StoredList } from '../../store/list.js';
import { recordsFolderOf } from '../../programs/bench.js';
import { ProgramProblem, type Subject } from '../../programs/problem.js';
import { readRequest, scoreStart, type Options } from './request.js';
import { storeFiles } from '../../programs/snapshot.js';
import { notesOnEnds } from '../../programs/stages/end.js';
import { scoreText } from './score-text.js';

export interface ImprovePlan extends CoevoPlan, Subject {
  minimize: boolean;
  files: StoredList;
  /** Where the task's folder is in its git repository, unless it is the top of one or in none. */
  subfolder?: string;
}

export async function planImprovement(
  home: Home,
  folder: string,
  options: Options,
  watcher: Watcher = {},
): Promise<ImprovePlan> {
  const request = await readRequest(folder, options, recordsFolderOf(home));
  const { settings, search, ideas, limits, files } = request;
  watcher.onNote?.('Scoring the starting program.');
  const subject = await scoreStart(request, recordsFolderOf(home));
  const llm = await pinLlm(home.store, settings, search, watcher);
  return {
    ...subject,
    seed: settings.seed,
    search,
    ideas,
    limits,
    llm,
    notes: [...request.notes, ...notesOnEnds(subject.task.stages), startNote(subject)],
    files: await storeFiles(home.store, files),
    subfolder: request.copy.subfolder,
  };
}

export async function previewTask(home: Home, folder: string, options: Options): Promise<Preview> {
  const request = await readRequest(folder, options, recordsFolderOf(home));
  const subject = await scoreStart(request, recordsFolderOf(home));
  const problem = new ProgramProblem(subject, () => Promise.reject(new Error('A dry run evaluates no proposal.')));
  return previewOf({
    ...request,
    problem,
    notes: [...request.notes, ...notesOnEnds(subject.task.stages), startNote(subject)],
  });
}

function startNote({ base, repeats }: Subject): string {
  const noise = base.standardError > 0 ? ` That varies, so a would-be best is measured ${repeats} more times.` : '';
  return `The starting program scores ${scoreText(base.score)}.${noise}`;
}
