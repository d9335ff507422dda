// Every record of a run as it was first seen, against which the run is then held.
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import type { Request } from './chat.js';
import type { Shelf } from './shelf.js';

/** These say when and how a run was driven, and not what it found. */
const CIRCUMSTANCE = /^(run\.jsonl|events\/)/;
const CLOCK = /seconds$/i;

export class Ledger {
  readonly breaches = new Set<string>();
  /** When records of work appeared, in seconds. */
  readonly arrivals: number[] = [];
  /** How many generations are finished. */
  finished = 0;
  private readonly texts = new Map<string, string>();
  private readonly replies = new Map<number, string>();
  private readonly inTurn = pLimit(1);

  constructor(private readonly shelf: Shelf) {}

  get hasRun(): boolean {
    return this.texts.has('run.jsonl');
  }

  get counts(): { records: number; replies: number } {
    return { records: this.texts.size, replies: this.replies.size };
  }

  /** Takes in the new records, and misses any that has gone. */
  update(): Promise<void> {
    return this.inTurn(() => this.takeIn());
  }

  private async takeIn(): Promise<void> {
    const paths = new Set(await this.shelf.paths());
    const time = now();
    for (const path of this.texts.keys()) if (!paths.has(path)) this.breaches.add(`${path} was lost`);
    for (const path of paths) {
      if (this.texts.has(path)) continue;
      const text = await this.shelf.read(path);
      this.texts.set(path, text);
      const value = valueOf(text);
      if (value === undefined) this.breaches.add(`${path} was seen half written`);
      else if (path.includes('/replies/')) this.replies.set((value as { request: Request }).request.seed, path);
      if (/^generations\/\d+\/summary\.jsonl$/.test(path)) this.finished++;
      if (!CIRCUMSTANCE.test(path)) this.arrivals.push(time);
    }
  }

  onCall(request: Request): void {
    const path = this.replies.get(request.seed);
    if (path) this.breaches.add(`${path} was bought again`);
  }

  /** Reads every record again, and compares them all with those of a run that nothing disturbed. */
  async audit(undisturbed: Ledger): Promise<void> {
    await this.update();
    for (const [path, text] of this.texts) {
      if ((await this.shelf.read(path).catch(() => text)) !== text) this.breaches.add(`${path} was changed`);
    }
    const differing = [...new Set([...this.texts.keys(), ...undisturbed.texts.keys()])].filter(
      (path) => !CIRCUMSTANCE.test(path) && !isSame(this.texts.get(path), undisturbed.texts.get(path)),
    );
    if (differing.length > 0) {
      this.breaches.add(`${differing.length} records differ from the undisturbed run's, such as ${differing[0]}`);
    }
  }

  /** Seconds from a moment to the record that ended the longest silence since. Others may have worked on meanwhile. */
  restartAfter(moment: number): number {
    const times = [moment, ...this.arrivals.filter((time) => time > moment)];
    const silences = times.map((time, index) => time - (times[index - 1] ?? time));
    return times[silences.indexOf(Math.max(...silences))] - moment;
  }
}

export function now(): number {
  return performance.now() / 1000;
}

function isSame(a = '', b = ''): boolean {
  return isDeepStrictEqual(valueOf(a), valueOf(b));
}

function valueOf(record: string): unknown {
  try {
    return withoutClock(record.split('\n')[1]);
  } catch {
    return undefined;
  }
}

export function withoutClock(json: string): unknown {
  return JSON.parse(json, (name, value) => (CLOCK.test(name) ? undefined : value));
}
