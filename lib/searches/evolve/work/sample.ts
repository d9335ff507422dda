import { islandMembers } from '../../../ero/selection.js';
import { Random } from '../../../random.js';
import type { EvolveRun, Sample } from '../records.js';

/** Draws a generation's batch of prompts, and deals its members out to islands and units. A member is only its number. */
export function sample(run: EvolveRun, generation: number): Promise<Sample> {
  const { settings, examples, unitSizes } = run.plan;
  return run.generation(generation).once('sample', () => ({
    batch: new Random(settings.seed, 'batch', generation).indices(examples.train.length, settings.batch),
    units: Array.from({ length: settings.islands }, (_, island) => {
      const members = islandMembers(settings, island);
      return Array.from({ length: Math.ceil(members.length / unitSizes.members) }, (_, unit) =>
        members.slice(unit * unitSizes.members, (unit + 1) * unitSizes.members),
      );
    }),
  }));
}

export function unitName(island: number, unit: number): string {
  return `unit-${island}-${unit}`;
}
