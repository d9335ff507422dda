import type { Files, Sources } from './codebase/program.js';
import type { Scoring } from './settings.js';
import type { Selection } from './snapshot.js';
import type { Stage, Step } from './stages/stage.js';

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
  /** For each link to a file that may change, that file. The copy holds a file in the link's place. */
  aliases?: Record<string, string>;
  /** Those that give the score, which are the last of their stages. */
  command: string[];
  heldOutCommand: string[] | null;
  /** Without these, the command is the one stage. */
  stages?: Stage[];
  heldOutStages?: Stage[];
  setup?: Step;
}

/** What is read from a task's folder, in either of its formats. */
export interface TaskFolder extends Omit<Selection, 'excluded' | 'included' | 'needed' | 'records'> {
  task: Task;
  /** The files, folders and globs that may change, if not just `task.program`. */
  programs?: string[];
  /** Those that a model only reads. */
  context?: string[];
  /** Flags override these. */
  settings: Partial<Scoring>;
  notes: string[];
}
