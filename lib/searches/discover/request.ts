// Reads and checks all that a `discover` command names, before anything is stored, downloaded or sent.
import type { z } from 'zod';
import { draftOf, evaluate } from '../../coevo/evaluator.js';
import { readCourse, type Course } from '../../coevo/run/plan.js';
import { starterName } from '../../coevo/start.js';
import { equationSettings } from '../../equations/settings.js';
import { readUnits } from '../../equations/units/columns.js';
import { InputError } from '../../errors.js';
import { parseSettings } from '../../settings.js';
import { withoutUnit } from '../../tables/names.js';
import { readData, readTestTable, type Table } from '../../tables/table.js';
import { checkLeftSide, leftSideOf } from './left-side.js';
import { problemOf, type TableProblem } from './problem.js';
import { discoverSettings, type DiscoverSettings } from './settings.js';
import { measurementsOf } from './snapshot.js';

export type Options = z.input<typeof discoverSettings>;

export interface Request extends Course {
  settings: DiscoverSettings;
  table: Table;
  tests: Table[];
  problem: TableProblem;
  notes: string[];
}

/** The search's time and memory grow with the square of the inputs, and so many give chance fits in any case. */
const MAX_INPUTS = 200;

const PAPER_PRESET = { generations: 100, fitting: 'paper' } satisfies Options;

export async function readRequest(file: string, options: Options): Promise<Request> {
  const settings = parseSettings(discoverSettings, options, options.preset === 'paper' ? PAPER_PRESET : {});
  const course = await readCourse(settings, options, discoverSettings);

  // As in `fit`, a form's left side names the target.
  const left = leftSideOf(settings.form ?? '');
  const table = await readData(file, {
    ...settings,
    target: settings.target ?? (left && withoutUnit(left)),
    targetFlag: settings.target === undefined ? "the form's left side" : undefined,
  });
  if (table.inputs.length > MAX_INPUTS) {
    throw new InputError(
      `${file} has ${table.inputs.length} input columns, and a search takes at most ${MAX_INPUTS}. Choose some with --inputs.`,
    );
  }
  table.units = await readUnits(table, settings.units, table.notes);
  const equations = equationSettings.parse({ ...settings, guesses: settings.guess });
  const problem = problemOf(measurementsOf(table), equations, settings.seed);
  await checkGuesses(problem, settings.seed);
  for (const side of [...settings.guess, settings.form ?? ''].map(leftSideOf).filter((text) => text !== undefined)) {
    if (settings.target === undefined) checkLeftSide(side, file, table.names);
    checkLeftSide(side, file, table.names, table.target.name);
  }
  const tests: Table[] = [];
  // Its sheets are another workbook's, so --sheet does not name them.
  for (const test of settings.test)
    tests.push(await readTestTable(test, table, { decimal: settings.decimal, dates: settings.dates }));
  for (const test of tests) checkGroups(test, table);
  const notes = [...table.notes, ...tests.flatMap((test) => test.notes.map((note) => `${test.file}: ${note}`))];
  return { ...course, settings, table, tests, problem, notes };
}

/** A test file's groups are numbered as the table's are, and new ones follow them. */
function checkGroups(test: Table, table: Table): void {
  const unknown = test.group?.values.find((group) => group >= table.group!.labels!.length);
  if (unknown === undefined) return;
  throw new InputError(
    `${test.file} has the group "${test.group!.labels![unknown]}", which is not in ${table.file} and so gets no constants. Remove its rows.`,
  );
}

/** A guess that cannot be fitted would leave the search without a word. Each is tried as the search will try it. */
async function checkGuesses(problem: TableProblem, seed: number): Promise<void> {
  for (const [index, guess] of problem.settings.guesses.entries()) {
    const outcome = await evaluate({ problem, seed }, draftOf(problem, guess), starterName(index));
    if (!outcome.ok) throw new InputError(`The guess "${guess}" cannot be used. ${outcome.reason}`);
  }
}
