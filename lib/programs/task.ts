// A task's folder: its own skerry.yaml, or the files of an OpenEvolve example.
import { readdir } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { z } from 'zod';
import { InputError, messageOf } from '../errors.js';
import type { TaskFolder } from './folder.js';
import { readOpenEvolve } from './openevolve.js';
import { scoringSettings } from './settings.js';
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
  evaluate: text("the evaluator's command").describe(
    'a shell command that scores the program, in a fresh copy of the folder',
  ),
  heldOut: z
    .strictObject({ evaluate: text("the held-out evaluator's command"), files: paths })
    .nullish()
    .describe(
      'a second evaluate command, which runs after the winner is picked, and the files or folders that only it gets',
    ),
  ...scoringSettings.shape,
  // YAML may also write these as yes or no, and as one path.
  minimize: yamlBoolean.default(minimize.parse(undefined)).describe(minimize.description!),
  exclude: paths.default(exclude.parse(undefined)).describe(exclude.description!),
  include: paths.default(include.parse(undefined)).describe(include.description!),
});

export function relativePath(given: string): string {
  return posix.normalize(given.replaceAll('\\', '/')).replace(/\/$/, '');
}

export async function readTask(folder: string, config: string | undefined): Promise<TaskFolder> {
  const names = await readdir(folder).catch((error: unknown) => {
    throw new InputError(`Cannot read the folder ${folder}: ${messageOf(error)}. "skerry init DIR" writes a task.`);
  });
  if (!names.includes(TASK_FILE)) {
    if (names.includes('evaluator.py')) return readOpenEvolve(folder, names, config);
    throw new InputError(
      `${folder} has no ${TASK_FILE}, and no evaluator.py as an OpenEvolve example has. "skerry init DIR" writes a task to start from.`,
    );
  }
  if (config !== undefined) {
    throw new InputError(`--config is for an OpenEvolve folder, and ${folder} has a ${TASK_FILE}. Leave it out.`);
  }
  const { description, program, context, evaluate, heldOut, ...settings } = await readYaml(
    join(folder, TASK_FILE),
    taskFile,
  );
  const shell = (line: string): string[] => ['/bin/sh', '-c', line];
  return {
    task: {
      description,
      program: program[0],
      slot: program[0],
      command: shell(evaluate),
      heldOutCommand: heldOut ? shell(heldOut.evaluate) : null,
    },
    programs: program,
    context,
    settings,
    heldOut: heldOut?.files ?? [],
    // It holds the held-out command, which may name a seed.
    omitted: [TASK_FILE],
    added: {},
    notes: [],
  };
}
