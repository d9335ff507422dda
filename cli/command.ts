// What all commands share: flags from a settings schema, --home, --store and --json, progress, and Ctrl-C.
import { Command, InvalidArgumentError, Option } from 'commander';
import { toJson } from '../lib/control-characters.js';
import { z } from 'zod';
import { InputError } from '../lib/errors.js';
import { hint, type Place } from '../lib/hint.js';
import { placeOf } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import { flagOf } from '../lib/settings.js';
import { Display } from './output/display.js';
import { print, printable } from './output/print.js';

export type Schema = z.core.JSONSchema.JSONSchema;

/** Under npm, one Ctrl-C arrives twice: from the terminal and from npm. Only a signal later than this is a second one. */
const ECHO_MILLISECONDS = 500;
/** A longer default, such as a prompt, would crowd the help. */
const LONGEST_DEFAULT = 60;

export interface Definition<Options, Result> {
  /** With its arguments, such as `status <run>`. */
  usage: string;
  description: string;
  settings?: z.ZodObject;
  /** Whether it drives a run, and so takes --detach. */
  canDetach?: boolean;
  run(args: string[], options: Options, watcher: Watcher): Promise<Result>;
  describe(result: Result, place: Place): string;
  /** For a command whose printed result may still count as a failure. */
  exitStatus?(result: Result): number;
  /** For a command that goes on serving after it has printed its result. */
  stay?(result: Result): Promise<void>;
}

/** A command keeps what it has parsed, so each program makes its own. */
export function defineCommand<Options, Result>(definition: Definition<Options, Result>): () => Command {
  return () => commandOf(definition);
}

function commandOf<Options, Result>(definition: Definition<Options, Result>): Command {
  const [name, ...args] = definition.usage.split(' ');
  const command = new Command(name).description(definition.description);
  for (const argument of args) command.argument(argument);
  const { properties = {} } = z.toJSONSchema(definition.settings ?? z.object({}), { io: 'input' });
  for (const [setting, schema] of Object.entries(properties)) {
    for (const option of optionsFor(setting, schema as Schema)) command.addOption(option);
  }
  if (definition.canDetach) command.option('--detach', 'return once the run is going, and leave it so');
  command.option('--home <folder>', 'where runs are kept (default: SKERRY_HOME, or else .skerry)');
  command.option('--store <folder|s3://…>', "a cluster's runs; the TEMPORAL_* settings then name its server");
  command.option('--json', 'print one JSON object');
  refuseRepeats(command, (setting) => listIn((properties[setting] ?? {}) as Schema) !== undefined);

  return command.action(async () => {
    const { json, detach, ...options } = command.opts();
    const display = new Display(process.stderr);
    const reports: string[] = [];
    const onReport = (path: string): void => void reports.push(path);
    const place = placeOf(options);
    const result = await definition
      .run(command.args, options as Options, { ...display.watcher, ...pauseOnSignal(display, place), onReport, detach })
      .finally(() => display.clear());
    const text = json ? toJson(result) : printable(definition.describe(result, place));
    print(text);
    // Of several runs, the last report compares them.
    if (reports.length > 0) (json ? console.error : print)(printable(`\nReport: ${reports.at(-1)}`));
    if (!detach && definition.exitStatus) process.exitCode = definition.exitStatus(result);
    await definition.stay?.(result);
  });
}

/** A command that was to finish a run has failed if the run is paused, too. A refused run had bad input. */
export function exitStatusOf({ status, isRefused }: { status: string; isRefused?: boolean }): number {
  return isRefused ? 2 : Number(status !== 'completed');
}

/** Keeps the process alive until Ctrl-C or SIGTERM, unless `ended` comes first. */
export function untilSignal(...ended: Promise<void>[]): Promise<void> {
  const alive = setInterval(() => undefined, 2 ** 30);
  return Promise.race([new Promise<void>(onSignal), ...ended]).finally(() => clearInterval(alive));
}

