// Makes a task of a project's own test and benchmark. It writes skerry.yaml, and runs nothing.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { stringify } from 'yaml';
import { z } from 'zod';
import { hasCode, InputError, messageOf } from '../../errors.js';
import { patternSetting } from '../../programs/stages/stage.js';
import { COMPILED } from '../../programs/stages/staleness.js';
import { relativePath, TASK_FILE } from '../../programs/task.js';
import { flagOf } from '../../settings.js';
import { readRequest } from './request.js';
import type { NewTask } from './template.js';

const text = z.string().trim().min(1, 'it is empty');

export const wrapSettings = z.strictObject({
  program: z.array(text).optional().describe('a file, folder or glob that may change'),
  context: z.array(text).optional().describe('a file, folder or glob that the model only reads, such as a header'),
  test: text.optional().describe('a command that ends with status 0 only if the program is right'),
  benchmark: text.optional().describe('a command whose time is the score'),
  build: text.optional().describe('a command that builds each candidate before its test'),
  setup: text.optional().describe('a command that runs once, on the starting program (default: the build)'),
  pattern: patternSetting
    .optional()
    .describe('a regular expression with one group, to score a number that the benchmark prints'),
  better: z.enum(['lower', 'higher']).optional().describe('which way that number is better'),
  heldOut: text.optional().describe('a benchmark on other data, which runs after the winner is picked'),
  heldOutFile: z
    .array(text)
    .optional()
    .describe('a file or folder that only it gets (default: the data that only its command names)'),
  description: text.optional().describe('the task, in words for the model'),
});

export type WrapSettings = z.output<typeof wrapSettings>;

const NEEDED = {
  program: "the files that may change, as in --program 'src/*.c'",
  benchmark: "the command to measure, as in --benchmark './bench'",
  test: 'a command that fails for a wrong program, since the fastest program does nothing. If the benchmark checks its own answers, give --test true',
};
const SCRIPT = /\.(py|[cm]?js|ts|sh|rb|pl|r|jl|lua|jar)$/i;
const MAKEFILES = ['GNUmakefile', 'makefile', 'Makefile'];

export async function wrapProject(folder: string, settings: WrapSettings, records: string): Promise<NewTask> {
  check(folder, settings);
  const { program, context, test, benchmark, pattern, better, heldOut, description } = settings;
  const build = settings.build ?? impliedBuild(folder, benchmark!);
  const held = settings.heldOutFile ?? (heldOut ? dataOnlyIn(folder, heldOut, settings) : []);
  const task = {
    description: description ?? descriptionOf(settings),
    program,
    context,
    setup: settings.setup ?? build,
    evaluate: [
      ...(build ? [{ name: 'build', run: build, keep: true }] : []),
      { name: 'test', run: test },
      { name: 'benchmark', run: benchmark, ...(pattern === undefined ? { score: 'time' } : { pattern }) },
    ],
    heldOut: heldOut && { evaluate: heldOut, files: held },
    minimize: better !== 'higher',
    parallel: 1,
  };
  const file = join(folder, TASK_FILE);
  // Older readers of YAML, and ours for some keys, take such words as "no" for something other than text.
  await writeFile(file, stringify(task, { lineWidth: 0, compat: 'yaml-1.1' }), { flag: 'wx' }).catch(
    (error: unknown) => {
      const cause = hasCode(error, 'EEXIST') ? 'it is there already. Edit it, or remove it first' : messageOf(error);
      throw new InputError(`Cannot write ${file}: ${cause}.`);
    },
  );
  const { notes, setup } = await readRequest(folder, { llm: 'any' }, records).catch(async (error: unknown) => {
    await rm(file);
    throw error;
  });
  const isCompiled = Object.keys(setup.task.sources?.files ?? { [setup.task.program]: '' }).some((path) =>
    COMPILED.test(path),
  );
  const remarks = [
    isCompiled &&
      !build &&
      'Nothing that the test builds reaches the benchmark. Give --build, so that compiling is done first and is not timed.',
    build !== settings.build && `Each candidate is built with "${build}". If that is wrong, change it in ${TASK_FILE}.`,
    held.length > 0 && `Kept from the search: ${held.join(', ')}.`,
    heldOut !== undefined &&
      held.length === 0 &&
      'No file is kept from the search. List any held-out data under heldOut.files.',
    description === undefined &&
      `The model does better if the description in ${TASK_FILE} says what the program is for.`,
  ].filter((note) => note !== false);
  return { folder: resolve(folder), files: [TASK_FILE], notes: [...notes, ...remarks] };
}

function check(folder: string, settings: WrapSettings): void {
  const { pattern, better, heldOut, heldOutFile } = settings;
  const lacking = (Object.keys(NEEDED) as (keyof typeof NEEDED)[]).find((name) => !settings[name]?.length);
  const fault = [
    !statSync(folder, { throwIfNoEntry: false })?.isDirectory() &&
      `${folder} is not a folder. Name the project's folder, and put a glob in quotes`,
    lacking && `${flagOf(lacking)} is needed: ${NEEDED[lacking]}`,
    pattern !== undefined && !better && '--pattern needs --better lower or --better higher',
    pattern === undefined &&
      better === 'higher' &&
      '--better higher needs --pattern, since a time is better when lower',
    heldOutFile && !heldOut && '--held-out-file needs --held-out, the command that uses it',
  ].find(Boolean);
  if (fault) throw new InputError(`${fault}.`);
}

function descriptionOf({ test, benchmark, pattern, better }: WrapSettings): string {
  const aim = pattern === undefined ? 'take less time' : `print a ${better} number where it matches ${pattern}`;
  return `Change the program so that \`${benchmark}\` will ${aim}. Its results must stay the same for every input, and it must pass \`${test}\`.`;
}

/** A test need not rebuild a benchmark, so one that a makefile makes is made for each candidate. */
function impliedBuild(folder: string, benchmark: string): string | undefined {
  const target = /^\.\/(\w[\w./-]*)(\s|$)/.exec(benchmark)?.[1];
  const makefile = MAKEFILES.map((name) => join(folder, name)).find((path) => existsSync(path));
  if (!target || !makefile || SCRIPT.test(target)) return undefined;
  const lines = readFileSync(makefile, 'utf8').match(/^[^\t#\n].*/gm) ?? [];
  const targets = lines.filter((line) => !line.startsWith('.PHONY')).flatMap((line) => line.split(/[\s:=]+/));
  return targets.includes(target) ? `make ${target}` : undefined;
}

function dataOnlyIn(folder: string, command: string, { test, benchmark, build, setup }: WrapSettings): string[] {
  const pathsIn = (line = ''): string[] => (line.match(/[^\s;&|<>()='"]+/g) ?? []).map(relativePath);
  const shared = [test, benchmark, build, setup].flatMap((line) => pathsIn(line));
  return [...new Set(pathsIn(command.replace(/>\s*\S+/g, '')).slice(1))].filter((path) => {
    const stats = /^[^./]/.test(path) ? statSync(join(folder, path), { throwIfNoEntry: false }) : undefined;
    const isData = stats && !SCRIPT.test(path) && (stats.isDirectory() || !(stats.mode & 0o100));
    return isData && !shared.some((other) => `${other}/`.startsWith(`${path}/`));
  });
}
