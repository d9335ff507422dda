// Where runs are carried out: on this machine, or with --store on a cluster.
import type { Watcher } from '../lib/progress.js';
import type { Run, RunState } from '../lib/store/run.js';
import type { Lock } from './lock.js';

/** What the records cannot say of a run. */
export interface Sighting {
  isGoing: boolean;
  /** Which workers it lacks, in words. */
  waiting?: string;
  /** A failure that no command was there to record. */
  failure?: string;
}

export interface Runner {
  /** How long to leave between two looks at a run. */
  readonly pollMilliseconds: number;
  look(run: Run, state: RunState): Promise<Sighting>;
  /** The right to change and drive a run. Refused while another command has it. */
  claim(run: Run): Promise<Lock>;
  /** Returns when a claimed run has ended or is paused. A failure of the run is recorded, not thrown. */
  drive(run: Run, watcher: Watcher): Promise<void>;
  /** Sets runs going that outlive this process. */
  detach(runs: Run[], watcher: Watcher): Promise<void>;
  /** Returns once nothing drives a run whose records say that it is paused or cancelled. */
  halt(run: Run): Promise<void>;
  close?(): Promise<void>;
}
