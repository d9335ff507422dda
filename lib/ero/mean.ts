import { isDeepStrictEqual } from 'node:util';
import type { Weights } from '../engine/weights.js';
import type { Offset } from './draws.js';
import type { Space } from './noise.js';
import type { Snapshots } from './snapshots.js';

/** A model: the mean that a generation starts with, plus an offset along that generation's directions. */
export interface Point {
  generation: number;
  offset: Offset;
}

export const BASE: Point = { generation: 0, offset: [] };

/** What a finished generation did to the mean. */
export interface Transition {
  /** Under guided noise, direction 0 is the generation's record `direction`. */
  update: Offset;
  /** The last generation, up to the next one, whose mean is the base. A restart moves it. */
  origin: number;
}

/** A snapshot takes disk space and time, so one is made only when replaying the updates has become this slow. */
const REPLAY_MILLISECONDS = 10_000;

/**
 * One float32 copy of the weights, which can be moved to any point of a run. It only ever moves forward, by folding
 * recorded updates in order into the base or a snapshot, so every route to a point gives the same bits.
 */
export class Mean {
  /** Undefined while the weights are between points. */
  private point: Point | undefined = BASE;
  /** The time spent folding since the base or a snapshot. */
  private replay = 0;

  /** `weights` must hold the base. */
  constructor(
    private readonly transitionOf: (generation: number) => Promise<Transition>,
    private readonly weights: Weights,
    readonly space: Space,
    private readonly snapshots: Snapshots,
  ) {}

  async at({ generation, offset }: Point): Promise<void> {
    if (isDeepStrictEqual(this.point, { generation, offset })) return;
    const held = await this.heldGeneration(generation);
    this.point = undefined;
    for (let next = await this.startFrom(held, generation); next < generation; next++) {
      await this.fold({ generation: next, offset: (await this.transitionOf(next)).update });
    }
    await this.fold({ generation, offset });
    this.point = { generation, offset };
  }

  /** Snapshots a generation's mean if replaying it has become slow. `wanted` must stay quick to reach as well. */
  async snapshot(generation: number, wanted: number, after: number = REPLAY_MILLISECONDS): Promise<void> {
    await this.at({ generation, offset: [] });
    if (this.replay < after) return;
    await this.snapshots.write(generation, this.space.specs, wanted);
    this.replay = 0;
  }

  /** The generation, up to `limit`, whose mean the weights hold now. */
  private async heldGeneration(limit: number): Promise<number | undefined> {
    if (!this.point || this.point.generation > limit) return undefined;
    const { generation, offset } = this.point;
    if (offset.length === 0) return generation;
    if (generation === limit) return undefined;
    const { update, origin } = await this.transitionOf(generation);
    return origin <= generation && isDeepStrictEqual(update, offset) ? generation + 1 : undefined;
  }

  /** Puts the nearest earlier mean into the weights, and returns its generation. */
  private async startFrom(held: number | undefined, generation: number): Promise<number> {
    const origin = generation > 0 ? (await this.transitionOf(generation - 1)).origin : 0;
    const snapshot = (await this.snapshots.latest(generation)) ?? 0;
    if (held !== undefined && held >= Math.max(origin, snapshot)) return held;
    this.replay = 0;
    if (snapshot > origin && (await this.snapshots.read(snapshot, this.space.specs))) return snapshot;
    await this.weights.restore(this.space.specs);
    return origin;
  }

  private async fold({ generation, offset }: Point): Promise<void> {
    const began = performance.now();
    if (offset.length > 0) await this.space.fold(generation, offset);
    this.replay += performance.now() - began;
  }
}
