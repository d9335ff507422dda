// `improve` runs side by side.
import type { ScoredProgram } from '../../programs/records.js';
import { courseOf } from '../coevo/lens.js';
import { lastPart } from '../parts/words.js';
import { leaderScores, scoreAxis, scoreText, wasHeldOut, type Improving } from '../programs/improve.js';
import type { Finding, Results } from './matrix.js';
import { searchSections, type SearchEntrant } from './searches.js';

/** Scores that are minimised get a table of their own. */
export async function programSections(subjects: Improving[]): Promise<Finding[]> {
  const sections = [false, true].map((minimize) =>
    searchSections(subjects.filter(({ run }) => run.plan.minimize === minimize).map(entrantOf), {
      title: minimize ? 'Programs, minimised' : 'Programs',
      figure: 'score',
      measures: [
        {
          title: 'Score',
          isLowerBetter: minimize,
          format: (score) => (Number.isFinite(score) ? scoreText(score) : 'failed'),
        },
      ],
      axis: scoreAxis(minimize),
      perTask: ['repeats'],
    }),
  );
  return (await Promise.all(sections)).flat();
}

function entrantOf(search: Improving): SearchEntrant {
  const { run, result } = search;
  const { files, folder, minimize, repeats } = run.plan;
  const figures = (program: ScoredProgram): Results => {
    const heldOut: Results[0] = [
      'held out',
      { value: program.heldOut ?? (minimize ? Infinity : -Infinity), isTraining: false },
    ];
    return [...(wasHeldOut(program) ? [heldOut] : []), ['training', { value: program.score, isTraining: true }]];
  };
  return {
    name: run.name,
    task: files.hash,
    settings: { ...courseOf(search), repeats },
    search,
    label: lastPart(folder),
    figures: [figures(result.best)],
    start: figures(result.base),
    best: leaderScores(search),
  };
}
