// Turns runs into one page of HTML. It only reads their records.
import { groupBy } from '../report/parts/lists.js';
import { clip, el } from '../report/parts/markup.js';
import { documentOf, startedOn, table, verdict, type Page } from '../report/parts/page.js';
import { counted, listed, MISSING, whole } from '../report/parts/words.js';
import type { Store } from '../store/store.js';
import type { AnySubject, Kind } from './kind.js';
import { kindOf, KINDS } from './registry.js';

export async function reportOn(store: Store, subjects: AnySubject[]): Promise<string> {
  const [first] = subjects;
  const page = subjects.length === 1 ? kindOf(first.run).page(store, first) : comparisonPage(store, subjects);
  return documentOf(await page);
}

async function comparisonPage(store: Store, subjects: AnySubject[]): Promise<Page> {
  const unfinished = subjects.filter(({ result }) => result.status !== 'completed').map(({ run }) => run.name);
  const rows = subjects.map(({ run, result }) => ({
    cells: [
      run.name,
      result.kind,
      result.status,
      String(result.settings?.seed ?? MISSING),
      clip(result.model ?? 'none', 60),
      result.generations ? whole(result.generations.length) : MISSING,
      startedOn(run),
    ],
  }));
  const findings = [];
  for (const kind of Object.values<Kind>(KINDS)) findings.push(...((await kind.comparison?.(store, subjects)) ?? []));
  const byVerdict = groupBy(
    findings.filter((finding) => finding.verdict),
    (finding) => finding.verdict as string,
  );
  const verdicts = [...byVerdict].map(([text, sections]) =>
    verdict([byVerdict.size > 1 && el('small', listed(sections.map(({ title }) => title))), text]),
  );
  const header = ['Run', 'Kind', 'Status', 'Seed', 'Model', 'Generations', 'Started'];
  return {
    kind: 'comparison',
    title: counted(subjects.length, 'run'),
    facts: [
      listed(
        subjects.map(({ run }) => run.name),
        6,
      ),
    ],
    headline: [
      verdicts.length > 0
        ? verdicts
        : verdict('There is no winner: no two of these runs have figures by the same measure.'),
      unfinished.length > 0 && el('p.notice', `Not finished: ${listed(unfinished, 10)}.`),
    ],
    sections: [...findings, { title: 'Runs', content: table('Runs', header, rows, { text: [1, 2, 4] }) }],
  };
}
