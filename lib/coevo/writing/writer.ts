import type { Draft } from '../evaluator.js';
import type { IdeaText } from '../library/library.js';
import type { Mating } from '../operators.js';
import type { Candidate } from '../population.js';
import type { Gain, Proposal, Trial } from '../state.js';
import type { Exchange } from '../usage.js';

/** All that a model is told on one level of a tree. */
export interface Brief<Solution> extends Mating<Candidate<Solution>> {
  /** From the library. */
  inspiration: IdeaText[];
  /** The problem's account of the search so far. */
  survey?: string;
  /** What the user has given with `steer`, oldest first. */
  advice: string[];
  /** The island's best solution. */
  leader?: Candidate<Solution>;
  /** The latest changes that gained nothing. */
  trials?: Trial[];
  /** How many earlier trees of the generation have the same parents and operator. */
  twins?: number;
  /** The level before, with the evaluator's verdict. */
  previous?: Proposal<Solution>;
}

/** The three things that CoEvo asks of a model, in words that suit its size. */
export interface Writer<Solution> {
  think(exchange: Exchange, brief: Brief<Solution>, count: number): Promise<string[]>;
  /** `thoughts` is empty when there is no tree. */
  solve(exchange: Exchange, brief: Brief<Solution>, thoughts: string[]): Promise<Draft<Solution>>;
  /** Undefined if the reply holds no idea. */
  summarise(exchange: Exchange, gain: Gain<Solution>): Promise<IdeaText | undefined>;
}
