// `improve` runs side by side.
import { wasHeldOut, type ScoredProgram } from '../records.js';
import { Codebase } from '../../../programs/codebase/codebase.js';
import { readList } from '../../../store/list.js';
import type { Store } from '../../../store/store.js';
import { courseOf } from '../../../report/coevo/lens.js';
import { lastPart } from '../../../report/parts/words.js';
import { heldOutNoise, isBeyondNoise, leaderScores, scoreAxis, scoreText, type Improving } from './page.js';
import { contentKey, type Figure } from '../../../report/comparison/figures.js';
import type { Finding } from '../../../report/comparison/matrix.js';
import { searchSections, type SearchEntrant } from '../../../report/comparison/searches.js';

/** Scores that are minimised get a table of their own. */
export async function programSections(store: Store, subjects: Improving[]): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const minimize of [false, true]) {
    const alike = subjects.filter(({ run }) => run.plan.minimize === minimize);
    const sections = await searchSections(await Promise.all(alike.map((subject) => entrantOf(store, subject))), {
      title: minimize ? 'Programs, minimised' : 'Programs',
      figure: 'score',
      measures: [
        {
          title: 'Score',
          isLowerBetter: minimize,
          format: (score) => (Number.isFinite(score) ? scoreText(score) : 'failed'),
          isClear: (ahead, behind) => isBeyondNoise(ahead.value - behind.value, [ahead.noise!, behind.noise!]),
        },
      ],
      axis: scoreAxis(minimize),
      perTask: ['repeats', 'start'],
    });
    findings.push(...sections);
  }
  return findings;
}

async function entrantOf(store: Store, search: Improving): Promise<SearchEntrant> {
  const { run, result } = search;
  const { files, folder, minimize, repeats, sandbox, task: given, base } = run.plan;
  const codebase = new Codebase(given, base.program);
  // All that decides a program's score: the commands, their limits, and every file but the program itself.
  const others = (await readList<{ path: string }>(store, files)).filter(({ path }) => !codebase.paths.includes(path));
  const evaluation = {
    ...given,
    description: undefined,
    sources: undefined,
    context: undefined,
    sandbox: { ...sandbox, warm: undefined },
    files: others.map(contentKey).sort(),
  };
  const task = contentKey({ ...evaluation, heldOutCommand: undefined, heldOutStages: undefined });
  const row = contentKey(evaluation);
  const figures = (program: ScoredProgram): Figure[] => {
    const value = program.heldOut ?? (minimize ? Infinity : -Infinity);
    const heldOut = { row, label: 'held out', run: run.name, value, isTraining: false, noise: heldOutNoise(program) };
    return [
      ...(wasHeldOut(program) ? [heldOut] : []),
      { row: `training ${task}`, label: 'training', run: run.name, value: program.score, isTraining: true },
    ];
  };
  return {
    name: run.name,
    task,
    label: lastPart(folder),
    heldOut: wasHeldOut(result.best) ? [row] : [],
    settings: {
      ...courseOf(search),
      repeats,
      start: contentKey([given.sources ?? base.program, given.description]).slice(0, 6),
    },
    search,
    figures: [figures(result.best)],
    start: figures(result.base),
    best: leaderScores(search),
  };
}
