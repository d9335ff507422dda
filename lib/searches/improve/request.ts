// Reads and checks all that an `improve` command names, and scores the starting program, before any model is called.
import { randomUUID } from 'node:crypto';
import { join, resolve } from 'node:path';
import type { z } from 'zod';
import { lagToFill } from '../../coevo/lag.js';
import { readCourse, type Course } from '../../coevo/run/plan.js';
import { localModelOf } from '../../coevo/run/settings.js';
import { InputError } from '../../errors.js';
import { parseSettings } from '../../settings.js';
import { measureStart, type Estimate } from '../../programs/assessment.js';
import { Bench, type Setup } from '../../programs/bench.js';
import { checkHeldOut } from '../../programs/held-out-check.js';
import { chooseFiles } from '../../programs/codebase/choice.js';
import type { Program } from '../../programs/codebase/program.js';
import { adviceOn, notesOn } from '../../programs/copy/notes.js';
import type { Subject } from '../../programs/problem.js';
import { isWithin, realPathOf } from '../../sandbox/paths.js';
import { sandboxSettings } from '../../sandbox/settings.js';
import { paragraphs } from '../../strings.js';
import { improveSettings, type ImproveSettings } from './settings.js';
import { readFolder, type Copy, type TaskFile } from '../../programs/snapshot.js';
import type { Stage } from '../../programs/stages/stage.js';
import { checkRunsProgram } from '../../programs/stages/staleness.js';
import { readTask, relativePath } from '../../programs/task.js';

export type Options = z.input<typeof improveSettings>;

export interface Request extends Course {
  settings: ImproveSettings;
  setup: Setup;
  program: Program;
  files: TaskFile[];
  copy: Copy;
  notes: string[];
}

export async function readRequest(folder: string, options: Options, records: string): Promise<Request> {
  const { settings: own, notes, ...read } = await readTask(folder, options);
  const settings = parseSettings(improveSettings, options, own);
  const course = await readCourse(settings, { ...options, refinerCalls: 0 });
  if (!localModelOf(settings.llm)) course.search.lag ??= lagToFill(course.search, settings.concurrency);
  const [excluded, included] = (['exclude', 'include'] as const).map((key) =>
    [...(own[key] ?? []), ...settings[key]].map(relativePath),
  );
  const needed = [...(read.programs ?? [read.task.program]), ...(read.context ?? [])];
  const copy = await readFolder(folder, { ...read, excluded, included, needed, records });
  checkGrants(settings.allowRead, folder, copy.files);
  const {
    task,
    start,
    notes: [changing, ...remarks],
  } = chooseFiles(folder, read, copy, [...excluded, ...read.omitted]);
  if (task.sources && course.search.proposer === 'guided') {
    throw new InputError(
      'The guided proposer, which is the default for a local model, writes one file, and this task has several. Give --proposer chat, or name one file as the program.',
    );
  }
  const setup = {
    task: { ...task, description: paragraphs(task.description, settings.about) },
    folder: resolve(folder),
    sandbox: sandboxSettings.parse({ ...settings, allowRead: settings.allowRead.map((path) => resolve(path)) }),
    parallel: settings.parallel,
    ...(task.setup && { setupId: randomUUID() }),
  };
  const aim = `${changing}, and ${settings.minimize ? 'lower' : 'higher'} scores are better.`;
  return {
    ...course,
    settings,
    setup,
    program: start,
    files: copy.files,
    copy,
    notes: [...notes, aim, ...remarks, ...notesOn(copy)],
  };
}

/** Refuses a task whose evaluator cannot score its own starting program. */
export async function scoreStart(request: Request, records: string): Promise<Subject> {
  const { setup, files, program, settings } = request;
  const { minimize, repeats } = settings;
  const { base, warm, stages } = await estimateStart(request, records);
  await checkHeldOut(setup, files, records);
  const task = { ...setup.task, ...(setup.task.stages && { stages }) };
  return { ...setup, task, sandbox: { ...setup.sandbox, warm }, minimize, repeats, base: { ...base, program } };
}

interface Beginning {
  base: Estimate;
  /** Whether the search's evaluations are to be warm. */
  warm: boolean;
  stages: Stage[];
}

async function estimateStart({ setup, files, program, settings, copy }: Request, records: string): Promise<Beginning> {
  const bench = await Bench.open(setup, 'search', files, records);
  try {
    const [{ estimate, start }, stages] = await bench.learnEnds(program, () =>
      measureStart((how) => bench.measure(program, how), settings.repeats, setup.sandbox.warm),
    );
    if (estimate.ok)
      return await checkRunsProgram(bench, setup.task, program, estimate).then(() => ({
        base: estimate,
        warm: start === 'warm',
        stages,
      }));
    throw new InputError(
      paragraphs(
        `The evaluator cannot score the starting program, ${setup.task.program}, so no model was called.`,
        estimate.reason,
        [
          'It runs in a sandbox, on a copy of the folder. --allow-read, --allow-env and --allow-network give it more.',
          setup.task.stages?.some(({ keep }) => keep === false) &&
            'Later stages get the files that one makes only if it has "keep: true".',
          adviceOn(copy, estimate.reason),
        ]
          .filter(Boolean)
          .join(' '),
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
