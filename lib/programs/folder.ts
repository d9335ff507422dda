import type { Scoring } from './settings.js';
import type { Selection } from './snapshot.js';

/** Paths are relative to the folder, with forward slashes. */
export interface Task {
  description: string;
  /** The starting program. */
  program: string;
  /** Where the evaluator finds a candidate. */
  slot: string;
  command: string[];
  heldOutCommand: string[] | null;
}

/** What is read from a task's folder, in either of its formats. */
export interface TaskFolder extends Omit<Selection, 'excluded' | 'records'> {
  task: Task;
  /** Flags override these. */
  settings: Partial<Scoring>;
  notes: string[];
}
