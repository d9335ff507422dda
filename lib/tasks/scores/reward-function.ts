// A reward function in TRL's form, which python/reward_host.py calls with batches of replies.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { InputError, PermanentError } from '../../errors.js';
import { Child, describeExit } from '../../process/child.js';
import { awakeNow, awakeTimeout } from '../../process/clock.js';
import { shippedFile } from '../../process/compiled.js';
import type { Example } from '../example.js';
import { activePython, launchOptions, partsOfSource, type ScoreLocation } from './location.js';
import { batchLine, datasetOf, type Completion, type Dataset, type Progress } from './reward-batch.js';
import { ERROR_CHARACTERS, START_SECONDS, type Verdict } from './user-score.js';

export interface RewardSpec extends ScoreLocation, Dataset {
  kind: 'python';
  timeout: number;
  /** The function that was named, or else found. */
  name?: string;
}

interface Answer {
  name?: string;
  verdicts?: Verdict[];
  error?: string;
  /** Whether other replies might not have caused the error. */
  mayBeTheReply?: boolean;
}

/** Reported scores are past the end of any schedule, so that a reward with one is the same for all that are compared. */
const FINISHED: Progress = { step: 1e6, steps: 1e6 };
/** A call may cost money, so the probe tries only a few examples. */
const PROBED = { least: 2, most: 8 };
/** A batch that is this many times as slow as the slowest so far, and takes the timeout besides, has hung. */
const SLOWDOWN = 4;

/**
 * Refuses a function that fails on ordinary replies, as it would end a run of TRL.
 * A training script often turns a table's prompts into conversations, so the other form is tried before that.
 */
export async function rewardSpec(
  location: ScoreLocation,
  timeout: number,
  examples: Example[],
  hasTokens: boolean,
): Promise<RewardSpec> {
  const spec: RewardSpec = { ...location, kind: 'python', timeout, ...datasetOf(examples) };
  const batch = unlikeExamples(examples).flatMap((example) =>
    [example.answer ?? '1', 'A reply.'].map((text) => ({
      example,
      // No tokenizer is known yet, and a byte is an id in any.
      reply: { text, cutOff: false, tokens: hasTokens ? [...Buffer.from(text)] : undefined },
    })),
  );
  const tried = batch.slice(0, 2).map(({ reply }) => JSON.stringify(reply.text.slice(0, 40)));
  const reward = new RewardFunction(spec);
  const failure = async (isConversational: boolean): Promise<string | undefined> => {
    const { error, mayBeTheReply, verdicts } = await reward.call(batch, FINISHED, { ...spec, isConversational });
    if (mayBeTheReply)
      return `${error}\nIt was tried on replies such as ${tried.join(' and ')}, and must take any text.`;
    return error ?? verdicts!.find((verdict) => verdict.error)?.error;
  };
  const refusal = (cause: string): Error => new InputError(`--score ${spec.source} does not work. ${cause}`);
  try {
    const { name, error } = await reward.start();
    if (error) throw refusal(error);
    const cause = await failure(spec.isConversational);
    if (cause === undefined) return { ...spec, name };
    if (reward.isRunning && (await failure(!spec.isConversational)) === undefined) {
      return { ...spec, name, isConversational: !spec.isConversational };
    }
    throw refusal(cause);
  } finally {
    reward.close();
  }
}

/** The first examples, and the first of each other shape, since one with an empty column is the likeliest to fail. */
function unlikeExamples(examples: Example[]): Example[] {
  const shapes = new Set<string>();
  const chosen: Example[] = [];
  for (const example of examples) {
    const shape = Object.entries(example.record)
      .map(([name, value]) => `${name} ${value === null || value === '' ? 'empty' : typeof value}`)
      .join();
    if (!shapes.has(shape) || chosen.length < PROBED.least) chosen.push(example);
    if (chosen.length === PROBED.most) break;
    shapes.add(shape);
  }
  return chosen;
}

