import type { Limits } from './settings.js';

export type Limit = 'time' | 'memory' | 'processes' | 'output' | 'scratch';

/** As in a shell, 126 and 127 mean that the command could not start, and 128 + N that signal N ended it. */
export type Ending = { kind: 'exit'; code: number } | { kind: 'limit'; limit: Limit };

export interface Outcome {
  ending: Ending;
  /** Together, at most `maxOutput`. */
  stdout: string;
  stderr: string;
  /** Without the time in which the machine was suspended. */
  seconds: number;
  wasSuspended: boolean;
}

/** Completes a sentence such as "The evaluator …". */
export function describeEnding(ending: Ending, limits: Limits): string {
  if (ending.kind === 'exit') return `ended with status ${ending.code}`;
  return {
    time: `ran for more than ${limits.evalTimeout} s (--eval-timeout)`,
    memory: `took more than ${limits.maxMemory} MB of memory (--max-memory)`,
    processes: `had more than ${limits.maxProcesses} processes and threads (--max-processes)`,
    output: `printed more than ${limits.maxOutput} MB (--max-output)`,
    scratch: `wrote more than ${limits.maxScratch} MB of files (--max-scratch)`,
  }[ending.limit];
}
