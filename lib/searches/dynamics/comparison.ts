// Searches for systems side by side.
import { keptRows } from '../../equations/dynamics/held-out.js';
import type { Findings, SystemErrors } from '../../equations/dynamics/result.js';
import { indicesOf, selectTrajectories, timesOf, type Trajectories } from '../../equations/dynamics/series.js';
import { courseOf } from '../../report/coevo/lens.js';
import type { Finding } from '../../report/comparison/matrix.js';
import { searchSections, type SearchEntrant } from '../../report/comparison/searches.js';
import type { Row, Subject } from '../../report/parts/page.js';
import { shortNames } from '../../report/parts/words.js';
import type { Store } from '../../store/store.js';
import { equationRow, familyOf, resultsOf, type Scored } from '../discover/report/comparison.js';
import { DIGITS, leaderErrors } from '../discover/report/page.js';
import { repeatsRowsOf, RowKeys, type NamedRows } from '../discover/report/table-rows.js';
import { loadTable } from '../discover/snapshot.js';
import { rolesOf, shown } from './page.js';
import type { DynamicsPlan } from './plan.js';
import type { DynamicsResult } from './status.js';
import { trajectoriesOf } from './table.js';

export async function systemSections(
  store: Store,
  subjects: Subject<DynamicsPlan, DynamicsResult>[],
): Promise<Finding[]> {
  const keys = new RowKeys();
  const testNames = shortNames(subjects.flatMap(({ run }) => run.plan.tests.map(({ file }) => file)));
  const entrants: SearchEntrant[] = [];
  const systems: Row[] = [];
  for (const search of subjects) {
    const { run, result } = search;
    const { table, tests, states, kept, equations } = run.plan;
    const names = table.inputs.map(({ name }) => name);
    const named = (rows: Trajectories): NamedRows => ({
      names,
      inputs: rows.columns.slice(0, -1),
      target: timesOf(rows),
    });
    // An error is a mean over the states, so it compares only with one over the same states.
    const keyOf = (rows: Trajectories): string => `${keys.keyOf(named(rows))} ${JSON.stringify(names.toSorted())}`;
    const data = trajectoriesOf(await loadTable(store, table), states);
    const task = keyOf(data);

    const scored: Scored[] = [];
    // Along a trajectory, one row's error follows from the last one's. So whole stretches are the items.
    const add = (label: string, rows: Trajectories, errors: SystemErrors, isTraining: boolean): number =>
      scored.push({
        row: keyOf(rows),
        label,
        errors,
        isTraining,
        items: errors.stretches?.map((nmse) => nmse ?? Infinity),
      });
    const findings = result.best && (await run.outcome(result.generations.length).read<Findings>('result'));
    const best = findings ? findings.front[findings.pick] : undefined;
    const unseen = data.spans.map(([from, to], index) => indicesOf([from + kept[index], to]));
    if (best?.heldOut) add('held out', selectTrajectories(data, unseen), best.heldOut, false);
    const seen = named(selectTrajectories(data, keptRows(data, kept)));
    for (const [index, errors] of (best?.tests ?? []).entries()) {
      const rows = trajectoriesOf(await loadTable(store, tests[index]), states);
      add(testNames.get(errors.file)!, rows, errors, repeatsRowsOf(named(rows), seen));
    }
    const train = best?.train ?? result.generations.at(-1);
    if (train) scored.push({ row: `training ${task}`, label: 'training', errors: train, isTraining: true });

    const settings = { ...courseOf(search), ...equations, ...rolesOf(run.plan), inputs: names, units: table.units };
    entrants.push({ ...resultsOf(run.name, table.file, scored), task, settings, search, best: leaderErrors(result) });
    systems.push(equationRow(search, best && { ...best, equation: shown(best.rates, result.columns, DIGITS) }));
  }
  return searchSections(entrants, familyOf('Differential equations', systems));
}
