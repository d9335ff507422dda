// When the settings of `evolve` and `score` apply.
import type { Condition } from '../../conditions.js';

export const ARC: Condition<{ isArc: boolean }> = { isFor: 'ARC tasks', holds: ({ isArc }) => isArc };

export const OWN_SCORE: Condition<{ isOwnScore: boolean }> = {
  isFor: 'a score of your own',
  holds: ({ isOwnScore }) => isOwnScore,
  remedy: 'Name one with --score',
};

export const SPLIT: Condition<{ isArc: boolean; test: string[] }> = {
  isFor: "a task that is split, and --test or ARC's test pairs take the place of a split",
  holds: ({ isArc, test }) => !isArc && test.length === 0,
};

export const CALIBRATED: Condition<{ noise: string; sigma?: number; sigmaGains?: number }> = {
  isFor: 'tensors that get no σ from --sigma or --sigma-gains',
  holds: ({ noise, sigma, sigmaGains }) => sigmaGains === undefined || (noise !== 'gains' && sigma === undefined),
};

export const HOSTED: Condition<{ llm?: string }> = {
  isFor: 'a hosted model',
  holds: ({ llm }) => llm !== undefined,
  remedy: 'Name one with --llm',
};

export const CHECKPOINT: Condition<{ llm?: string }> = {
  isFor: 'a checkpoint, and --llm names a hosted model',
  holds: ({ llm }) => llm === undefined,
};

/** That another setting has one of these values. */
export function beside(setting: 'noise' | 'update', ...values: string[]): Condition<Record<string, string>> {
  return {
    isFor: `--${setting} ${values.join(' or ')}`,
    holds: (facts) => values.includes(facts[setting]),
    remedy: `Change --${setting}`,
  };
}
