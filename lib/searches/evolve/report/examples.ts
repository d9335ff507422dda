// Turns a model's replies into figures, each on a set of examples that is known by its content.
import { promptKey, type Example } from '../../../tasks/example.js';
import { copies, figures, type Copies } from '../outcome.js';
import type { Judged } from '../../../tasks/scores/scores.js';
import { mean, pairedInterval } from '../../../statistics.js';
import { taskOf } from './answers.js';
import { groupBy } from '../../../report/parts/lists.js';
import { contentKey, type Figure } from '../../../report/comparison/figures.js';

/** A way to score a reply. */
export interface Score {
  /** A built-in score's name, or else what tells the user's own from any other. */
  id: string;
  name: string;
}

/** One model's replies. */
export interface Sheet {
  run: string;
  examples: Example[];
  replies: Judged[];
  /** The replies that the run compared these with. Together they decide what a failed score counts as. */
  rival?: Judged[];
  /** The run's own. */
  score: Score;
  /** The run's --system, which is part of how the model was asked and not of the examples. */
  system?: string;
  isTraining: boolean;
}

export const isBuiltIn = (id: string): id is 'exact' | 'levenshtein' => id === 'exact' || id === 'levenshtein';

/** Leaves out where an example came from and how it was put. Only a user's score reads the rest of its record. */
export function exampleKey(example: Example, system: string | undefined, hasRecord = false): string {
  const { messages, record, arc } = example;
  if (arc) return contentKey({ ...record, task: undefined });
  return contentKey({
    ...example,
    id: undefined,
    maxTokens: undefined,
    thinkingTokens: undefined,
    messages: messages.filter(({ role, content }) => role !== 'system' || content !== system),
    ...(!hasRecord && { record: undefined, json: undefined }),
  });
}

/** One figure for each task. Every reply with an answer has both built-in scores, whichever the run went by. */
export function figuresOf(sheet: Sheet, score: string): (Figure & { copies: Copies | null })[] {
  const { run, examples, replies, system, isTraining } = sheet;
  const scores = replies.map((reply) =>
    score === sheet.score.id ? reply.score : isBuiltIn(score) ? reply[score] : undefined,
  );
  if (scores.includes(undefined)) return [];
  return [...groupBy([...replies.keys()], (index) => taskOf(replies[index]))].flatMap(([label, indices]) => {
    const within = (all: Judged[]): Judged[] => indices.map((index) => all[index]);
    // A mean that lacks some scores is of other rows.
    const scored = indices
      .filter((index) => scores[index] !== null)
      .map((index) => ({ index, key: exampleKey(examples[index], system, !isBuiltIn(score)) }))
      .sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key));
    if (scored.length === 0) return [];
    const items = scored.map(({ index }) => scores[index]!);
    return {
      row: contentKey([scored.map(({ key }) => key), indices.length]),
      label,
      run,
      value: score === sheet.score.id ? figures(within(replies), within(sheet.rival ?? replies)).score : mean(items),
      isTraining,
      items,
      groups: scored.map(({ index }) => promptKey(examples[index])),
      copies: copies(indices.map((index) => examples[index])),
    };
  });
}

/** By the same paired interval that judges an evolved model against its base. */
export function isClear(ahead: Figure, behind: Figure): boolean {
  const [better, worse] = [Array.from(ahead.items!), Array.from(behind.items!)];
  const groups = [...groupBy([...better.keys()], (index) => ahead.groups![index]).values()];
  const isPassOrFail = [...better, ...worse].every((score) => score === 0 || score === 1);
  const leads = groups.map((indices) => indices.map((index) => better[index] - worse[index]));
  return (pairedInterval(leads, Number(isPassOrFail))?.[0] ?? 0) > 0;
}
