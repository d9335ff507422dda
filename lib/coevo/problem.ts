import type { ChatReply } from '../chat/model.js';
import type { SeedPath } from '../random.js';

/** All that CoEvo knows of what it searches. A `Solution` is plain JSON, since it is stored in records. */
export interface Problem<Solution> {
  describe(): ProblemDescription<Solution>;
  /** What the island's members show of the search as a whole, in words for a model. */
  survey?(members: Scored<Solution>[]): string | undefined;
  /** Reads the code of a model's reply, without running it. */
  parse(code: string): Parsed<Solution>;
  /** Reads a whole reply, where that may hold more than a block of code. `shown` is what its prompt showed, the one to change first. */
  read?(reply: Pick<ChatReply, 'text' | 'cutOff'>, shown: Solution[]): Readings<Solution>;
  /** Equal for solutions that would evaluate alike, so that a known one is not evaluated again. */
  identify(solution: Solution): string;
  /** A score above `toBeat` would be its island's best, so a problem with noisy scores makes sure of such a one. */
  evaluate(solution: Solution, seed: SeedPath, toBeat?: number): Promise<Evaluation<Solution>>;
  /** Improves on the pool without a model. Depends only on its arguments, and is bounded by counts, never by the clock. */
  refine?(request: RefineRequest<Solution>): Promise<Refined<Solution>[]>;
}

export interface ProblemDescription<Solution = unknown> {
  /** What is sought, in words for a model. */
  task: string;
  /** The task in a sentence or two, for a small model, which reads slowly. By default it is shown `task`. */
  brief?: string;
  /** What the code must look like and may use, with a skeleton. */
  format: string;
  /** For a problem that has `read`: how a reply gives its code. */
  codeForm?: string;
  /** The language named on the code's fence. */
  language: string;
  /** For a solution that is more than one block of code: its fenced parts. `beside` is one that the prompt has shown before it. */
  show?(solution: Solution, beside?: Solution): string;
  /** Ways to begin the code for a small model, which then finishes the last line. */
  openings?: string[];
  /** What may follow an opening, as the `pattern` of a chat request. */
  linePattern?: string;
  /** For code of many lines, which a model may change by edits. */
  long?: LongCode;
  /** Code that enters the first population, such as the user's own guesses. */
  starters?: string[];
}

export interface LongCode {
  /** The part that a small model is shown, and writes anew. */
  excerpt(code: string): string;
  /** The line with which that part is begun for it. */
  firstLine?: string;
  /** Up to three strings which show that it has gone past the end of that part. */
  stop?: string[];
}

export interface Refusal {
  ok: false;
  /** Goes back to the model. */
  reason: string;
  /** The name under which the run's totals count it. */
  kind?: string;
  /** The step of the evaluation that refused it, where there are several. */
  stage?: string;
}

export type Parsed<Solution> = { ok: true; solution: Solution } | Refusal;

/** What a reply may stand for. */
export interface Readings<Solution> {
  /** Distinct, and the likeliest first. `parse` gives each from its code. */
  solutions: { code: string; solution: Solution }[];
  /** Why there is none. Beside a solution, it is a doubt that only the evaluator can settle. `code` is what was refused. */
  fault?: Refusal & { code?: string };
  /** The reply with all its code in fences, so that the rest can be read as prose. */
  words: string;
}

/** Each reading of a reply costs an evaluation. A draft, its correction and one more cover what models write. */
export const MOST_READINGS = 3;
export const CUT_OFF = 'The reply reached its token limit before the code was complete. Be briefer.';

export interface Scored<Solution> {
  /** As evaluated, for example with its constants fitted. */
  solution: Solution;
  /** Finite, and higher is better. It sees training data only. */
  score: number;
  /** The solution as models are shown it. */
  code: string;
  /** What the evaluator tells the model. */
  feedback: string;
  /** Figures for exports and reports, such as the error and the complexity. */
  metrics: Record<string, number>;
  /** The best of each niche is kept for the whole run, even when it is not among the best N. */
  niche?: string;
}

export type Evaluation<Solution> = ({ ok: true } & Scored<Solution>) | Refusal;

export interface RefineRequest<Solution> {
  /** The island's survivors, migrants and best of each niche, then this generation's new proposals. May be empty. */
  pool: Scored<Solution>[];
  /** How many entries at the end of the pool are new proposals that have not been refined yet. */
  fresh: number;
  generation: number;
  island: number;
  seed: SeedPath;
}

export interface Refined<Solution> extends Scored<Solution> {
  /** The pool entries that it descends from, by index. */
  parents: number[];
  /** The last generation whose pool keeps it for its niche. A refiner that keeps opening niches must close them. */
  nicheUntil?: number;
}
