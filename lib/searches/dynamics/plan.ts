// Reads and checks all that `discover --dynamics` names, and fixes it for the run.
import { draftOf, evaluate } from '../../coevo/evaluator.js';
import { pinLlm, readCourse, type CoevoPlan, type Course } from '../../coevo/run/plan.js';
import { starterName } from '../../coevo/start.js';
import { keptRows, rowsToKeep } from '../../equations/dynamics/held-out.js';
import { SystemProblem, type SystemSettings } from '../../equations/dynamics/problem.js';
import type { Findings, Split } from '../../equations/dynamics/result.js';
import { rowsIn, selectTrajectories } from '../../equations/dynamics/series.js';
import type { Measurements } from '../../equations/numerics/rows.js';
import { readUnits } from '../../equations/units/columns.js';
import { InputError } from '../../errors.js';
import type { Watcher } from '../../progress.js';
import { counted } from '../../report/parts/words.js';
import { parseSettings } from '../../settings.js';
import { sum } from '../../statistics.js';
import type { Store } from '../../store/store.js';
import { listed } from '../../tables/names.js';
import { readData, readTestTable, type Table } from '../../tables/table.js';
import { discoverSettings, type DiscoverSettings } from '../discover/settings.js';
import { storeTable, type StoredTable } from '../discover/snapshot.js';
import type { FitSettings } from '../fit/settings.js';
import { checkTimes, columnsOf, labelsOf, strayLines, strayNotes, trajectoriesOf } from './table.js';

/** What a run that has fitted a system keeps of its rows. */
export interface Fitting {
  table: StoredTable;
  /** How many of the table's inputs are states. */
  states: number;
  /** How many of each trajectory's first rows are fitted. The rest are held out. */
  kept: number[];
  notes: string[];
}

export interface DynamicsPlan extends CoevoPlan, Fitting {
  tests: StoredTable[];
  equations: SystemSettings & { holdOut: number };
}

export interface SystemFitPlan extends Fitting {
  findings: Findings;
  /** Runs from before 0.5.0 have neither of these. */
  settings?: FitSettings;
  strays?: number[];
}

export type FittedTable = Omit<SystemFitPlan, 'table'> & { table: Table };

interface Request extends Course, Pick<DynamicsPlan, 'kept' | 'equations' | 'notes'> {
  settings: DiscoverSettings;
  table: Table;
  tests: Table[];
  problem: SystemProblem;
}

/** The terms and the work of one fit both grow with the square of the states. */
const MAX_STATES = 10;

export function splitOf(table: Measurements, { states, kept }: Pick<Fitting, 'states' | 'kept'>): Split {
  return {
    data: trajectoriesOf(table, states),
    kept,
    columns: columnsOf(table),
    units: table.units,
    labels: labelsOf(table),
  };
}

export function problemOf({ data, kept, columns, units }: Split, settings: SystemSettings): SystemProblem {
  return new SystemProblem(selectTrajectories(data, keptRows(data, kept)), columns, settings, units);
}

export async function readDynamicsRequest(file: string, options: Record<string, unknown>): Promise<Request> {
  const settings = parseSettings(discoverSettings, options);
  const course = await readCourse(settings, options, discoverSettings);
  const { about, functions, maxComplexity, guess: guesses, holdOut, seed, decimal, dates } = settings;
  const table = await readData(file, {
    ...settings,
    target: settings.dynamics,
    targetFlag: '--dynamics',
    states: Infinity,
  });
  const states = table.inputs.length;
  if (states > MAX_STATES)
    throw new InputError(
      `${file} has ${states} states, and a search takes at most ${MAX_STATES}. Choose some with --inputs.`,
    );
  table.units = await readUnits(table, settings.units, table.notes);
  const tests: Table[] = [];
  for (const test of settings.test) tests.push(await readTestTable(test, table, { decimal, dates }));
  for (const one of [table, ...tests]) checkTimes(one);

  const data = trajectoriesOf(table, states);
  const kept = rowsToKeep(data, holdOut, seed);
  const equations = { about, functions, maxComplexity, guesses, holdOut };
  const problem = problemOf(splitOf(table, { states, kept }), equations);
  for (const [index, guess] of guesses.entries()) {
    const outcome = await evaluate({ problem, seed }, draftOf(problem, guess), starterName(index));
    if (!outcome.ok) throw new InputError(`The guess "${guess}" cannot be used. ${outcome.reason}`);
  }
  const heldOut = rowsIn(data.spans) - sum(kept);
  const where = kept.includes(0) ? 'as whole trajectories' : 'at the end';
  const notes = [
    ...table.notes,
    ...strayNotes(table, strayLines(table, problem.series, keptRows(data, kept).flat())),
    ...tests.flatMap((test) => test.notes.map((note) => `${test.file}: ${note}`)),
    `The states are ${listed(table.inputs.map(({ name }) => name))}, and the time is "${table.target.name}". Choose the states with --inputs.`,
    `${counted(kept.length, 'trajectory', 'trajectories')}: ${counted(sum(kept), 'row')} to search on, ${heldOut ? `${heldOut} held out ${where}` : 'none held out'}.`,
  ];
  return { ...course, settings, table, tests, kept, equations, problem, notes };
}

export async function planDynamics(
  store: Store,
  file: string,
  options: Record<string, unknown>,
  watcher: Watcher,
): Promise<DynamicsPlan> {
  const { settings, table, search, limits, ideas, kept, equations, notes, ...request } = await readDynamicsRequest(
    file,
    options,
  );
  const llm = await pinLlm(store, settings, search, watcher);
  const tests: StoredTable[] = [];
  for (const test of request.tests) tests.push(await storeTable(store, test));
  const fitting = { table: await storeTable(store, table), states: table.inputs.length, kept, notes };
  return { ...fitting, seed: settings.seed, tests, equations, search, llm, ideas, limits };
}
