// `discover` runs side by side.
import type { CoevoPlan } from '../../../coevo/run/plan.js';
import { loadTable } from '../snapshot.js';
import type { DiscoverResult } from '../status.js';
import { splitTable } from '../../../equations/dataset.js';
import { toLatex } from '../../../equations/syntax/notation.js';
import type { Discovery } from '../../../equations/pick/result.js';
import type { Column, Errors, Measurements } from '../../../equations/numerics/rows.js';
import { valuesOf } from '../../../equations/numerics/tape.js';
import { predictGroups } from '../../../equations/prediction.js';
import { pairedInterval } from '../../../statistics.js';
import type { Store } from '../../../store/store.js';
import { courseOf } from '../../../report/coevo/lens.js';
import { DIGITS, leaderErrors, TRAINING_NMSE, type Discovering } from './page.js';
import { typeset } from './maths.js';
import { el, type Content } from '../../../report/parts/markup.js';
import { scrolling, table, type Row, type Subject } from '../../../report/parts/page.js';
import { MISSING, shortNames, significant } from '../../../report/parts/words.js';
import type { Figure } from '../../../report/comparison/figures.js';
import type { Finding } from '../../../report/comparison/matrix.js';
import { searchSections, type Family, type SearchEntrant } from '../../../report/comparison/searches.js';
import { orderOf, repeatsRowsOf, RowKeys, type NamedRows } from './table-rows.js';

/** One law, fitted twice, has errors that differ by less than this share. */
const LEAST_LEAD = 0.01;
/** An NMSE below this is rounding error, where no fit is better than another. */
const EXACT = 1e-20;

export async function equationSections(store: Store, subjects: Discovering[]): Promise<Finding[]> {
  if (subjects.length === 0) return [];
  const keys = new RowKeys();
  const testNames = shortNames(subjects.flatMap(({ run }) => run.plan.tests.map(({ file }) => file)));
  const entrants: SearchEntrant[] = [];
  const equations: Row[] = [];
  for (const subject of subjects) {
    const { run, result } = subject;
    const found = result.best ? await run.outcome(result.generations.length).read<Discovery>('result') : undefined;
    entrants.push(await entrantOf(store, subject, found, keys, testNames));
    const best = found && {
      complexity: found.best.complexity,
      equation: typeset(found.best.groups ? found.best.latex : toLatex(found.best.tree, found, DIGITS)),
    };
    equations.push(equationRow(subject, best));
  }
  return searchSections(entrants, familyOf('Equations', equations));
}

/** Its entrants' figures are their NMSE, and then their MSE. */
export function familyOf(title: string, equations: Row[]): Family {
  const measure = { isLowerBetter: true, isError: true, format: significant, isClear };
  return {
    title,
    figure: 'NMSE',
    measures: ['NMSE', 'MSE'].map((name) => ({ ...measure, title: name })),
    axis: TRAINING_NMSE,
    perTask: ['about', 'guesses', 'inputs', 'uncertainty', 'by', 'units', 'dynamics'],
    solutions: table(`The ${title.toLowerCase()}`, ['Run', 'Seed', 'Size', 'Equation'], equations, { text: [3] }),
  };
}

export type Scored = Omit<Figure, 'run' | 'value'> & { errors: Partial<Errors> };

/** What an entrant has from its errors on the table in `file`. */
export function resultsOf(
  run: string,
  file: string,
  scored: Scored[],
): Pick<SearchEntrant, 'name' | 'label' | 'heldOut' | 'figures'> {
  const figures = (error: keyof Errors): Figure[] =>
    scored.flatMap(({ errors, ...figure }) =>
      errors[error] === undefined ? [] : { ...figure, run, value: errors[error] ?? Infinity },
    );
  // A benchmark's tables are all called train.csv, and their folders name them.
  const [name, folder] = file.split(/[\\/]/).reverse();
  return {
    name: run,
    label: (/^train\./i.test(name) && folder) || name,
    heldOut: scored.filter(({ isTraining }) => !isTraining).map(({ row }) => row),
    figures: [figures('nmse'), figures('mse')],
  };
}

/** Items are squared errors over the target's variance. A few large errors can hide a steady lead, so the two errors of each row are also compared as a ratio. */
function isClear(ahead: Figure, behind: Figure): boolean {
  if (!ahead.items || !behind.items || ahead.value > (1 - LEAST_LEAD) * behind.value) return false;
  const pairs = Array.from(ahead.items, (error, row) => [error + EXACT, behind.items![row] + EXACT]);
  if (pairs.every(([, worse]) => worse < 2 * EXACT)) return false;
  const isAboveZero = (lead: (better: number, worse: number) => number): boolean =>
    (pairedInterval(pairs.map(([better, worse]) => [lead(better, worse)]))?.[0] ?? 0) > 0;
  return (
    isAboveZero((better, worse) => worse - better) ||
    isAboveZero((better, worse) => (worse - better) / (worse + better))
  );
}

export function equationRow(
  { run, result }: Subject<CoevoPlan, Pick<DiscoverResult, 'generations'>>,
  best?: { complexity: number; equation: Content },
): Row {
  const leader = result.generations.at(-1);
  const equation: Content =
    best?.equation ?? (leader && [el('code', leader.expression), el('small', 'The leader so far')]);
  const size = (best ?? leader)?.complexity ?? MISSING;
  return {
    cells: [run.name, String(run.plan.seed), size, scrolling(`The equation of ${run.name}`, equation ?? 'None')],
  };
}

async function entrantOf(
  store: Store,
  search: Discovering,
  found: Discovery | undefined,
  keys: RowKeys,
  testNames: Map<string, string>,
): Promise<SearchEntrant> {
  const { run, result } = search;
  const { table, tests, equations, seed } = run.plan;
  const names = table.inputs.map(({ name }) => name);
  const named = ({ inputs, target }: Measurements): NamedRows => ({
    names,
    inputs: inputs.map(({ values }) => values),
    target: target.values,
  });
  const data = await loadTable(store, table);
  const task = keys.keyOf(named(data));

  const scored: Scored[] = [];
  if (found) {
    const { best } = found;
    const { seen, heldOut } = splitTable(data, equations, seed);
    const add = (label: string, rows: NamedRows, errors: Errors, isTraining: boolean, group?: Column): void => {
      const predicted = group
        ? predictGroups(best.curves!, rows.inputs, rows.target.length, group).values
        : valuesOf(best.tree, rows.inputs, rows.target.length);
      const scale = errors.nmse / errors.mse || 1;
      const items = Float64Array.from(orderOf(rows.target), (row) => scale * (rows.target[row] - predicted[row]) ** 2);
      scored.push({ row: keys.keyOf(rows), label, errors, isTraining, items });
    };
    const group = data.group && heldOut?.group && { ...data.group, values: heldOut.group };
    if (heldOut && best.heldOut) add('held out', { ...heldOut, names }, best.heldOut, false, group);
    for (const [index, test] of tests.entries()) {
      const tested = await loadTable(store, test);
      const rows = named(tested);
      add(testNames.get(test.file)!, rows, best.tests[index], repeatsRowsOf(rows, { ...seen, names }), tested.group);
    }
  }
  const train = found?.best.train ?? result.generations.at(-1);
  if (train) scored.push({ row: `training ${task}`, label: 'training', errors: train, isTraining: true });
  return {
    ...resultsOf(run.name, table.file, scored),
    task,
    settings: {
      ...courseOf(search),
      ...equations,
      inputs: names,
      uncertainty: table.uncertainty?.name,
      by: table.group?.name,
      units: table.units,
    },
    search,
    best: leaderErrors(result),
  };
}
