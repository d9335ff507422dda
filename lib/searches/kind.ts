// What a kind of run tells the rest of Skerry. Each folder here has one in its kind.ts, and registry.ts lists them.
import type { z } from 'zod';
import type { Advice } from '../coevo/advice.js';
import type { DeviceSettings } from '../devices/settings.js';
import type { Curve } from '../equations/prediction.js';
import type { Place } from '../hint.js';
import type { Home } from '../home.js';
import type { PinnedModel } from '../model/checkpoint.js';
import type { RunProgress } from '../progress.js';
import type { Finding } from '../report/comparison/matrix.js';
import type { Page, Subject } from '../report/parts/page.js';
import type { Run, RunEvent, RunState, RunStatus } from '../store/run.js';
import type { Store } from '../store/store.js';
import type { ScoreLocation } from '../tasks/scores/location.js';
import type { StoredTable } from './discover/snapshot.js';

/** Every command loads every kind, so a kind imports its pages and ONNX Runtime only inside the methods that use them. */
export interface Kind<Plan = unknown, Result extends BaseResult = BaseResult> {
  /** How its runs are carried out. A kind that has none is saved whole, with 0 generations, and needs no workflow. */
  search?: Search<Plan>;
  /** What `status` gives, from the records alone. */
  result(run: Run<Plan>, state: RunState, status: RunStatus): Promise<Result>;
  /** The text that a command prints. */
  summary(result: Result, place: Place): string;
  /** A finished run's line in `runs`. */
  headline(result: Result): string | null;
  page(store: Store, subject: Subject<Plan, Result>): Promise<Page>;
  /** Its sections of a page on several runs. It is given all of them, of whatever kind. */
  comparison?(store: Store, subjects: AnySubject[]): Promise<Finding[]>;
  export?: Exporter<Plan>;
  /** What `predict` applies. `entry` is given only to a kind whose export takes one. */
  predictor?(store: Store, run: Run<Plan>, entry?: number): Promise<Predictor>;
}

export interface Predictor {
  entry: number;
  expression: string;
  /** The table that it was fitted to. */
  table: StoredTable;
  /** One for each of that table's groups, or one in all. */
  curves: Curve[];
  notes: string[];
}

/** What the result of every kind has. A page on several runs lists the optional fields. */
export interface BaseResult {
  run: string;
  kind: string;
  status: RunStatus;
  model?: string | null;
  generations?: unknown[];
  settings?: { seed: number };
}

export type AnySubject = Subject<unknown, BaseResult>;

export interface Search<Plan = unknown> {
  /** The name of its loop in workflows/methods.ts, and of its host in activities/hosts.ts. */
  method: string;
  progress(run: Run<Plan>, state: RunState): Promise<RunProgress>;
  /** The choices made for the run. The list may grow while it goes. */
  notes?(run: Run<Plan>): Promise<string[]>;
  /** By default, any worker can serve it. */
  needs?(run: Run<Plan>, event: RunEvent): Needs;
  /** The plan with a worker's own copies of the model and score that `needs` names, which may lie elsewhere there. */
  withCopies?(plan: Plan, copies: Copies): Plan;
  /** Whether its host puts several GPUs to work. Otherwise it is given one. */
  sharesGpus?: boolean;
  /** Stores advice for its model, and refuses a run that has none. */
  steer?(run: Run<Plan>, text: string): Promise<Advice>;
  /** What `resume` can change, if that is more than the total of generations. */
  resume?: {
    settings: z.ZodObject;
    /** Gives what to record of the changes, and refuses those that cannot apply. */
    change(run: Run<Plan>, state: RunState, changes: object): Promise<Partial<RunEvent>>;
  };
}

/** What a worker must have, or have been told that it may do, to serve a run. The run's queues are named by these. */
export interface Needs {
  /** The checkpoint that runs on our engine. Chat work then goes to its queue too. */
  model?: PinnedModel;
  /** What that checkpoint runs on. */
  device?: DeviceSettings;
  /** The user's own scores, which model work runs. */
  scores?: ScoreLocation[];
  /** The addresses of the chat servers, each once. */
  endpoints?: string[];
  /** Whether compute and chat work run code that lies in the store, such as an evaluator. */
  runsCode?: boolean;
  /** What that code is given of the worker's machine, as flags. */
  grants?: string[];
}

export interface Copies extends Pick<Needs, 'model' | 'scores'> {
  /** For each chat server, the variable that holds the worker's key. */
  keys?: Record<string, string | undefined>;
}

export interface Exporter<Plan = unknown> {
  /** Its flags besides `--out`. */
  settings?: z.ZodObject;
  write(home: Home, run: Run<Plan>, settings: { out: string }): Promise<object>;
  summary(exported: object): string;
}

export function ofKind<Chosen extends AnySubject>(subjects: AnySubject[], kind: Chosen['result']['kind']): Chosen[] {
  return subjects.filter((subject): subject is Chosen => subject.result.kind === kind);
}
