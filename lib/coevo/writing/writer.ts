import type { Draft } from '../evaluator.js';
import type { IdeaText } from '../library.js';
import type { Mating } from '../operators.js';
import type { Candidate } from '../population.js';
import type { Gain, Proposal } from '../state.js';
import type { Exchange } from '../usage.js';

/** All that a model is told on one level of a tree. */
export interface Brief<Solution> extends Mating<Candidate<Solution>> {
  /** From the library. */
  inspiration: IdeaText[];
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

/** Joins the parts of a prompt that are present. */
export function paragraphs(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

/** The fence is longer than any in the code, so that the code cannot end it. */
export function fenced(code: string, language: string): string {
  const fence = (code.match(/`{3,}/g) ?? []).reduce(
    (own, other) => (other.length < own.length ? own : `${other}\``),
    '```',
  );
  return `${fence}${language}\n${code.trimEnd()}\n${fence}`;
}

/** Whatever a model or an evaluator writes comes back in later prompts, so it is bounded. */
export function clipped(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, '')}…` : text;
}
