// The page of a saved `score` run.
import type { ScorePlan, ScoreResult } from './saved-score.js';
import { scoresOf } from '../../tasks/scores/scores.js';
import { termRows } from '../../tasks/scores/weighted-sum.js';
import { describeSampling, passRows } from './summary.js';
import { mean } from '../../statistics.js';
import type { Store } from '../../store/store.js';
import { byTask, scoreTitle } from '../evolve/report/answers.js';
import { mishaps } from '../evolve/report/page.js';
import { clip } from '../../report/parts/markup.js';
import {
  note,
  settingsSection,
  startedOn,
  table,
  tiles,
  verdict,
  type Page,
  type Section,
  type Subject,
} from '../../report/parts/page.js';
import { replyList } from '../evolve/report/replies.js';
import { counted, decimal, lastPart, listed, sentences, whole } from '../../report/parts/words.js';

export type Scoring = Subject<ScorePlan, ScoreResult>;

export async function scorePage(store: Store, { run, result }: Scoring): Promise<Page> {
  const { items, model, seen, copies, exact, samples } = result;
  const [terms, passes] = [termRows(result), passRows(result)];
  const figureTable = (name: string, heads: string[], rows: [string, ...(number | null)[]][]): Section => ({
    title: name,
    content: table(
      name,
      heads,
      rows.map(([label, value]) => ({ cells: [label, decimal(value)] })),
    ),
  });
  const scores = scoresOf(items);
  const title = result.scores ? 'weighted sum' : scoreTitle(result.score);
  const tasks = [...byTask(items, scores)].map(([task, indices]) => ({
    cells: [clip(task, 60), decimal(mean(indices.map((index) => scores[index]!))), whole(indices.length)],
  }));
  const ranking = { merit: scores, order: 'from the highest score to the lowest' };
  return {
    kind: 'score',
    title: run.name,
    status: result.status,
    facts: [model, listed(run.plan.tasks.map(lastPart)), `started ${startedOn(run)}`],
    headline: [
      verdict(
        seen
          ? `This is a training figure: the run that evolved this model saw ${whole(seen)} of these examples.`
          : samples
            ? `${clip(model, 120)} gave ${whole(samples)} replies to each example.`
            : `Pass@1: ${clip(model, 120)} gave one reply to each example.`,
      ),
      tiles(
        {
          label: `${seen ? 'Training' : 'Mean'} ${title}`,
          value: decimal(result.mean),
          detail: `On ${counted(items.length - (result.unscored ?? 0), samples ? 'sample' : 'example')}`,
        },
        ...[passes.at(0), passes.at(-1)].map((row) => !!row && { label: row[0], value: decimal(row[1]) }),
        result.score !== 'exact' && exact !== null && { label: 'Exact match', value: decimal(exact) },
        copies && { label: 'Copying the input', value: decimal(copies.input), detail: 'Levenshtein score' },
        copies && {
          label: 'Copying a demonstration',
          value: decimal(copies.demonstration),
          detail: 'Levenshtein score',
        },
      ),
      note(sentences(!!result.scores && `The sum is ${result.score}.`, describeSampling(result))),
      note(mishaps('the', result)),
    ],
    sections: [
      ...(terms.length > 0 ? [figureTable('By score', ['Score', 'Mean, before its weight'], terms)] : []),
      ...(passes.length > 0 ? [figureTable('Pass@k', ['Replies', 'Chance that one passes'], passes)] : []),
      { title: 'By task', content: table('By task', ['Task', `Mean ${title}`, 'Items'], tasks) },
      {
        title: 'Replies',
        content: await replyList(store, run.plan.examples, [{ label: 'Reply', replies: items }], ranking),
      },
      settingsSection(run.plan.settings, result.notes),
    ],
  };
}
