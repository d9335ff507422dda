// What one stage says of a program, and what the stages say together.
import { describeEnding, type Outcome } from '../../sandbox/outcome.js';
import type { Limits } from '../../sandbox/settings.js';
import type { Files } from '../codebase/program.js';
import { failure, measurementOf, readingOf, type Failure, type Measurement, type Reading } from '../measurement.js';
import { metricsText, sharedOut } from '../room.js';
import { inCascade } from './cascade.js';
import { otherEnd } from './end.js';
import type { Stage, Step } from './stage.js';

const WITH_THOUSANDS = /^[-+]?\d{1,3}(,\d{3})+(\.\d*)?$/;

/** A stage that passed with no score gives nothing. */
export function verdictOf(stage: Stage, outcome: Outcome, limits: Limits, files?: Files): Measurement | undefined {
  const given = judged(stage, outcome, limits);
  const fault = given?.ok === false ? undefined : otherEnd(stage, outcome, files);
  const measurement = fault ? failure('failed', `${subjectOf(stage)} ${fault}`) : given;
  if (!measurement) return undefined;
  const verdict = measurement.ok ? (missedThreshold(stage, measurement) ?? measurement) : measurement;
  return verdict.ok || stage.name === undefined ? verdict : { ...verdict, stage: stage.name };
}

/** How a step ended and what it printed, unless it ended well. `subject` begins the sentence. */
export function faultOf(subject: string, step: Step, outcome: Outcome, limits: Limits): Failure | undefined {
  const { ending } = outcome;
  if (ending.kind === 'exit' && ending.code === 0) return undefined;
  const kind = ending.kind === 'limit' ? ending.limit : 'failed';
  const isOwnLimit = kind === 'time' && step.timeout !== undefined;
  const end = isOwnLimit ? `ran for more than its timeout of ${step.timeout} s` : describeEnding(ending, limits);
  const said = kind === 'output' ? '' : outputOf(outcome);
  return failure(kind, `${subject} ${end}.${said && ` It printed:\n${said}`}`);
}

/** The last reading's score. Of metrics with one name, the latest counts. */
export function merged(readings: [Stage, Reading][]): Reading {
  const [, last] = readings.at(-1)!;
  if (readings.length === 1) return last;
  const figures = readings.map(([{ name }, reading]) => ({
    ...(reading !== last && { [name!]: reading.score }),
    ...reading.metrics,
  }));
  const feedback = sharedOut(readings.map(([, reading]) => reading.feedback));
  return readingOf(last.score, Object.assign({}, ...figures), feedback);
}

export function subjectOf({ name }: Stage): string {
  return name === undefined ? 'The evaluation' : `The stage "${name}"`;
}

function judged(stage: Stage, outcome: Outcome, limits: Limits): Measurement | undefined {
  const { score = 'json', pattern, timeout } = stage;
  const subject = subjectOf(stage);
  if (stage.cascadeTimeout)
    return inCascade(measurementOf(outcome, { ...limits, evalTimeout: timeout! }), outcome, stage.cascadeTimeout);
  if (score === 'json') {
    const isLate = timeout !== undefined && outcome.ending.kind === 'limit' && outcome.ending.limit === 'time';
    return isLate ? faultOf(subject, stage, outcome, limits) : measurementOf(outcome, limits);
  }
  const fault = faultOf(subject, stage, outcome, limits);
  if (fault) return fault;
  if (score === 'time') return readingOf(outcome.seconds, {}, outputOf(outcome));
  if (score === 'pattern') return matched(subject, pattern!, outcome);
  // An evaluator of ours refuses in its last line, and with status 0.
  const last = measurementOf({ ...outcome, stdout: outcome.stdout.trimEnd().split('\n').at(-1)! }, limits);
  return !last.ok && last.kind === 'rejected' ? last : undefined;
}

/** The last match counts, and standard error is read only if standard output has none. */
function matched(subject: string, pattern: string, outcome: Outcome): Measurement {
  const matches = [outcome.stderr, outcome.stdout].flatMap((text) => [...text.matchAll(new RegExp(pattern, 'gm'))]);
  const text = matches.at(-1)?.[1]?.trim() ?? '';
  const score = text ? Number(WITH_THOUSANDS.test(text) ? text.replaceAll(',', '') : text) : NaN;
  const said = outputOf(outcome);
  if (Number.isFinite(score)) return readingOf(score, {}, said);
  return failure('no-score', `${subject} printed no number that matches ${pattern}${said && `\nIt printed:\n${said}`}`);
}

function missedThreshold(
  { name, atLeast = -Infinity, atMost = Infinity }: Stage,
  reading: Reading,
): Failure | undefined {
  const { score, feedback, metrics } = reading;
  if (score >= atLeast && score <= atMost) return undefined;
  const needed = score < atLeast ? `at least ${atLeast}` : `at most ${atMost}`;
  const where = name === undefined ? '' : ` in the stage "${name}"`;
  return failure(
    'threshold',
    sharedOut([`It scored ${score}${where}, and needs ${needed}.`, feedback, metricsText(metrics)]),
  );
}

/** A compiler's first error is at the start, and a test's verdict at the end. */
function outputOf({ stdout, stderr }: Outcome): string {
  return sharedOut([stdout.trim(), stderr.trim()]);
}
