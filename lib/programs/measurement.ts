// What one run of an evaluator says of a program.
import type { Refusal } from '../coevo/problem.js';
import { describeEnding, type Outcome } from '../sandbox/outcome.js';
import type { Limits } from '../sandbox/settings.js';
import { clipped } from '../strings.js';
import { metricsText, sharedOut } from './room.js';

/** The sandbox stopped these. Each kind completes "3 …". */
export const CONTAINED = {
  time: 'ran out of time',
  memory: 'took too much memory',
  processes: 'started too many processes',
  output: 'printed too much',
  scratch: 'wrote too much',
};

export const FAILURES = {
  unreadable: 'had no usable code or edit',
  region: 'changed what is outside the marked regions',
  rejected: 'got an error from the evaluator',
  failed: 'failed a build, a test or a benchmark',
  threshold: "missed a stage's threshold",
  crash: 'ended the evaluator with an error',
  'no-score': 'left the evaluator without a score',
  'not-finite': 'had a score that is not finite',
  ...CONTAINED,
};

export type FailureKind = keyof typeof FAILURES;

export interface Failure extends Refusal {
  kind: FailureKind;
}

export interface Reading {
  ok: true;
  /** As the evaluator gave it, whichever way is better. */
  score: number;
  metrics: Record<string, number>;
  feedback: string;
  /** The stage of a cascade after which a threshold stopped it. */
  stage?: string;
}

export type Measurement = Reading | Failure;

/** These go into records and prompts, so they are bounded. */
const MAX_TEXT = 2000;
const MAX_METRICS = 40;
const MAX_METRIC_NAME = 80;
/** How many of the last lines that end with a brace are tried as the end of the result. It bounds the time on a long log. */
const MAX_ENDS = 10_000;
/** A string, or one of the ways in which languages print a number that JSON lacks. */
const STRING_OR_NOT_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"|[-+]?\b(?:nan|inf(?:inity)?)\b/gi;

export function failure(kind: FailureKind, reason: string): Failure {
  return { ok: false, kind, reason };
}

export function measurementOf({ ending, stdout, stderr }: Outcome, limits: Limits): Measurement {
  if (ending.kind === 'limit') {
    const said = ending.limit === 'output' ? '' : tailOf(stderr);
    return failure(ending.limit, `The evaluation ${describeEnding(ending, limits)}, and was stopped.${said}`);
  }
  // A candidate could print a score and then kill its evaluator, so a score counts only after a clean end.
  if (ending.code !== 0) {
    return failure('crash', `The evaluator ${describeEnding(ending, limits)}.${tailOf(stderr.trim() || stdout)}`);
  }
  const { score, error, feedback, metrics, artifacts, ...others } = lastResult(stdout) ?? {};
  const [named, shown] = [metrics, artifacts].map((part) =>
    Object.entries(typeof part === 'object' && part ? part : {}),
  );
  const isFigure = ([, value]: [string, unknown]): boolean => Number.isFinite(value);
  const figures = Object.fromEntries([...Object.entries(others), ...named].filter(isFigure));
  const words = [...named.filter((entry) => !isFigure(entry)), ...shown]
    .filter(([, value]) => textOf(value))
    .map(([name, value]) => `${clipped(name, MAX_METRIC_NAME)}: ${textOf(value)}`);
  const texts = [textOf(feedback), typeof artifacts === 'string' && artifacts, ...words];
  if (error) return failure('rejected', sharedOut([textOf(error), ...texts, metricsText(figures)]));
  if (score === undefined || !(score === null || typeof score === 'number')) {
    const wanted = 'a JSON object with a number as its "score", such as {"score": 0.5}';
    return failure('no-score', `The evaluator must print ${wanted}.${tailOf(stdout.trim() || stderr)}`);
  }
  if (!Number.isFinite(score)) return failure('not-finite', sharedOut(['The score is not a finite number.', ...texts]));
  return readingOf(score!, figures, sharedOut(texts));
}

export function readingOf(score: number, figures: Record<string, number>, feedback: string): Reading {
  const metrics = Object.entries(figures)
    .slice(0, MAX_METRICS)
    .map(([name, value]) => [clipped(name, MAX_METRIC_NAME), value]);
  return { ok: true, score, metrics: Object.fromEntries(metrics), feedback };
}

/** The last object that ends a line and has a score or an error. It may take several lines, and logs may surround it. */
function lastResult(output: string): Record<string, unknown> | undefined {
  const ends = Array.from(output.matchAll(/\}[ \t\r]*$/gm), ({ index }) => index);
  let start = output.length;
  for (const end of ends.slice(-MAX_ENDS).reverse()) {
    if (end >= start) continue;
    start = openingOf(output, end);
    if (start < 0) return undefined;
    const text = output.slice(start, end + 1);
    try {
      const object = JSON.parse(text.replace(STRING_OR_NOT_FINITE, (part) => (part.startsWith('"') ? part : 'null')));
      if ('score' in object || object.error) return object;
    } catch {
      // An earlier score must not stand in for a malformed one.
      if (/\b(score|error)["']?:/.test(text)) return undefined;
    }
  }
  return undefined;
}

/** Where the brace opens that closes at `end`, or -1. */
function openingOf(text: string, end: number): number {
  let [depth, isQuoted] = [0, false];
  for (let at = end; at >= 0; at--) {
    // Backwards, a quote ends a string unless it is escaped, and no backslash comes before a string.
    if (text[at] === '"') isQuoted = !isQuoted || text[at - 1] === '\\';
    else if (!isQuoted && text[at] === '}') depth++;
    else if (!isQuoted && text[at] === '{' && --depth === 0) return at;
  }
  return -1;
}

function textOf(value: unknown): string {
  return (typeof value === 'string' ? value : value === null ? '' : (JSON.stringify(value) ?? '')).trim();
}

/** The end, where a traceback names its error. */
function tailOf(output: string): string {
  const text = output.trim();
  return (
    text && ` It printed:\n${text.length > MAX_TEXT ? '…' : ''}${text.slice(-MAX_TEXT).replace(/^[\udc00-\udfff]/, '')}`
  );
}
