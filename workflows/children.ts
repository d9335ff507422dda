// A run starts a child workflow for each generation, which starts one for each island. Ids read run/generation/island.
import { CancellationScope, continueAsNew, executeChild, setCurrentDetails, workflowInfo } from '@temporalio/workflow';
import { detailsOf, progressOf, standingOf, summaryOf } from './details.js';
import type { GenerationInput, GenerationResult, IslandInput, RunInput, RunOutput } from './types.js';

/** Far below Temporal's limit of 51,200, so that a new worker replays a history in a moment. */
const HISTORY_EVENTS = 500;

/** Whether to continue as new. A cancel would not reach the new history, so a cancelled workflow stays in its old one. */
export function isHistoryLong(): boolean {
  return workflowInfo().historyLength > HISTORY_EVENTS && !CancellationScope.current().consideredCancelled;
}

/** Names a generation's child workflow, and the activities that close it, so that a client can tell where a run stands. */
export function generationId(generation: number): string {
  return `generation-${generation + 1}`;
}

/**
 * The counter of a run's loop. Several generations may be open, and they finish in order. It keeps the UI's details up
 * to date, and the history short.
 */
export class Generations {
  finished: number;
  private last?: GenerationResult;
  /** The children of the generations from `finished` on. */
  private readonly open: Promise<unknown>[] = [];
  private mayBegin = 0;
  private hasFailed = false;
  private countedUntil: number;

  constructor(private readonly input: RunInput) {
    this.finished = input.from;
    this.last = input.last;
    this.countedUntil = input.countedUntil ?? Date.now();
    this.show(this.remain ? 'Preparing' : `Scoring the result of generation ${this.finished}`);
  }

  get remain(): boolean {
    return this.finished < this.input.generations && this.last?.stop === undefined;
  }

  /** Lets the first `count` generations of the run begin, without waiting for each other. */
  allow(count: number): void {
    this.mayBegin = Math.min(count, this.input.generations);
  }

  /** Begins every generation that may begin, and waits for the child of the oldest. */
  runOldest<Shape extends object, Result>(
    workflow: (input: GenerationInput & Shape) => Promise<Result>,
    shape: Shape,
  ): Promise<Result> {
    const { run, queues, generations } = this.input;
    const titleOf = (generation: number): string => `Generation ${progressOf(generation + 1, generations)}`;
    this.show(titleOf(this.finished));
    while (this.open.length === 0 || this.hasRoom) {
      const generation = this.finished + this.open.length;
      const child = executeChild(workflow.name, {
        workflowId: `${run}/${generationId(generation)}`,
        args: [{ run, queues, generation, ...shape }],
        staticSummary: summaryOf(titleOf(generation), this.last),
        staticDetails: detailsOf(titleOf(generation), this.last),
      });
      child.catch(() => (this.hasFailed = true));
      this.open.push(child);
    }
    return this.open[0] as Promise<Result>;
  }

  /** The seconds since the last lap. */
  lap(): number {
    const since = this.countedUntil;
    this.countedUntil = Date.now();
    return (this.countedUntil - since) / 1000;
  }

  /** Counts the oldest generation as finished. */
  async finish(last: GenerationResult): Promise<void> {
    void this.open.shift();
    this.finished++;
    this.last = last;
    this.allow(last.mayBegin ?? 0);
    if (!this.remain) this.show(`Scoring the result of generation ${this.finished}`);
    else if (isHistoryLong() && this.open.length === 0) {
      await continueAsNew({ ...this.input, from: this.finished, last, countedUntil: this.countedUntil });
    }
  }

  /** Waits until no generation's child is running. */
  async settle(): Promise<void> {
    await Promise.allSettled(this.open);
  }

  end(): RunOutput {
    const { finished, last } = this;
    this.show(`Ended after generation ${finished}`);
    return { generations: finished, best: last && standingOf(last), leader: last?.leader, stop: last?.stop };
  }

  /** Children do not pass to a new history, so a long one lets its open generations finish first. */
  private get hasRoom(): boolean {
    return this.finished + this.open.length < this.mayBegin && !this.hasFailed && !isHistoryLong();
  }

  private show(what: string): void {
    setCurrentDetails(detailsOf(what, this.last));
  }
}

export function runIsland<Input extends IslandInput>(
  workflow: (input: Input) => Promise<void>,
  input: Input,
): Promise<void> {
  return executeChild(workflow.name, {
    workflowId: `${workflowInfo().workflowId}/island-${input.island + 1}`,
    args: [input],
    staticSummary: `Island ${input.island + 1} of generation ${input.generation + 1}`,
  });
}
