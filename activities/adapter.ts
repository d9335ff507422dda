import { ApplicationFailure, Context } from '@temporalio/activity';
import { InputError, messageOf, PermanentError, UnreachableError } from '../lib/errors.js';
import type { Queues } from '../workflows/types.js';

/**
 * One run's activities, by the queue that each is on, with the processes behind them. Every activity takes an object
 * with `run`. Making a host starts no process, since a cluster's worker may use only one group of its activities.
 */
export interface Host {
  activities: Partial<Record<keyof Queues, object>>;
  /** For a local run: begins slow loading while Temporal starts. */
  warmUp?(): void;
  close(): Promise<void>;
}

/** A tenth of the workflows' heartbeat timeout. */
const HEARTBEAT_MILLISECONDS = 1000;
/** An error that comes this often is taken to be the work's own, and not chance. */
const TRIES = 3;

/**
 * Makes an activity of some work, which must not block this thread. It sends heartbeats, and ends the retries when
 * another try cannot help. Tries are counted here, since Temporal's count includes every pause and lost worker.
 */
export function activity<Input, Output>(work: (input: Input) => Promise<Output>): (input: Input) => Promise<Output> {
  const failures = new Map<string, number>();
  return async (input) => {
    const context = Context.current();
    const timer = setInterval(() => context.heartbeat(), HEARTBEAT_MILLISECONDS);
    try {
      return await work(input);
    } catch (error) {
      // An activity that only passed the work on has been given its verdict.
      if (error instanceof ApplicationFailure) throw error;
      const key = JSON.stringify(input);
      const tries = (failures.get(key) ?? 0) + Number(!(error instanceof UnreachableError));
      const nonRetryable = error instanceof InputError || error instanceof PermanentError || tries >= TRIES;
      // A cluster's worker may get the same unit again after a resume.
      failures.set(key, nonRetryable ? 0 : tries);
      throw ApplicationFailure.fromError(error, { message: messageOf(error), nonRetryable });
    } finally {
      clearInterval(timer);
    }
  };
}