/** Commander would silently keep the last value of a flag that is given twice. */
function refuseRepeats(command: Command, isList: (setting: string) => boolean): void {
  const first = new Map<string, unknown>();
  for (const option of command.options) {
    const setting = option.attributeName();
    if (isList(setting)) continue;
    command.on(`option:${option.name()}`, () => {
      const value = command.getOptionValue(setting);
      if (first.has(setting) && first.get(setting) !== value) {
        throw new InputError(`${flagOf(setting)} is given twice, and only one can count. Leave one out.`);
      }
      first.set(setting, value);
    });
  }
}

/** A setting's description with its default. One that is empty, off or too long for a line is not shown. */
export function helpOf({ description, default: given, items }: Schema): string {
  const isAll = Array.isArray(given) && given.length === (items as Schema).enum?.length;
  const value = isAll ? 'all' : given === undefined ? '' : String(given);
  const shown = value.length > 0 && value.length < LONGEST_DEFAULT && value !== 'false';
  return `${description}${shown ? ` (default: ${value})` : ''}`;
}

/** Defaults are only shown here. The schema applies them, so that a preset can tell them from flags that were given. */
function optionsFor(setting: string, schema: Schema): Option[] {
  const flag = flagOf(setting);
  const help = helpOf(schema);
  const list = listIn(schema);
  if (list) return [listOption(flag, help, list.items as Schema)];
  switch (schema.type) {
    case 'boolean':
      return [
        new Option(flag, help),
        ...(schema.default ? [new Option(`--no-${flag.slice(2)}`, `turn ${flag} off`)] : []),
      ];
    case 'integer':
    case 'number':
      return [new Option(`${flag} <number>`, help).argParser(toNumber)];
    default:
      return [new Option(`${flag} <${schema.enum?.join('|') ?? 'text'}>`, help)];
  }
}

/** A setting that takes one value or a list is a list on the command line. */
function listIn(schema: Schema): Schema | undefined {
  return [schema, ...(schema.anyOf ?? [])].find(({ type }) => type === 'array');
}

/** Free text may hold commas, so only a list of numbers or of fixed words is split at them. */
function listOption(flag: string, help: string, items: Schema): Option {
  if (items.type === 'string' && !items.enum) {
    const add = (value: string, all: string[] = []): string[] => [...all, value];
    return new Option(`${flag} <text>`, `${help}; can be repeated`).argParser(add);
  }
  const choices = items.enum ? `; from ${items.enum.join(', ')}` : '';
  return new Option(`${flag} <a,b,…>`, help + choices).argParser((value, all: unknown[] = []) => {
    const words = value.split(/[\s,]+/).filter((word) => word && word !== 'none');
    return [...all, ...(items.enum ? words : words.map(toNumber))];
  });
}

function toNumber(text: string): number {
  if (text.trim() === '' || Number.isNaN(Number(text))) throw new InvalidArgumentError('It must be a number.');
  return Number(text);
}

/** Until a run starts there is nothing to pause, and Ctrl-C just ends the command. */
function pauseOnSignal(display: Display, place: Place): Watcher {
  const controller = new AbortController();
  let isListening = false;
  const pause = (): void => {
    display.note('Pausing. Finished work is kept.');
    controller.abort();
  };
  const onStart = (run: string): void => {
    if (!isListening) onSignal(pause);
    isListening = true;
    display.note(`Run: ${run}. After Ctrl-C or a crash, "${hint(place, `resume ${run}`)}" goes on with it.`);
  };
  return { onStart, signal: controller.signal };
}

/** The first Ctrl-C or SIGTERM asks for an orderly end, and the second ends the process. */
function onSignal(end: () => void): void {
  let first: number | undefined;
  const listener = (): void => {
    if (first === undefined) end();
    first ??= performance.now();
    if (performance.now() - first > ECHO_MILLISECONDS) process.exit(1);
  };
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, listener);
}
