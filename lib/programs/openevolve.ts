// An OpenEvolve example as a task. Its evaluator is called by a script of ours, which prints what Skerry reads.
import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { extname, join, relative } from 'node:path';
import { z } from 'zod';
import { shippedFile } from '../process/compiled.js';
import { InputError } from '../errors.js';
import type { TaskFolder } from './folder.js';
import { readYaml, yamlBoolean } from './yaml.js';

/** A section may be missing, or have nothing under its name. */
function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodPreprocess<z.ZodObject<Shape, z.core.$loose>> {
  return z.preprocess((value) => value ?? {}, z.looseObject(shape) as z.ZodObject<Shape, z.core.$loose>);
}

/** The keys that are read, with the defaults of OpenEvolve 0.4. */
const SECTIONS = {
  llm: section({ system_message: z.string().nullish() }),
  prompt: section({ system_message: z.string().nullish() }),
  database: section({ feature_dimensions: z.array(z.string()).default(['complexity', 'diversity']) }),
  evaluator: section({
    timeout: z.number().positive().max(1e5).default(300),
    cascade_evaluation: yamlBoolean.default(true),
    cascade_thresholds: z.array(z.number()).default([0.5, 0.75, 0.9]),
    evaluator_args: z.record(z.string(), z.unknown()).nullish(),
  }),
};
const configFile = z.looseObject(SECTIONS);

const OURS = '.skerry-openevolve';
const MEASURES_ITSELF = /\b(tracemalloc|memory_info|RUSAGE_SELF|settrace|setprofile|cProfile)\b/;
export const NO_DESCRIPTION = "Improve the program, so that its evaluator's score rises.";

export async function readOpenEvolve(
  folder: string,
  names: string[],
  given: string | undefined,
  evalTimeout?: number,
): Promise<TaskFolder> {
  const programs = names.filter((name) => /^initial_program\.\w+$/.test(name));
  const program = programs.length === 1 ? programs[0] : programs.find((name) => name.endsWith('.py'));
  if (!program) {
    throw new InputError(
      `${folder} has an evaluator.py, but no single initial_program.py or initial_program of another language. Give the starting program that name.`,
    );
  }
  const own = names.find((name) => /^config\.ya?ml$/.test(name));
  const file = given === undefined ? own && join(folder, own) : existsSync(given) ? given : join(folder, given);
  const config = file ? await readYaml(file, configFile) : configFile.parse({});
  const { timeout, cascade_evaluation: cascade, cascade_thresholds: thresholds, evaluator_args } = config.evaluator;
  const evaluator = await readFile(join(folder, 'evaluator.py'), 'utf8');
  const stages = new Set(evaluator.match(/\bevaluate_stage[123]\b/g));
  const slot = `${OURS}/candidate${extname(program)}`;
  const seconds = evalTimeout ?? timeout;
  const isStaged = cascade && stages.size > 0;
  const orders = {
    seconds: isStaged ? seconds : null,
    slot,
    cascade,
    thresholds,
    combines: /["']combined_score["']/.test(evaluator),
    features: config.database.feature_dimensions,
    args: evaluator_args ?? {},
  };
  const command = ['python3', `${OURS}/caller.py`, JSON.stringify(orders)];
  // A single word names one of OpenEvolve's own templates.
  const description = [config.prompt, config.llm]
    .map(({ system_message }) => system_message?.trim() ?? '')
    .find((message) => /\s/.test(message));
  const ignored = ignoredKeys(config).sort();
  const others = names.filter((name) => /^config.*\.ya?ml$/.test(name));
  return {
    task: {
      description: description || NO_DESCRIPTION,
      program,
      slot,
      command,
      heldOutCommand: null,
      // As in OpenEvolve, each stage has the whole timeout, and the evaluator's imports do not count against it.
      ...(isStaged && { stages: [{ command, timeout: seconds * (stages.size + 1), cascadeTimeout: seconds }] }),
    },
    settings: { evalTimeout: timeout },
    heldOut: [],
    omitted: [],
    configuration: file && relative(folder, file),
    added: await ourPython(OURS, 'shinka'),
    notes: [
      `Read as an OpenEvolve example, with ${file ?? 'no configuration'}.`,
      !file && others.length > 0 && `--config can name one of: ${others.join(', ')}.`,
      ignored.length > 0 && `Ignored there: ${ignored.join(', ')}.`,
      program.endsWith('.py') &&
        MEASURES_ITSELF.test(evaluator) &&
        "The evaluator seems to measure its own process's memory or calls, and a candidate runs in another. See docs/openevolve.md.",
      !description && 'There is no system message. --about can tell the model what the task is.',
    ].filter((note) => note !== false),
  };
}

/** It goes into the run's snapshot, so a run is measured the same way from start to end. */
export async function ourPython(to: string, without: 'shinka' | 'openevolve'): Promise<Record<string, string>> {
  const folder = shippedFile('lib/programs/python');
  const paths = (await readdir(folder, { recursive: true }))
    .filter((path) => path.endsWith('.py') && !path.startsWith(without))
    .sort();
  const read = async (path: string): Promise<string[]> => [`${to}/${path}`, await readFile(join(folder, path), 'utf8')];
  return Object.fromEntries(await Promise.all(paths.map(read)));
}

/** Only names, since a value may be a key. */
function ignoredKeys(config: Record<string, unknown>): string[] {
  return Object.entries(config).flatMap(([name, value]) => {
    if (typeof value !== 'object' || !value || Array.isArray(value)) return [name];
    const read = name in SECTIONS ? SECTIONS[name as keyof typeof SECTIONS].out.shape : {};
    return Object.keys(value)
      .filter((key) => !(key in read))
      .map((key) => `${name}.${key}`);
  });
}
