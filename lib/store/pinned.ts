import { encode, numbered } from './records.js';
import type { RunEvent, RunHeader } from './run.js';
import type { Store } from './store.js';

/** A run's settings as a cluster's worker has checked them, and with its own paths in them. */
export interface Pin {
  run: string;
  header: RunHeader<unknown>;
  event: RunEvent;
}

/** Shows a worker's processes the pinned settings, so that nothing written after its check can send them elsewhere. */
export class PinnedStore implements Store {
  readonly location?: string;
  private readonly events: string;

  constructor(
    private readonly store: Store,
    private readonly pin: Pin,
  ) {
    this.location = store.location;
    this.events = `runs/${pin.run}/events`;
  }

  async get(key: string): Promise<Buffer | undefined> {
    if (key === `runs/${this.pin.run}/run.jsonl`) return encode(this.pin.header);
    return key.startsWith(`${this.events}/`) ? encode(this.pin.event) : this.store.get(key);
  }

  putIfAbsent(key: string, value: Uint8Array): Promise<boolean> {
    return this.store.putIfAbsent(key, value);
  }

  async list(prefix: string): Promise<string[]> {
    return prefix === this.events ? [`${numbered(0)}.jsonl`] : this.store.list(prefix);
  }
}
