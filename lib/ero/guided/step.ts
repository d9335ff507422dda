// A line search along a fitted direction. The right step differs between tasks and shrinks during a
// run, and one that is a few times too long ruins the model. So some steps are tried, in one batch, on validation prompts.
import type { Engine } from '../../engine/engine.js';
import type { Offsets, Population } from '../../engine/population.js';
import { floats } from '../../engine/runtime/tensor.js';
import type { TensorSpec } from '../../model/architecture.js';
import { factorsOf, type Direction } from './direction.js';

/** The steps to try, as multiples of the last: a wide range in the first generation, and then one on either side. */
const FIRST_TRIALS = [1 / 8, 1 / 4, 1 / 2, 1, 2, 4];
const TRIALS = [Math.SQRT1_2, Math.SQRT2];

export function trialSteps(last: number, generation: number): number[] {
  return (generation === 0 ? FIRST_TRIALS : TRIALS).map((factor) => factor * last);
}

/** The mean after each of some steps, as the members of a batch. */
export function trialPopulation(
  { device }: Engine,
  specs: TensorSpec[],
  direction: Direction,
  steps: number[],
): Population {
  const onHost = specs.map((spec) => ({ name: spec.name, ...factorsOf(direction, spec, 1) }));
  const draw = async (members: number[]): Promise<Offsets> => {
    const factors: Offsets['factors'] = new Map();
    for (const { name, left, right } of onHost) {
      factors.set(name, { left: await device.upload(left), right: await device.upload(right) });
    }
    const mix = Float32Array.from(members, (member) => steps[member]);
    return { vectors: new Map(), factors, mix: floats(mix, [members.length, 1]) };
  };
  return { size: steps.length, noise: { kind: 'weights', specs, draw } };
}
