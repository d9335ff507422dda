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

/** The counter of a run's loop. It keeps the UI's details up to date, and the history short. */
export class Generations {
  finished: number;
  private last?: GenerationResult;
  private readonly began = Date.now();

  constructor(private readonly input: RunInput) {
    this.finished = input.from;
    this.last = input.last;
    this.show(this.remain ? 'Preparing' : `Scoring the result of generation ${this.finished}`);
  }

  get remain(): boolean {
    return this.finished < this.input.generations && this.last?.stop === undefined;
  }

  async runNext(workflow: (input: GenerationInput) => Promise<GenerationResult>): Promise<void> {
    const { run, queues, generations } = this.input;
    const title = `Generation ${progressOf(this.finished + 1, generations)}`;
    this.show(title);
    this.last = await executeChild(workflow, {
      workflowId: `${run}/generation-${this.finished + 1}`,
      args: [{ run, queues, generation: this.finished, since: this.last?.countedUntil ?? this.began }],
      staticSummary: summaryOf(title, this.last),
      staticDetails: detailsOf(title, this.last),
    });
    this.finished++;
    if (!this.remain) this.show(`Scoring the result of generation ${this.finished}`);
    else if (isHistoryLong()) await continueAsNew({ ...this.input, from: this.finished, last: this.last });
  }

  end(): RunOutput {
    const { finished, last } = this;
    this.show(`Ended after generation ${finished}`);
    return { generations: finished, best: last && standingOf(last), leader: last?.leader, stop: last?.stop };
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
