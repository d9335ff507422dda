// A user's score runs in a process of its own, so that one which hangs or crashes can be ended and started again.
// A module is a command too: score-host.ts speaks the protocol for it.
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { Child, describeExit } from '../../process/child.js';
import { awakeTimeout } from '../../process/clock.js';
import { InputError, PermanentError } from '../../errors.js';
import type { Example } from '../example.js';
import { launchOptions, type ScoreLocation } from './location.js';

export interface UserScoreSpec extends ScoreLocation {
  kind: 'module' | 'command';
  timeout: number;
}

/** A null score with no error says that the score does not apply. */
export interface Verdict {
  score: number | null;
  error?: string;
}

/** A score may load a reward model before its first answer. */
export const START_SECONDS = 120;
/** How long after a line that is no score the probe waits for one that is. */
const PATIENCE_SECONDS = 2;
/** A score that prints twice for one reply does so at once, so the probe waits only this long for a second line. */
const SURPLUS_MS = 200;
/** Enough for the end of a traceback, and for one line. Both are stored with each reply that fails. */
export const [ERROR_CHARACTERS, LINE_CHARACTERS] = [1000, 200];

export async function userScoreSpec(spec: UserScoreSpec, example: Example): Promise<UserScoreSpec> {
  const score = new UserScore(spec);
  try {
    await score.probe(example);
  } finally {
    score.close();
  }
  return spec;
}

export class UserScore {
  private child?: Child;
  private settle?: (verdict: Verdict) => void;
  private answers = 0;
  private hasSurplus = false;
  private isProbing = false;
  /** The last line since the question that was no score. */
  private unread?: string;
  /** What a command gets on top of the timeout for its first answer. Once measured, restarts get less. */
  private startSeconds = START_SECONDS;

  constructor(private readonly spec: UserScoreSpec) {}

  /** Refuses a score that ends, or says nothing, whatever reply it is given, and one that answers twice. */
  async probe(example: Example): Promise<void> {
    this.isProbing = true;
    let verdict: Verdict | undefined;
    for (const reply of [example.answer ?? 'A reply.', '', '1']) {
      verdict = await this.score(reply, example);
      if (this.answers > 0) break;
      this.startSeconds = 0;
    }
    if (this.answers === 0) {
      throw new InputError(
        `--score ${this.spec.source} does not work: ${verdict?.error}\n` +
          'A score is levenshtein, exact, a JS or TS module, a Python file with a reward function, or a command that answers each line it reads, such as "python reward.py".',
      );
    }
    await sleep(SURPLUS_MS);
    if (this.hasSurplus) throw new InputError(this.surplus());
  }

  /** Takes one call at a time. */
  async score(reply: string, { record, json }: Example): Promise<Verdict> {
    if (this.hasSurplus) throw new PermanentError(this.surplus());
    const { kind, timeout } = this.spec;
    const seconds = timeout + (this.child || kind === 'module' ? 0 : this.startSeconds);
    if (!this.child) {
      await this.start();
      // A module's host gives one answer when it has loaded the module.
      const loaded = kind === 'module' ? await this.nextVerdict(START_SECONDS) : undefined;
      if (loaded?.error) return loaded;
    }
    const began = performance.now();
    // A module would round a long number, so it gets the record, which holds that as text.
    const example = (kind === 'command' && json) || JSON.stringify(record);
    this.unread = undefined;
    this.child?.pipe(0).write(`{"reply":${JSON.stringify(reply)},"example":${example}}\n`);
    const verdict = await this.nextVerdict(seconds);
    if (this.child && ++this.answers === 1) this.startSeconds = 1 + (3 * (performance.now() - began)) / 1000;
    return verdict;
  }

  close(): void {
    this.child?.kill();
    this.child = undefined;
  }

  private surplus(): string {
    return (
      `The score ${this.spec.source} printed more scores than it was asked for, so they cannot be matched to replies. ` +
      'Have it print anything else to standard error.'
    );
  }

  private failure(cause: string): Verdict {
    const printed = `it printed ${JSON.stringify(this.unread)}, which is not a number or {"score": number}, and then `;
    return { score: null, error: (this.unread === undefined ? '' : printed) + cause };
  }

  private nextVerdict(seconds: number): Promise<Verdict> {
    return new Promise((resolve) => {
      const cancel = awakeTimeout(() => {
        this.close();
        this.settle?.(this.failure(`it gave no answer in ${this.spec.timeout} s`));
      }, seconds * 1000);
      this.settle = (verdict) => {
        this.settle = undefined;
        cancel();
        resolve(verdict);
      };
    });
  }

  private async start(): Promise<void> {
    const { kind, source, folder } = this.spec;
    const options = await launchOptions(this.spec);
    const child =
      kind === 'module'
        ? Child.script('lib/tasks/scores/score-host.js', [resolve(folder, source)], options)
        : new Child(source, [], { ...options, shell: true });
    this.child = child;

    const output = child.record(ERROR_CHARACTERS);
    void child.closed.then((exit) => {
      if (this.child !== child) return;
      this.child = undefined;
      const complaint = output.stderr.trim();
      this.settle?.(this.failure(`it ended (${describeExit(exit)})${complaint && ': '}${complaint}`));
    });
    createInterface(child.pipe(1)).on('line', (line) => {
      const verdict = readVerdict(line);
      if (this.child !== child || !line.trim()) return;
      if (!verdict) {
        // It may be a log line or a misspelt score. Once its input is closed, a command either answers or ends.
        if (this.isProbing && this.unread === undefined && kind === 'command') {
          setTimeout(() => child.pipe(0).end(), PATIENCE_SECONDS * 1000).unref();
        }
        this.unread = line.slice(0, LINE_CHARACTERS);
      } else if (this.settle) this.settle(verdict);
      else this.hasSurplus = true;
    });
  }
}

/** Undefined for a line that is no answer, such as a log message. */
function readVerdict(line: string): Verdict | undefined {
  let json: unknown;
  try {
    // Python prints these words, though JSON has none of them. A reward in TRL's form is a list, here of one.
    const text = line
      .trim()
      .replace(/^\[([^,]+)\]$/, '$1')
      .replace(/(^|:)\s*(-?(?:nan|inf|infinity))(?=\s*([,}]|$))/gi, '$1"$2"')
      .replace(/(^|:)\s*none(?=\s*([,}]|$))/gi, '$1null');
    json = JSON.parse(text.replace(/^(True|False)$/, (word) => word.toLowerCase()));
  } catch {
    return undefined;
  }
  const isObject = typeof json === 'object' && json !== null;
  const { score, error } = (isObject ? json : { score: json }) as { score?: unknown; error?: unknown };
  if (score === undefined && !error) return undefined;
  if (error) return { score: null, error: String(error).slice(0, ERROR_CHARACTERS) };
  if (score === null) return { score };
  if (typeof score === 'boolean' || Number.isFinite(score)) return { score: Number(score) };
  return { score: null, error: `it gave ${line.slice(0, LINE_CHARACTERS)}, which is no finite score` };
}
