// Turns runs into one page of HTML. It only reads their records.
import type { RunKind } from '../store/run.js';
import type { Store } from '../store/store.js';
import { equationSections } from './discover/report/comparison.js';
import { modelSections } from './evolve/report/comparison.js';
import { programSections } from './improve/report/comparison.js';
import { discoverPage, type Discovering } from './discover/report/page.js';
import type { Evolution } from './evolve/report/answers.js';
import { evolvePage } from './evolve/report/page.js';
import { scorePage, type Scoring } from './score/report.js';
import { groupBy } from '../report/parts/lists.js';
import { clip, el } from '../report/parts/markup.js';
import { documentOf, startedOn, table, verdict, type Page } from '../report/parts/page.js';
import { counted, listed, MISSING, whole } from '../report/parts/words.js';
import { improvePage, type Improving } from './improve/report/page.js';

interface Subjects extends Record<RunKind, unknown> {
  evolve: Evolution;
  score: Scoring;
  discover: Discovering;
  improve: Improving;
}

export type AnySubject = Subjects[RunKind];

const PAGES: { [Kind in RunKind]: (store: Store, subject: Subjects[Kind]) => Promise<Page> } = {
  evolve: evolvePage,
  score: scorePage,
  discover: discoverPage,
  improve: improvePage,
};

export async function reportOn(store: Store, subjects: AnySubject[]): Promise<string> {
  const pageOf = <Kind extends RunKind>(kind: Kind, subject: Subjects[Kind]): Promise<Page> =>
    PAGES[kind](store, subject);
  const [first] = subjects;
  return documentOf(await (subjects.length === 1 ? pageOf(first.result.kind, first) : comparisonPage(store, subjects)));
}

async function comparisonPage(store: Store, subjects: AnySubject[]): Promise<Page> {
  const only = <Kind extends RunKind>(kind: Kind): Subjects[Kind][] =>
    subjects.filter((subject): subject is Subjects[Kind] => subject.result.kind === kind);
  const unfinished = subjects.filter(({ result }) => result.status !== 'completed').map(({ run }) => run.name);
  const rows = subjects.map(({ run, result }) => ({
    cells: [
      run.name,
      result.kind,
      result.status,
      result.kind === 'score' ? MISSING : String(result.settings.seed),
      clip(result.model ?? 'none', 60),
      result.kind === 'score' ? MISSING : whole(result.generations.length),
      startedOn(run),
    ],
  }));
  const findings = [
    ...(await modelSections(store, only('evolve'), only('score'))),
    ...(await equationSections(store, only('discover'))),
    ...(await programSections(store, only('improve'))),
  ];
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
