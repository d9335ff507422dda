// The place of a step has no derivative, and so no standard error. Its interval comes from trying the gaps between rows.
import { joinRows, type Rows } from '../numerics/rows.js';
import type { Interval, Noise } from './inference.js';
import { projectJointly, type Leeway, type Part } from './joint.js';
import type { Model } from './model.js';
import { Anatomy, type Location } from './search/anatomy.js';
import { Gaps } from './search/features.js';
import { clamped } from './bounds.js';

/** The 95% point of the likelihood ratio for a change point: −2 ln(1 − √0.95). For a smooth constant it is 3.84. */
const CHANGE_POINT_CHI_SQUARE = 7.35;

/** The breaks that no derivative of any group sees. */
export function stepsOf({ expression }: Model, leeways: Leeway[]): Location[] {
  const isUnseen = (slot: number): boolean =>
    leeways.every(({ confounded }) => confounded.some((slots) => String(slots) === String(slot)));
  if (leeways[0].confounded.length === 0) return [];
  return new Anatomy(expression).locations.filter(({ slot, isBreak }) => isBreak && isUnseen(slot));
}

/** Where a step can lie that these groups have in common. */
export function stepInterval(
  model: Model,
  step: Location,
  groups: Rows[],
  parts: Part[],
  values: number[][],
  { deviation }: Noise,
): Interval {
  // With the rows of only some groups, the shared constants are not theirs to refit.
  const refittable = model.shared.includes(step.slot)
    ? parts
    : parts.map((part) => ({ ...part, linear: part.linear?.filter((slot) => !model.shared.includes(slot)) }));
  const errorAt = (value: number): number =>
    projectJointly(
      refittable,
      values.map((own) => own.with(step.slot, value)),
      model,
    ).error;
  const tolerable = errorAt(values[0][step.slot]) + CHANGE_POINT_CHI_SQUARE * (deviation ** 2 || 0);
  const ends = new Gaps(new Anatomy(model.expression), step, values[0], joinRows(groups)).tolerated(
    (value) => errorAt(value) <= tolerable,
  );
  return clamped(ends, model.bounds && ends.map(() => model.bounds![step.slot])) as Interval;
}
