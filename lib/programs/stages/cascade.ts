// An OpenEvolve cascade is stages in one process, since they may share their module's state. The script that calls them
// names each as it starts, ends the process when one is late, and counts those that a threshold has left out.
import type { Outcome } from '../../sandbox/outcome.js';
import { failure, type Measurement, type Reading } from '../measurement.js';
import { metricsText, sharedOut } from '../room.js';

const STARTED = /^\{"stage": "(\w+)"\}$/gm;
/** As Python's faulthandler prints it. */
const LATE = /^Timeout \(.*\)!$/m;

type Measured = Pick<Reading, 'metrics'>;

export function inCascade(measurement: Measurement, { stdout }: Outcome, seconds: number): Measurement {
  const stage = [...stdout.matchAll(STARTED)].at(-1)?.[1];
  if (measurement.ok && stagesLeft(measurement) === 0) return measurement;
  const late = failure(
    'time',
    `The evaluation's stage ran for more than ${seconds} s (--eval-timeout), and was stopped.`,
  );
  return { ...(LATE.test(stdout) ? late : measurement), stage };
}

/** Programs rank first by this, and only then by score, since each stage may score on a scale of its own. */
export function stagesLeft({ metrics }: Measured): number {
  return Math.ceil(metrics.stages_left ?? 0);
}

/** A program that is stopped has a score only if the starting program got no further. */
export function unlessBehind(base: Measured, measurement: Measurement): Measurement {
  if (!measurement.ok || stagesLeft(measurement) <= stagesLeft(base)) return measurement;
  const { feedback, metrics, stage } = measurement;
  return { ...failure('threshold', sharedOut([feedback, metricsText(metrics)])), stage };
}
