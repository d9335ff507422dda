// Judges replies, by a built-in score or by the user's own.
import { distance } from 'fastest-levenshtein';
import type { Reply } from '../../engine/replies.js';
import { InputError } from '../../errors.js';
import { mean } from '../../statistics.js';
import { readingOf, readings, type Reading } from '../answers.js';
import type { Example } from '../example.js';
import { ANSWER, REPLY } from '../fields.js';
import type { ReplySettings } from '../settings.js';
import { locateScore } from './location.js';
import { completionText, type Progress } from './reward-batch.js';
import { RewardFunction, rewardSpec, type RewardSpec } from './reward-function.js';
import { UserScore, userScoreSpec, type UserScoreSpec, type Verdict } from './user-score.js';

/** One minus the normalised edit distance, as in Equation 2 of the ERO paper. */
export function levenshtein(reply: string, answer: string): number {
  return 1 - distance(reply, answer) / Math.max(reply.length, answer.length, 1);
}

const BUILT_IN = { levenshtein, exact: (reply: string, answer: string): number => Number(reply === answer) };

export type ScoreSpec = { kind: keyof typeof BUILT_IN } | UserScoreSpec | RewardSpec;

export interface Judged extends Reading {
  id: string;
  output: string;
  cutOff: boolean;
  /** Null if the user's score gave none. If that is because it threw, hung or was not finite, `error` says which. */
  score: number | null;
  error?: string;
  /** Both built-in scores, wherever there is an answer. */
  exact?: number;
  levenshtein?: number;
}

export interface Counts {
  replies: number;
  cutOff: number;
  /** Replies with no answer, since the cap ended their thinking. They are among `cutOff`. */
  cutOffThinking?: number;
  /** Replies with no answer, since the pattern of --extract did not match. */
  unmatched?: number;
  /** Scores that threw, hung or were not finite. */
  failed: number;
  /** Replies to which the score said that it does not apply. */
  unscored?: number;
  firstError?: string;
}

/** The score that the settings name, once it is known to work on these examples. */
export async function chooseScore(settings: ReplySettings & { llm?: string }, examples: Example[]): Promise<ScoreSpec> {
  const name = settings.score ?? (examples[0].arc ? 'levenshtein' : 'exact');
  const kind = builtInKind(name);
  if (!kind) {
    const [location, timeout] = [await locateScore(name), settings.scoreTimeout];
    return location.kind === 'python'
      ? rewardSpec(location, timeout, examples, settings.llm === undefined)
      : userScoreSpec({ ...location, kind: location.kind, timeout }, examples[0]);
  }
  const unanswered = examples.find(({ answer }) => answer === undefined);
  const list = Object.entries(unanswered?.record ?? {}).find(
    ([key, value]) => [...ANSWER, ...REPLY].includes(key) && Array.isArray(value) && value.length > 1,
  );
  if (list) {
    throw new InputError(
      `${unanswered!.id} has a list as its "${list[0]}", which is ambiguous: it may be one answer or several. ` +
        'Quote the whole list if it is one, or each item if any of them is right.',
    );
  }
  if (unanswered) {
    throw new InputError(
      `${unanswered.id} has no "answer". Its fields are: ${Object.keys(unanswered.record).join(', ')}. ` +
        'Name the answers with --answer-column, give every example one, or give a score of your own with --score.',
    );
  }
  return { kind };
}

export function builtInKind(name: string): keyof typeof BUILT_IN | undefined {
  return (['exact', 'levenshtein'] as const).find((kind) => kind === name.trim().toLowerCase());
}

export function isBuiltIn(spec: ScoreSpec): spec is { kind: keyof typeof BUILT_IN } {
  return spec.kind in BUILT_IN;
}

export function scoreName(spec: ScoreSpec): string {
  return isBuiltIn(spec) ? spec.kind : spec.source;
}

export class Judge {
  private user?: UserScore;
  private reward?: RewardFunction;

  constructor(private readonly spec: ScoreSpec) {}

  /** One reply for each example. */
  async judge(examples: Example[], replies: Reply[]): Promise<Judged[]> {
    return (await this.judgeAll(examples, [replies]))[0];
  }

