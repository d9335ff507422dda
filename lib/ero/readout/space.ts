// Adds the readout to the directions along which the mean can move.
import type { Engine } from '../../engine/engine.js';
import { evolvingSpecs, readoutSpec } from '../evolving.js';
import type { Offset } from '../draws.js';
import { foldDirection, type Direction } from '../guided/direction.js';
import type { Space } from '../noise.js';
import type { EroSettings } from '../settings.js';

/** The term of an offset that stands for its generation's record `readout`. Directions of noise count from 0. */
export const READOUT: Offset[0] = [-1, 1];

export function withReadout(
  engine: Engine,
  settings: EroSettings,
  noise: Space,
  readoutOf: (generation: number) => Promise<Direction>,
): Space {
  return {
    specs: evolvingSpecs(engine.architecture, settings),
    async fold(generation, offset) {
      const others = offset.filter(([direction]) => direction !== READOUT[0]);
      if (others.length > 0) await noise.fold(generation, others);
      if (others.length === offset.length) return;
      await foldDirection(engine, [readoutSpec(engine.architecture)], await readoutOf(generation), 1);
    },
  };
}