export class RewardFunction {
  private child?: Child;
  private settle?: (answer: Answer) => void;
  /** Whether this process has yet to answer a batch, for which it may load a reward model. */
  private isCold = true;
  /** Seconds: of the first answer, and of a reply in the slowest batch. */
  private warmUp = START_SECONDS;
  private pace = 0;

  constructor(private readonly spec: RewardSpec) {}

  get isRunning(): boolean {
    return this.child !== undefined;
  }

  /**
   * Takes one call at a time, with the replies to a prompt side by side.
   * A batch that fails is tried again by prompt and then by reply, so that only the replies at fault fail.
   */
  async score(batch: Completion[], progress: Progress = FINISHED): Promise<Verdict[]> {
    if (batch.length === 0) return [];
    const loaded = this.child ? undefined : await this.start();
    if (loaded?.error) throw new PermanentError(`The score ${this.spec.source} no longer loads. ${loaded.error}`);
    const { verdicts, error } = await this.call(batch, progress);
    if (verdicts) return verdicts;
    if (batch.length === 1) return [{ score: null, error: error!.slice(0, ERROR_CHARACTERS) }];
    const groups = [...new Set(batch.map(({ example }) => example))].map((example) =>
      batch.filter((completion) => completion.example === example),
    );
    const found = new Map<Completion, Verdict>();
    for (const part of groups.length > 1 ? groups : batch.map((completion) => [completion])) {
      for (const [index, verdict] of (await this.score(part, progress)).entries()) found.set(part[index], verdict);
    }
    return batch.map((completion) => found.get(completion)!);
  }

  async call(batch: Completion[], progress: Progress, dataset: Dataset = this.spec): Promise<Answer> {
    const { timeout } = this.spec;
    const allowed = Math.min(batch.length * timeout, timeout + SLOWDOWN * this.pace * batch.length);
    const began = awakeNow();
    this.child?.pipe(0).write(batchLine(batch, dataset, progress));
    const answer = await this.nextAnswer(allowed + (this.isCold ? this.warmUp : 0));
    const seconds = (awakeNow() - began) / 1000;
    if (this.isCold) this.warmUp = this.child ? SLOWDOWN * seconds : this.warmUp / SLOWDOWN;
    if (answer.verdicts) this.pace = Math.max(this.pace, seconds / batch.length);
    this.isCold = !this.child;
    return answer;
  }

  /** Answers once the file is imported. */
  async start(): Promise<Answer> {
    const { python, folder } = this.spec;
    const { file, name = '' } = partsOfSource(this.spec);
    const host = shippedFile('lib/tasks/scores/python/reward_host.py');
    const options = await launchOptions(this.spec);
    const interpreter = python && existsSync(python) ? python : activePython();
    const child = new Child(interpreter, [host, resolve(folder, file), name, file], options);
    this.child = child;
    const output = child.record(ERROR_CHARACTERS);
    void child.closed.then((exit) => {
      if (this.child !== child) return;
      this.child = undefined;
      const complaint = output.stderr.trim();
      this.settle?.({ error: `Python ended (${describeExit(exit)})${complaint && ': '}${complaint}` });
    });
    createInterface(child.pipe(1)).on('line', (line) => {
      // An environment's own start-up code may print before the host takes over.
      if (this.child === child && /^\{"(name|verdicts|error)": /.test(line)) this.settle?.(JSON.parse(line));
    });
    const answer = await this.nextAnswer(START_SECONDS);
    if (answer.error) this.close();
    return answer;
  }

  close(): void {
    this.child?.kill();
    this.child = undefined;
  }

  private nextAnswer(seconds: number): Promise<Answer> {
    return new Promise((resolve) => {
      const cancel = awakeTimeout(() => {
        this.close();
        this.settle?.({ error: `it gave no answer in ${Math.round(seconds)} s` });
      }, seconds * 1000);
      this.settle = (answer) => {
        this.settle = undefined;
        cancel();
        resolve(answer);
      };
    });
  }
}
