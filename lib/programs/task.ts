// A task's folder: its own skerry.yaml, or the files of an OpenEvolve or a ShinkaEvolve example.
import { readdir } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { z } from 'zod';
import { InputError, messageOf } from '../errors.js';
import type { TaskFolder } from './folder.js';
import { readOpenEvolve } from './openevolve.js';
import { scoringSettings } from './settings.js';
import { readShinka } from './shinka/shinka.js';
import { heldOutStagesOf, isPlain, setupEntry, setupOf, stageEntries, stagesOf } from './stages/stage.js';
import { readYaml, yamlBoolean } from './yaml.js';

export const TASK_FILE = 'skerry.yaml';

const text = (what: string): z.ZodString => z.string(`${what} is needed, as text`).trim().min(1, `${what} is needed`);
const path = text('a path').overwrite(relativePath);
const paths = z.preprocess(
  (value) => (typeof value === 'string' ? [value] : value),
  z.array(path, 'a list of files or folders is needed, which may be []'),
);

const { minimize, exclude, include } = scoringSettings.shape;

export const taskFile = z.strictObject({
  description: text('a description for the model').describe('the task, in words for the model'),
  program: paths
    .refine((given) => given.length > 0, 'a path is needed')
    .describe('what may change: a UTF-8 file, or a list of files, folders and globs, in which !PATH takes some out'),
  context: paths.default([]).describe('files, folders and globs that the model reads but cannot change'),
  setup: setupEntry
    .nullish()
    .describe('a shell command that runs once on the starting program, and whose files each evaluation starts from'),
  evaluate: stageEntries.describe(
    'a shell command that scores the program in a fresh copy of the folder, or a list of stages that ends with one',
  ),
  heldOut: z
    .strictObject({ evaluate: stageEntries, files: paths })
    .nullish()
    .describe(
      'a second evaluate command, which runs after the winner is picked, and the files or folders that only it gets',
    ),
  ...scoringSettings.shape,
  // YAML may also write these as yes or no, and as one path.
  minimize: yamlBoolean.optional().describe(`${minimize.description!} (default: only if it is a timed stage's)`),
  exclude: paths.default(exclude.parse(undefined)).describe(exclude.description!),
  include: paths.default(include.parse(undefined)).describe(include.description!),
});

export function relativePath(given: string): string {
  return posix.normalize(given.replaceAll('\\', '/')).replace(/\/$/, '');
}

export async function readTask(
  folder: string,
  { config, evalTimeout }: { config?: string; evalTimeout?: number },
): Promise<TaskFolder> {
  const names = await readdir(folder).catch((error: unknown) => {
    throw new InputError(`Cannot read the folder ${folder}: ${messageOf(error)}. "skerry init DIR" writes a task.`);
  });
  if (!names.includes(TASK_FILE)) {
    const isShinka = names.includes('evaluate.py') && !names.some((name) => name.startsWith('initial_program.'));
    if (isShinka) return readShinka(folder, names, config);
    if (names.includes('evaluator.py')) return readOpenEvolve(folder, names, config, evalTimeout);
    throw new InputError(
      `${folder} has no ${TASK_FILE}, no evaluator.py as an OpenEvolve example has, and no evaluate.py as ShinkaEvolve's have. "skerry init DIR" writes a task to start from.`,
    );
  }
  if (config !== undefined) {
    throw new InputError(
      `--config is for an OpenEvolve or a ShinkaEvolve folder, and ${folder} has a ${TASK_FILE}. Leave it out.`,
    );
  }
  const { description, program, context, setup, evaluate, heldOut, ...settings } = await readYaml(
    join(folder, TASK_FILE),
    taskFile,
  );
  const [stages, heldOutStages] = [stagesOf(evaluate), heldOut && heldOutStagesOf(evaluate, heldOut.evaluate)];
  const isTimed = stages.at(-1)!.score === 'time';
  return {
    task: {
      description,
      program: program[0],
      slot: program[0],
      command: stages.at(-1)!.command,
      heldOutCommand: heldOutStages?.at(-1)!.command ?? null,
      ...(!isPlain(stages) && { stages }),
      ...(heldOutStages && !isPlain(heldOutStages) && { heldOutStages }),
      ...(setup && { setup: setupOf(setup) }),
    },
    programs: program,
    context,
    // Evaluations that run side by side slow each other down.
    settings: { ...(isTimed && { minimize: true, parallel: 1 }), ...settings },
    heldOut: heldOut?.files ?? [],
    // It holds the held-out command, which may name a seed.
    omitted: [TASK_FILE],
    added: {},
    notes: [],
  };
}
