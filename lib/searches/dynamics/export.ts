// Writes a run's system in forms that need no Skerry.
import { resolve } from 'node:path';
import { exportSearch } from '../../coevo/run/export.js';
import { writeFiles, type ExportedFile } from '../../folder.js';
import type { Store } from '../../store/store.js';
import { SAMPLE_FIGURES, type DiscoveryExport } from '../discover/export.js';
import { constantsFile } from '../fit/export.js';
import type { DynamicsRun } from './search.js';
import { entriesOf, systemOf, type SystemRun } from './status.js';
import { inferredOf } from './summary.js';
import { columnsOf } from './table.js';

export async function exportSystem(
  store: Store,
  run: SystemRun,
  out: string,
  wanted?: number,
): Promise<DiscoveryExport> {
  const { findings, system, entry, generations } = await systemOf(store, run, wanted);
  const columns = columnsOf(run.plan.table);
  const whole = { pick: findings.pick + 1, columns, front: entriesOf(findings.front) };
  const legend = (marker: string): string =>
    columns
      .map(({ identifier, countedIn }) => (countedIn ? `${marker} ${identifier} is in ${countedIn}.\n` : ''))
      .join('');
  const own: ExportedFile[] = [
    ['equation.txt', 'the system as text', `${system.expression}\n${legend('#')}`],
    ['equation.tex', 'as LaTeX', `${system.latex}\n${legend('%')}`],
    ['equation.py', 'as a Python function from the states to their rates', system.python],
    constantsFile(inferredOf(system)),
    [
      'front.json',
      'every entry in all forms, with its starts and standard errors',
      `${JSON.stringify(whole, null, 2)}\n`,
    ],
  ];
  const files =
    'findings' in run.plan
      ? await writeFiles(out, own)
      : await exportSearch(run as DynamicsRun, generations, out, SAMPLE_FIGURES, own);
  return { run: run.name, out: resolve(out), entry, expression: system.expression.replaceAll('\n', '; '), files };
}
