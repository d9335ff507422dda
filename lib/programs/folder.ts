import type { Files, Sources } from './codebase/program.js';
import type { Scoring } from './settings.js';
import type { Selection } from './snapshot.js';

/** Paths are relative to the folder, with forward slashes. */
export interface Task {
  description: string;
  /** The starting program's file. In a task of several, the paths and globs that name them, for people to read. */
  program: string;
  /** Only in a task of several files. */
  sources?: Sources;
  /** Files that a model reads, but cannot change. */
  context?: Files;
  /** Where the evaluator finds a candidate of one file. */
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
