// Reads and checks all that an `improve` command names, and scores the starting program, before any model is called.
import { join, resolve } from 'node:path';
import type { z } from 'zod';
import { lagToFill } from '../../coevo/lag.js';
import { readCourse, type Course } from '../../coevo/run/plan.js';
import { localModelOf } from '../../coevo/run/settings.js';
import { InputError } from '../../errors.js';
import { parseSettings } from '../../settings.js';
import { remeasured, type Estimate } from '../../programs/assessment.js';
import { Bench, type Setup } from '../../programs/bench.js';
import { checkHeldOut } from '../../programs/held-out-check.js';
import { MOST_PROGRAM_BYTES } from '../../programs/codebase/codebase.js';
import type { Subject } from '../../programs/problem.js';
import { Regions } from '../../programs/regions.js';
import { isWithin, realPathOf } from '../../sandbox/paths.js';
import { sandboxSettings } from '../../sandbox/settings.js';
import { paragraphs } from '../../strings.js';
import { improveSettings, type ImproveSettings } from './settings.js';
import { readFolder, type TaskFile } from '../../programs/snapshot.js';
import { readTask, relativePath } from '../../programs/task.js';

export type Options = z.input<typeof improveSettings>;

export interface Request extends Course {
  settings: ImproveSettings;
  setup: Setup;
  program: string;
  files: TaskFile[];
  notes: string[];
}

/** So many names of files fit in a one-line note. */
const LISTED = 8;

export async function readRequest(folder: string, options: Options, records: string): Promise<Request> {
  const { task, settings: own, notes, ...selection } = await readTask(folder, options.config);
  const settings = parseSettings(improveSettings, options, own);
  const course = await readCourse(settings, { ...options, refinerCalls: 0 });
  if (!localModelOf(settings.llm)) course.search.lag ??= lagToFill(course.search, settings.concurrency);
  const excluded = [...(own.exclude ?? []), ...settings.exclude].map(relativePath);
  const { files, leftOut } = await readFolder(folder, { ...selection, excluded, records });
  checkGrants(settings.allowRead, folder, files);
  const program = programIn(files, folder, task.program);
  const { isMarked, count } = new Regions(program, join(folder, task.program));
  const setup = {
    task: { ...task, description: paragraphs(task.description, settings.about) },
    folder: resolve(folder),
    sandbox: sandboxSettings.parse({ ...settings, allowRead: settings.allowRead.map((path) => resolve(path)) }),
    parallel: settings.parallel,
  };
  const changing = isMarked ? `Its ${count === 1 ? 'marked region' : `${count} marked regions`}` : 'All of it';
  const more = leftOut.length > LISTED ? ` and ${leftOut.length - LISTED} more` : '';
  const remarks = [
    `Improving ${task.program}. ${changing} may change, and ${settings.minimize ? 'lower' : 'higher'} scores are better.`,
    ...(leftOut.length > 0 ? [`Left out of the task's copy: ${leftOut.slice(0, LISTED).join(', ')}${more}.`] : []),
  ];
  return { ...course, settings, setup, program, files, notes: [...notes, ...remarks] };
}

/** Refuses a task whose evaluator cannot score its own starting program. */
export async function scoreStart(request: Request, records: string): Promise<Subject> {
  const { setup, files, program, settings } = request;
  const { minimize, repeats } = settings;
  const base = await estimateStart(request, records);
  await checkHeldOut(setup, files, records);
  return { ...setup, minimize, repeats, base: { ...base, program } };
}

async function estimateStart({ setup, files, program, settings, notes }: Request, records: string): Promise<Estimate> {
  const bench = await Bench.open(setup, 'search', files, records);
  try {
    const first = await bench.measure(program);
    const estimate = first.ok ? await remeasured(() => bench.measure(program), first, settings.repeats, false) : first;
    if (estimate.ok) return estimate;
    throw new InputError(
      paragraphs(
        `The evaluator cannot score the starting program, ${setup.task.program}, so no model was called.`,
        estimate.reason,
        [
          'It runs in a sandbox, on a copy of the folder. --allow-read, --allow-env and --allow-network give it more.',
          ...notes.filter((note) => note.startsWith('Left out')),
        ].join(' '),
      ),
    );
  } finally {
    bench.close();
  }
}

/** The sandbox hides the task's folder from a grant above it, but not from one inside it. */
function checkGrants(granted: string[], folder: string, files: TaskFile[]): void {
  const root = realPathOf(folder)!;
  for (const given of granted) {
    const grant = realPathOf(given);
    if (!grant || !isWithin(grant, root)) continue;
    const shown = files.find(({ path, heldOut }) => heldOut && isWithin(join(root, path), grant));
    if (shown) {
      throw new InputError(
        `--allow-read ${given} would show the held-out ${shown.path} to the search. Grant less, or move that file.`,
      );
    }
  }
}

function programIn(files: TaskFile[], folder: string, path: string): string {
  const refusal = (cause: string): InputError => new InputError(`The program ${join(folder, path)} ${cause}.`);
  const file = files.find((candidate) => candidate.path === path && !candidate.heldOut);
  if (!file)
    throw refusal(
      'is not among the files that are copied. Name a file in the folder that is not hidden, excluded or held out',
    );
  if (file.bytes.length > MOST_PROGRAM_BYTES) {
    throw refusal(
      `is over ${MOST_PROGRAM_BYTES / 1024} kB, and a model is shown all of it. Move what should change to a file of its own`,
    );
  }
  const program = file.bytes.toString();
  // A patch against any other text would not apply.
  if (!file.bytes.equals(Buffer.from(program)) || program.includes('\0'))
    throw refusal('is not UTF-8. Save it as UTF-8');
  if (!program.trim()) throw refusal('is empty. Start from the simplest program that the evaluator accepts');
  return program;
}
