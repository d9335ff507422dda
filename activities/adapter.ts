import { ApplicationFailure, Context } from '@temporalio/activity';
import { InputError, messageOf, PermanentError, UnreachableError } from '../lib/errors.js';

const HEARTBEAT_MILLISECONDS = 1000;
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
