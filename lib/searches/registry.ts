// Every kind of run, by the name that its records carry. Nothing outside this folder tells one kind from another.
import type { z } from 'zod';
import { only } from '../conditions.js';
import { InputError, PermanentError } from '../errors.js';
import type { Place } from '../hint.js';
import type { Run, RunEvent } from '../store/run.js';
import { discover } from './discover/kind.js';
import { dynamics, dynamicsFit } from './dynamics/kind.js';
import { evolve } from './evolve/kind.js';
import { fit } from './fit/kind.js';
import { improve } from './improve/kind.js';
import type { BaseResult, Kind, Needs, Search } from './kind.js';
import { score } from './score/kind.js';

export const KINDS = {
  evolve,
  score,
  discover,
  fit,
  improve,
  dynamics,
  'dynamics-fit': dynamicsFit,
};

type Kinds = typeof KINDS;
export type RunKind = keyof Kinds;
export type ResultOf<Name extends RunKind> = Awaited<ReturnType<Kinds[Name]['result']>>;
export type RunResult = ResultOf<RunKind>;

type ExporterOf<K> = K extends { export: infer Exporter } ? Exporter : never;
type ResumeOf<K> = K extends { search: { resume: infer Resume } } ? Resume : never;
type Written<Exporter> = Exporter extends { write(...args: never): Promise<infer Exported> } ? Exported : never;
/** The settings of all the parts in a union, as one object. */
type AllSettings<Part> = (Part extends { settings: infer Schema } ? (given: z.input<Schema>) => void : never) extends (
  given: infer All,
) => void
  ? All
  : never;

export type KindExport = Written<ExporterOf<Kinds[RunKind]>>;
export type KindExportOptions = AllSettings<ExporterOf<Kinds[RunKind]>>;
export type KindResumeOptions = AllSettings<ResumeOf<Kinds[RunKind]>>;

export function kindOf({ name, header: { kind } }: Run): Kind {
  if (Object.hasOwn(KINDS, kind)) return KINDS[kind as RunKind];
  throw new PermanentError(`${name} is a run of ${kind}, from a newer Skerry. Upgrade to open it.`);
}

export function searchOf(run: Run): Search {
  const { search } = kindOf(run);
  if (search) return search;
  const { kind } = run.header;
  throw new InputError(`${run.name} is a saved ${kind}, with no search to change. Repeat its command to make another.`);
}

export function needsOf(run: Run, event: RunEvent): Needs {
  return kindOf(run).search?.needs?.(run, event) ?? {};
}

export function summaryOf(result: BaseResult, place: Place): string {
  const kind: Kind = KINDS[result.kind as RunKind];
  return kind.summary(result, place);
}

export function exportSummaryOf(exported: { kind: RunKind }): string {
  const kind: Kind = KINDS[exported.kind];
  return kind.export!.summary(exported);
}

/** The settings that kinds add to a command on a run. Each applies only to a run of a kind that has it. */
export function settingsOfKinds(pick: (kind: Kind) => z.ZodObject | undefined): Record<string, z.ZodType> {
  const shapes = Object.entries<Kind>(KINDS).map(([name, kind]) => ({ name, shape: pick(kind)?.shape ?? {} }));
  const narrowed = ([setting, schema]: [string, z.ZodType]): object => {
    const names = shapes.filter(({ shape }) => setting in shape).map(({ name }) => name);
    const holds = ({ kind }: { kind: string }): boolean => names.includes(kind);
    return only({ isFor: `a run of ${names.join(' or ')}`, holds }, { [setting]: schema });
  };
  return Object.assign({}, ...shapes.flatMap(({ shape }) => Object.entries(shape).map(narrowed)));
}