  /** Replies as [member][example]. A reward function gets them in one batch, grouped by prompt. */
  async judgeAll(examples: Example[], members: Reply[][], progress?: Progress): Promise<Judged[][]> {
    const { spec } = this;
    const batch = examples.flatMap((example, index) => members.map((replies) => ({ example, reply: replies[index] })));
    const rewards =
      spec.kind === 'python' ? await (this.reward ??= new RewardFunction(spec)).score(batch, progress) : [];
    const judged: Judged[] = [];
    for (const [index, { example, reply }] of batch.entries()) {
      const { id, answer, alternatives = [], opening = '' } = example;
      const { text, whole = text, cutOff } = reply;
      const read = readings(example, reply);
      const best = (score: typeof levenshtein): number =>
        read
          .flatMap((reply) => [answer!, ...alternatives].map((right) => score(reply, right)))
          .reduce((a, b) => Math.max(a, b));
      const builtIn =
        answer === undefined ? undefined : { exact: best(BUILT_IN.exact), levenshtein: best(levenshtein) };
      const output = opening + (isBuiltIn(spec) ? text : spec.kind === 'python' ? completionText(reply) : whole);
      const verdict: Verdict = isBuiltIn(spec)
        ? { score: builtIn![spec.kind] }
        : spec.kind === 'python'
          ? rewards[index]
          : await (this.user ??= new UserScore(spec)).score(output, example);
      judged.push({ id, output, cutOff, ...readingOf(example, reply), ...builtIn, ...verdict });
    }
    return members.map((_, member) => examples.map((_, index) => judged[index * members.length + member]));
  }

  close(): void {
    this.user?.close();
    this.reward?.close();
  }
}

/** The user's score said that it does not apply, which is no failure. */
export function isUnscored({ score, error }: Judged): boolean {
  return score === null && error === undefined;
}

/**
 * The scores by which a model is compared with `rivals`, which are other models' replies to the same examples.
 * - A reply whose score failed counts as 0, or as the lowest score if that is lower.
 * - An unscored reply counts as the lowest score if a rival's was scored, so that avoiding a score never pays.
 * - An example that is unscored for every model is undefined, and is left out of the mean.
 */
export function scoresOf(judged: Judged[], ...rivals: Judged[][]): (number | undefined)[] {
  const scored = [judged, ...rivals].flat().filter((reply) => !isUnscored(reply));
  const lowest = scored.reduce((least, { score }) => Math.min(least, score ?? 0), Infinity);
  return judged.map((reply, index) => {
    if (!isUnscored(reply)) return reply.score ?? lowest;
    return rivals.every((rival) => isUnscored(rival[index])) ? undefined : lowest;
  });
}

/** Over the examples that count. NaN if none does. */
export function meanScore(scores: (number | undefined)[]): number {
  return mean(scores.filter((score) => score !== undefined));
}

export function countsOf(judged: Judged[]): Counts {
  return {
    replies: judged.length,
    cutOff: judged.filter(({ cutOff }) => cutOff).length,
    cutOffThinking: judged.filter(({ noAnswer }) => noAnswer === 'thinking').length,
    unmatched: judged.filter(({ noAnswer }) => noAnswer === 'unmatched').length,
    failed: judged.filter(({ error }) => error !== undefined).length,
    unscored: judged.filter(isUnscored).length,
    firstError: judged.find(({ error }) => error)?.error,
  };
}

export function addCounts(all: Counts[]): Counts {
  return all.reduce(
    (a, b) => ({
      replies: a.replies + b.replies,
      cutOff: a.cutOff + b.cutOff,
      cutOffThinking: (a.cutOffThinking ?? 0) + (b.cutOffThinking ?? 0),
      unmatched: (a.unmatched ?? 0) + (b.unmatched ?? 0),
      failed: a.failed + b.failed,
      unscored: (a.unscored ?? 0) + (b.unscored ?? 0),
      firstError: a.firstError ?? b.firstError,
    }),
    { replies: 0, cutOff: 0, failed: 0 },
  );
}
