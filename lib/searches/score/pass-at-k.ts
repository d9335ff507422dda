// The chance that at least one of k replies passes, by the unbiased estimator of Chen et al. (2021).
import { mean, sum } from '../../statistics.js';
import { isUnscored, type Judged, type ScoreSpec } from '../../tasks/scores/scores.js';

/** Weights such as 0.1 and 0.7 add up to a hair less than 0.8, and a reward may come in float32. */
const ROUNDING = 1e-6;

/** What a reply earns with 1 from each score that counts for it, and 0 from each penalty. */
export function fullMarks(spec: ScoreSpec): number {
  return spec.kind === 'sum' ? Number(sum(spec.terms.map(({ weight }) => Math.max(weight, 0))).toPrecision(12)) : 1;
}

/**
 * By k, from 1 to the number of replies in a group: the mean of 1 − C(n − c, k) / C(n, k), where c of n replies pass.
 * A reply with no score does not pass, and a group that the score does not apply to at all is left out.
 */
export function passAtK(groups: Judged[][], passScore: number): Record<number, number> {
  const least = passScore - ROUNDING * Math.abs(passScore);
  const curves = groups
    .filter((group) => !group.every(isUnscored))
    .map((group) => {
      const failing = group.filter(({ score }) => score === null || score < least).length;
      let allFail = 1;
      return group.map((_, drawn) => 1 - (allFail *= Math.max(0, failing - drawn) / (group.length - drawn)));
    });
  return Object.fromEntries(groups[0].map((_, index) => [index + 1, mean(curves.map((curve) => curve[index]))]));
}
