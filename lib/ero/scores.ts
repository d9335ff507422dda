// Judges replies, by a built-in score or by the user's own.
import { distance } from 'fastest-levenshtein';
import { InputError } from '../errors.js';
import type { Reply } from '../engine/replies.js';
import { canonicalGrid } from './arc.js';
import type { Example } from './example.js';
import type { Counts } from './records.js';
import type { ReplySettings } from './settings.js';
import { UserScore, userScoreSpec, type UserScoreSpec } from './user-score.js';

/** Equation 2 of the paper. */
export function levenshtein(reply: string, answer: string): number {
  return 1 - distance(reply, answer) / Math.max(reply.length, answer.length, 1);
}

const BUILT_IN = { levenshtein, exact: (reply: string, answer: string): number => Number(reply === answer) };

export type ScoreSpec = { kind: keyof typeof BUILT_IN } | UserScoreSpec;

export interface Judged {
  id: string;
  output: string;
  cutOff: boolean;
  /** Null if the user's score threw, hung or was not finite. `error` then says which. */
  score: number | null;
  error?: string;
  /** Both built-in scores, wherever there is an answer. */
  exact?: number;
  levenshtein?: number;
}

/** The score that the settings name, once it is known to work on these examples. */
export async function chooseScore(settings: ReplySettings, examples: Example[]): Promise<ScoreSpec> {
  const name = settings.score ?? (examples[0].arc ? 'levenshtein' : 'exact');
  const kind = name.trim().toLowerCase();
  if (kind !== 'exact' && kind !== 'levenshtein') return userScoreSpec(name, settings.scoreTimeout, examples[0]);
  const unanswered = examples.find(({ answer }) => answer === undefined);
  if (unanswered) {
    throw new InputError(
      `${unanswered.id} has no "answer". Its fields are: ${Object.keys(unanswered.record).join(', ')}. ` +
        'Give every example an answer, or give a score of your own with --score.',
    );
  }
  return { kind };
}

export function isBuiltIn(spec: ScoreSpec): spec is { kind: keyof typeof BUILT_IN } {
  return spec.kind in BUILT_IN;
}

export function scoreName(spec: ScoreSpec): string {
  return isBuiltIn(spec) ? spec.kind : spec.source;
}

export class Judge {
  private user?: UserScore;

  constructor(private readonly spec: ScoreSpec) {}

  /** One reply for each example. */
  async judge(examples: Example[], replies: Reply[]): Promise<Judged[]> {
    const judged: Judged[] = [];
    for (const [index, { id, answer, arc, record }] of examples.entries()) {
      const { text, cutOff } = replies[index];
      const compared = arc ? canonicalGrid(text, cutOff) : text.trim();
      const builtIn =
        answer === undefined
          ? undefined
          : { exact: BUILT_IN.exact(compared, answer), levenshtein: levenshtein(compared, answer) };
      const verdict = isBuiltIn(this.spec)
        ? { score: builtIn![this.spec.kind] }
        : await (this.user ??= new UserScore(this.spec)).score(text, record);
      judged.push({ id, output: text, cutOff, ...builtIn, ...verdict });
    }
    return judged;
  }

  close(): void {
    this.user?.close();
  }
}

/** Failed scores count as 0, or as the lowest score among `all` if that is lower. */
export function scoresOf(judged: Judged[], all: Judged[] = judged): number[] {
  const floor = all.reduce((lowest, { score }) => Math.min(lowest, score ?? 0), 0);
  return judged.map(({ score }) => score ?? floor);
}

export function countsOf(judged: Judged[]): Counts {
  return {
    replies: judged.length,
    cutOff: judged.filter(({ cutOff }) => cutOff).length,
    failed: judged.filter(({ score }) => score === null).length,
    firstError: judged.find(({ error }) => error)?.error,
  };
}
