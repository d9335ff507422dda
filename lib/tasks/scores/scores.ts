// Judges replies, by a built-in score or by the user's own.
import { distance } from 'fastest-levenshtein';
import type { Reply } from '../../engine/replies.js';
import { InputError } from '../../errors.js';
import { mean } from '../../statistics.js';
import { readingOf, readings, type Reading } from '../answers.js';
import type { Example } from '../example.js';
import { ANSWER, REPLY } from '../fields.js';
import type { ReplySettings } from '../settings.js';
import { locateScore, type ScoreLocation } from './location.js';
import { completionText, type Completion, type Progress } from './reward-batch.js';
import { RewardFunction, rewardSpec, type RewardSpec } from './reward-function.js';
import { UserScore, userScoreSpec, type UserScoreSpec, type Verdict } from './user-score.js';
import { sumName, weightedSum, type Term, type TermScores } from './weighted-sum.js';

/** One minus the normalised edit distance, as in Equation 2 of the ERO paper. */
export function levenshtein(reply: string, answer: string): number {
  return 1 - distance(reply, answer) / Math.max(reply.length, answer.length, 1);
}

const BUILT_IN = { levenshtein, exact: (reply: string, answer: string): number => Number(reply === answer) };

type OwnScore = UserScoreSpec | RewardSpec;
export type SingleScore = { kind: keyof typeof BUILT_IN } | OwnScore;
export type ScoreSpec = SingleScore | { kind: 'sum'; terms: Term<SingleScore>[] };

type ScoreSettings = Pick<ReplySettings, 'score' | 'scoreWeight' | 'scoreTimeout'> & { llm?: string };

export interface Judged extends Reading {
  id: string;
  output: string;
  cutOff: boolean;
  /** Null if the user's score gave none. If that is because it threw, hung or was not finite, `error` says which. */
  score: number | null;
  error?: string;
  /** Where `score` is a weighted sum. */
  scores?: TermScores;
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
export async function chooseScore(settings: ScoreSettings, examples: Example[]): Promise<ScoreSpec> {
  const names = [settings.score ?? (examples[0].arc ? 'levenshtein' : 'exact')].flat();
  const weights = settings.scoreWeight ?? names.map(() => 1);
  if (weights.length !== names.length) {
    throw new InputError(
      `--score-weight gives ${weights.join(', ')} for ${names.join(', ')}. Give one weight for each --score, in their order.`,
    );
  }
  if (weights.every((weight) => weight === 0)) throw new InputError('Every --score-weight is 0. Raise at least one.');
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  if (repeated) throw new InputError(`--score ${repeated} is given twice. To count it double, use --score-weight.`);
  const terms: Term<SingleScore>[] = [];
  for (const [index, name] of names.entries()) {
    terms.push({ name, weight: weights[index], score: await singleScore(name, settings, examples) });
  }
  return terms.length === 1 && weights[0] === 1 ? terms[0].score : { kind: 'sum', terms };
}

async function singleScore(name: string, settings: ScoreSettings, examples: Example[]): Promise<SingleScore> {
  const kind = builtInKind(name);
  if (!kind) {
    const [location, timeout] = [await locateScore(name), settings.scoreTimeout];
    return location.kind === 'python'
      ? rewardSpec(location, timeout, examples, settings.llm === undefined)
      : userScoreSpec({ ...location, kind: location.kind, timeout }, examples[0]);
  }
  checkAnswers(examples);
  return { kind };
}

function checkAnswers(examples: Example[]): void {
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
}

export function builtInKind(name: string): keyof typeof BUILT_IN | undefined {
  return (['exact', 'levenshtein'] as const).find((kind) => kind === name.trim().toLowerCase());
}

export function isBuiltIn(spec: ScoreSpec): spec is { kind: keyof typeof BUILT_IN } {
  return spec.kind in BUILT_IN;
}

export function scoreName(spec: ScoreSpec): string {
  return isBuiltIn(spec) ? spec.kind : spec.kind === 'sum' ? sumName(spec.terms) : spec.source;
}

function singlesOf(spec: ScoreSpec): SingleScore[] {
  return spec.kind === 'sum' ? spec.terms.map(({ score }) => score) : [spec];
}

/** The parts of a score that run the user's code. */
export function ownScores(spec: ScoreSpec): OwnScore[] {
  return singlesOf(spec).filter((score): score is OwnScore => !isBuiltIn(score));
}

/** The same score on another machine, which has these copies of its `ownScores`. */
export function relocated(spec: ScoreSpec, copies: ScoreLocation[]): ScoreSpec {
  const own: SingleScore[] = ownScores(spec);
  const moved = singlesOf(spec).map((score) => ({ ...score, ...copies[own.indexOf(score)] }) as SingleScore);
  return withSingles(spec, moved);
}

/** A run's score, once its reward functions are known to work on other examples too. */
export async function triedOn(spec: ScoreSpec, examples: Example[]): Promise<ScoreSpec> {
  const tried: SingleScore[] = [];
  for (const score of singlesOf(spec)) {
    if (isBuiltIn(score)) checkAnswers(examples);
    tried.push(score.kind === 'python' ? await rewardSpec(score, score.timeout, examples, true) : score);
  }
  return withSingles(spec, tried);
}

function withSingles(spec: ScoreSpec, singles: SingleScore[]): ScoreSpec {
  if (spec.kind !== 'sum') return singles[0];
  return { ...spec, terms: spec.terms.map((term, index) => ({ ...term, score: singles[index] })) };
}

export class Judge {
  private readonly processes = new Map<OwnScore, UserScore | RewardFunction>();

