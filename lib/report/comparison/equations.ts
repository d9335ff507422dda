// `discover` runs side by side.
import type { Errors } from '../../equations/rows.js';
import { courseOf } from '../coevo/lens.js';
import { leaderErrors, TRAINING_NMSE, type Discovering } from '../equations/discover.js';
import { lastPart, significant } from '../parts/words.js';
import type { Finding, Results } from './matrix.js';
import { searchSections, type SearchEntrant } from './searches.js';

export function equationSections(subjects: Discovering[]): Promise<Finding[]> {
  const measure = { isLowerBetter: true, isError: true, format: significant };
  return searchSections(subjects.map(entrantOf), {
    title: 'Equations',
    figure: 'NMSE',
    measures: ['NMSE', 'MSE'].map((title) => ({ ...measure, title })),
    axis: TRAINING_NMSE,
    perTask: ['about', 'guesses'],
  });
}

function entrantOf(search: Discovering): SearchEntrant {
  const { run, result } = search;
  const { file, inputs, target } = run.plan.table;
  const { best } = result;
  const figures = (error: keyof Errors): Results => {
    const row = (name: string, errors: Partial<Errors> | null | undefined, isTraining = false): Results =>
      errors?.[error] === undefined ? [] : [[name, { value: errors[error] ?? Infinity, isTraining }]];
    return [
      ...row('held out', best?.heldOut),
      ...(best?.tests ?? []).flatMap((test) => row(lastPart(test.file), test)),
      ...row('training', best?.train ?? result.generations.at(-1), true),
    ];
  };
  // A benchmark's tables are all called train.csv, and their folders name them.
  const [name, folder] = file.split(/[\\/]/).reverse();
  return {
    name: run.name,
    task: [target, ...inputs].map(({ hash }) => hash).join(),
    settings: { ...courseOf(search), ...run.plan.equations },
    search,
    label: (/^train\./i.test(name) && folder) || name,
    figures: [figures('nmse'), figures('mse')],
    best: leaderErrors(result),
  };
}
