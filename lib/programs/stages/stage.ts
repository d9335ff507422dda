// The steps of an evaluation, as skerry.yaml gives them and as a plan stores them.
import { z } from 'zod';
import { messageOf } from '../../errors.js';
import { clipped } from '../../strings.js';
import { yamlBoolean } from '../yaml.js';

export interface Step {
  command: string[];
  /** In seconds. By default, `--eval-timeout`. */
  timeout?: number;
}

export interface End {
  /** From the closing line of each stream. One of them must be printed, and no model is told which. */
  words: string[];
  /** Of the pattern, on standard output and standard error, if every run had as many. */
  matches?: number[];
  /** A word of the last of several matches. They may be progress lines, so they are counted only if a candidate has it. */
  label?: string;
}

export interface Stage extends Step {
  /** Under which its failures are counted. A lone stage has none. */
  name?: string;
  /** By default it prints JSON. A stage with `none` only has to end with status 0. */
  score?: 'json' | 'time' | 'pattern' | 'none';
  pattern?: string;
  atLeast?: number;
  atMost?: number;
  /** Unless this is false, the stages after it start from the files that it left. */
  keep?: boolean;
  checkEnd?: boolean;
  /** How it ended for the starting program. Without this, any end with status 0 passes. */
  end?: End;
  /** Only for an OpenEvolve cascade: the seconds for each of its own stages. */
  cascadeTimeout?: number;
}

/** Half an hour builds most projects from nothing. */
const SETUP_SECONDS = 1800;
/** A stage with no name goes by so much of its command. */
const MAX_NAME = 40;

const run = z.string('a command is needed, as text').trim().min(1, 'a command is needed');
const timeout = z.number('a number of seconds is needed').positive().max(1e6).optional();
const orCommand = (value: unknown): unknown =>
  typeof value === 'object' && value && !Array.isArray(value) ? value : { run: value };

export const patternSetting = z.string().superRefine((pattern, context) => {
  try {
    const groups = new RegExp(`${new RegExp(pattern).source}|`).exec('')!.length - 1;
    if (groups !== 1) context.addIssue('it needs one group around the number, as in "took ([0-9.]+) ms"');
  } catch (error) {
    context.addIssue(messageOf(error));
  }
});

const stageEntry = z
  .strictObject(
    {
      run,
      name: z.string().trim().min(1).max(MAX_NAME).optional(),
      timeout,
      keep: yamlBoolean.optional(),
      checkEnd: yamlBoolean.optional(),
      score: z.enum(['json', 'time'], 'it can be json or time').optional(),
      pattern: patternSetting.optional(),
      atLeast: z.number().optional(),
      atMost: z.number().optional(),
    },
    {
      error: (issue) =>
        issue.code === 'unrecognized_keys'
          ? `a stage has no key "${issue.keys[0]}". Its keys are run, name, timeout, keep, checkEnd, score, pattern, atLeast and atMost. Quote a command that holds ": "`
          : undefined,
    },
  )
  .refine(({ score, pattern }) => !score || pattern === undefined, 'a stage has a score or a pattern, not both');
type StageEntry = z.output<typeof stageEntry>;

export const setupEntry = z.preprocess(orCommand, z.strictObject({ run, timeout }));
export const stageEntries = z.preprocess(
  (value) => (Array.isArray(value) ? value : [value]),
  z
    .array(z.preprocess(orCommand, stageEntry))
    .min(1, 'a command is needed')
    .refine((stages) => !stages.at(-1)?.keep, 'no stage follows the last, so leave out its keep'),
);

const shell = (line: string): string[] => ['/bin/sh', '-c', line];

export function setupOf({ run, timeout = SETUP_SECONDS }: z.output<typeof setupEntry>): Step {
  return { command: shell(run), timeout };
}

export function stagesOf(entries: StageEntry[]): Stage[] {
  return entries.map(({ run, name, score, keep = false, ...rest }, index) => {
    const isLast = index === entries.length - 1;
    const isScored = isLast || (rest.atLeast ?? rest.atMost) !== undefined;
    return {
      ...rest,
      // A candidate that runs in a test could otherwise change the benchmark, or leave it the answers.
      ...(!isLast && { keep }),
      command: shell(run),
      name: name ?? (entries.length > 1 ? clipped(run.replace(/\s+/g, ' '), MAX_NAME) : undefined),
      score: score ?? (rest.pattern !== undefined ? 'pattern' : isScored ? 'json' : 'none'),
    };
  });
}

/** Whether a command alone says as much. */
export function isPlain([{ score, ...rest }, ...others]: Stage[]): boolean {
  const isBare = Object.entries(rest).every(([key, value]) => key === 'command' || value === undefined);
  return others.length === 0 && score === 'json' && isBare;
}

/** They take the place of the last stage, so the winner is built as in the search, and by default scored in the same way. */
export function heldOutStagesOf(search: StageEntry[], heldOut: StageEntry[]): Stage[] {
  const [{ score, pattern, timeout }, own] = [search.at(-1)!, heldOut.at(-1)!];
  const last = { timeout, ...((own.score ?? own.pattern) === undefined && { score, pattern }), ...own };
  return stagesOf([...search.slice(0, -1), ...heldOut.slice(0, -1), last]);
}