  constructor(private readonly spec: ScoreSpec) {
    for (const own of ownScores(spec)) {
      this.processes.set(own, own.kind === 'python' ? new RewardFunction(own) : new UserScore(own));
    }
  }

  /** One reply for each example. */
  async judge(examples: Example[], replies: Reply[]): Promise<Judged[]> {
    return (await this.judgeAll(examples, [replies]))[0];
  }

  /** Replies as [member][example]. A reward function gets them in one batch, grouped by prompt. */
  async judgeAll(examples: Example[], members: Reply[][], progress?: Progress): Promise<Judged[][]> {
    const { spec } = this;
    const batch = examples.flatMap((example, index) => members.map((replies) => ({ example, reply: replies[index] })));
    const builtIn = batch.map(builtInScores);
    const verdicts: Verdict[][] = [];
    for (const score of singlesOf(spec)) {
      verdicts.push(
        isBuiltIn(score)
          ? builtIn.map((both) => ({ score: both![score.kind] }))
          : await this.ownVerdicts(score, batch, progress),
      );
    }
    const [reader = singlesOf(spec)[0]] = ownScores(spec);
    const judged = batch.map(({ example, reply }, index): Judged => {
      const own = verdicts.map((all) => all[index]);
      return {
        id: example.id,
        output: outputFor(reader, batch[index]),
        cutOff: reply.cutOff,
        ...readingOf(example, reply),
        ...builtIn[index],
        ...(spec.kind === 'sum' ? weightedSum(spec.terms, own) : own[0]),
      };
    });
    return members.map((_, member) => examples.map((_, index) => judged[index * members.length + member]));
  }

  close(): void {
    for (const process of this.processes.values()) process.close();
  }

  private async ownVerdicts(score: OwnScore, batch: Completion[], progress?: Progress): Promise<Verdict[]> {
    const process = this.processes.get(score)!;
    if (process instanceof RewardFunction) return process.score(batch, progress);
    const verdicts: Verdict[] = [];
    for (const completion of batch)
      verdicts.push(await process.score(outputFor(score, completion), completion.example));
    return verdicts;
  }
}

function builtInScores({ example, reply }: Completion): Record<keyof typeof BUILT_IN, number> | undefined {
  const { answer, alternatives = [] } = example;
  if (answer === undefined) return undefined;
  const read = readings(example, reply);
  const best = (score: typeof levenshtein): number =>
    read
      .flatMap((text) => [answer, ...alternatives].map((right) => score(text, right)))
      .reduce((a, b) => Math.max(a, b));
  return { exact: best(BUILT_IN.exact), levenshtein: best(levenshtein) };
}

/** A reply with its opening, in the form that this kind of score reads. */
function outputFor(score: SingleScore, { example: { opening = '' }, reply }: Completion): string {
  const { text, whole = text } = reply;
  return opening + (isBuiltIn(score) ? text : score.kind === 'python' ? completionText(reply) : whole);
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
