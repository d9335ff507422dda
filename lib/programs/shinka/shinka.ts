// A ShinkaEvolve example as a task. A script of ours runs its evaluator, and prints the public part of the results.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, extname, join, relative } from 'node:path';
import { z } from 'zod';
import { InputError, messageOf } from '../../errors.js';
import { namesIn } from '../../sandbox/paths.js';
import type { TaskFolder } from '../folder.js';
import { NO_DESCRIPTION, ourPython } from '../openevolve.js';
import { readYaml } from '../yaml.js';
import { Script, type Literal } from './literals.js';

const OURS = '.skerry-shinka';
/** ShinkaEvolve has no limit unless one is set, and its examples take minutes. */
const DEFAULT_SECONDS = 600;

const KEYS = ['task_sys_msg', 'init_program_path', 'eval_program_path', 'extra_cmd_args', 'time'] as const;
/** Null where a script computes the value. */
type Settings = Partial<Record<(typeof KEYS)[number], Literal | null>>;
const SECTIONS = ['evo_config', 'evo', 'job_config', 'job'];

export async function readShinka(folder: string, names: string[], given: string | undefined): Promise<TaskFolder> {
  const files = await configurations(folder, names, given);
  const settings: Settings = {};
  for (const file of files) {
    const own = await settingsIn(file);
    // A script that computes a value most likely takes it from the YAML.
    for (const key of KEYS) if (own[key] !== undefined) settings[key] = own[key] ?? settings[key] ?? null;
  }
  const where = files.join(' and ') || 'no configuration';
  const textOf = (key: keyof Settings): string | undefined =>
    typeof settings[key] === 'string' ? settings[key] : undefined;
  // A path in the settings starts wherever its script was run.
  const named = (key: keyof Settings): string | undefined => names.find((name) => name === basename(textOf(key) ?? ''));
  const starts = names.filter((name) => /^initial\.\w+$/.test(name));
  const program =
    named('init_program_path') ?? (starts.length === 1 ? starts[0] : starts.find((name) => name.endsWith('.py')));
  if (!program) {
    throw new InputError(
      `${folder} has an evaluate.py, but no skerry.yaml, and no single initial.py or initial file of another language as a ShinkaEvolve example has. Add one of them.`,
    );
  }
  const evaluator = named('eval_program_path') ?? 'evaluate.py';
  const slot = `${OURS}/candidate${extname(program)}`;
  const orders = { slot, args: argumentsOf(settings.extra_cmd_args, where) };
  const description = textOf('task_sys_msg')?.trim();
  const seconds = secondsOf(textOf('time'), where);
  const outputs = names.filter((name) => holdsResults(join(folder, name), 2));
  const others = names.filter((name) => isYaml(name) && !files.includes(join(folder, name)));
  return {
    task: {
      description: description || NO_DESCRIPTION,
      program,
      slot,
      command: ['python3', `${OURS}/shinka_caller.py`, JSON.stringify(orders)],
      heldOutCommand: null,
    },
    settings: { evalTimeout: seconds ?? DEFAULT_SECONDS },
    heldOut: [],
    // They hold earlier runs' private metrics.
    omitted: outputs,
    configuration: files.filter((file) => !file.endsWith('.py')).map((file) => relative(folder, file))[0],
    added: {
      ...(await ourPython(OURS, 'openevolve')),
      [`${OURS}/names.json`]: JSON.stringify({ evaluator, start: program }),
    },
    notes: [
      `Read as a ShinkaEvolve example, with ${where}. Its settings for the search and for models are ignored.`,
      !files.some(isYaml) && others.length > 0 && `--config can name one of: ${others.join(', ')}.`,
      outputs.length > 0 && `Left out as the results of earlier runs: ${outputs.join(', ')}.`,
      !description &&
        `${settings.task_sys_msg === null ? 'The script computes its task_sys_msg, and is not run' : 'There is no task_sys_msg'}. --about can tell the model what the task is.`,
      settings.time === null &&
        `The script computes its time limit, so ${DEFAULT_SECONDS} s is used. --eval-timeout sets another.`,
    ].filter((note) => note !== false),
  };
}

const isYaml = (name: string): boolean => /\.ya?ml$/.test(name);

/** The YAML file comes first, since the script that loads it has the last word. */
async function configurations(folder: string, names: string[], given: string | undefined): Promise<string[]> {
  const chosen = given === undefined || existsSync(given) ? given : join(folder, given);
  const own = names.filter((name) => /^run_evo.*\.py$/.test(name)).sort()[0];
  const script = chosen?.endsWith('.py') ? chosen : own && join(folder, own);
  if (chosen && chosen !== script) return [chosen, ...(script ? [script] : [])];
  const text = script ? await textIn(script) : '';
  const yamls: string[] = [];
  for (const name of names.filter(isYaml).sort()) {
    if (new RegExp(`^\ufeff?(${SECTIONS.join('|')}|task_sys_msg):`, 'm').test(await textIn(join(folder, name))))
      yamls.push(name);
  }
  const loaded = yamls.filter((name) => new RegExp(`["'/]${name.replace(/\W/g, '\\$&')}["']`).test(text));
  const yaml = [loaded, yamls.filter((name) => /^shinka\.ya?ml$/.test(name)), yamls].find(
    ({ length }) => length === 1,
  )?.[0];
  return [...(yaml ? [join(folder, yaml)] : []), ...(script ? [script] : [])];
}

function textIn(file: string): Promise<string> {
  return readFile(file, 'utf8').catch((error: unknown) => {
    throw new InputError(`Cannot read ${file}: ${messageOf(error)}.`);
  });
}

async function settingsIn(file: string): Promise<Settings> {
  if (file.endsWith('.py')) {
    const script = new Script(await textIn(file));
    return Object.fromEntries(KEYS.map((key) => [key, script.valueOf(key)]));
  }
  const config = await readYaml(file, z.looseObject({}));
  const all = Object.assign({}, config, ...SECTIONS.map((name) => config[name])) as Record<string, unknown>;
  return Object.fromEntries(KEYS.map((key) => [key, literalOf(all[key])]));
}

/** As Python's `str` gives it. */
function literalOf(value: unknown): Literal | undefined {
  if (value === null || value === undefined) return undefined;
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (typeof value !== 'object') return String(value);
  if (Array.isArray(value)) return JSON.stringify(value);
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, literalOf(each) ?? 'None']));
}

function argumentsOf(extra: Literal | null | undefined, where: string): string[] {
  if (extra === undefined) return [];
  if (extra === null || typeof extra === 'string' || Object.values(extra).some((value) => typeof value !== 'string')) {
    throw new InputError(
      `${where}: extra_cmd_args must be a plain dictionary, since the script is not run. Write its values out, or give them under job_config in a YAML file named by --config.`,
    );
  }
  return Object.entries(extra).flatMap(([name, value]) => [`--${name}`, value as string]);
}

function secondsOf(time: string | undefined, where: string): number | undefined {
  if (time === undefined) return undefined;
  if (!/^\d+:\d+:\d+$/.test(time)) throw new InputError(`${where}: the time "${time}" is not HH:MM:SS. Correct it.`);
  return time.split(':').reduce((total, part) => 60 * total + Number(part), 0) || undefined;
}

/** A run of ShinkaEvolve leaves gen_0, and its evaluator alone leaves correct.json. */
function holdsResults(path: string, depth: number): boolean {
  const names = namesIn(path);
  if (names.includes('gen_0') || (names.includes('correct.json') && names.includes('metrics.json'))) return true;
  return (
    depth > 1 && basename(path).startsWith('result') && names.some((name) => holdsResults(join(path, name), depth - 1))
  );
}
