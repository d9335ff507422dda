// Allocates the slots of the KV cache, one for each token. Texts with a common prefix share its slots.

const NO_KEY = -1;

export class PrefixTree {
  /** Whether a slot's keys and values have been computed, or will be in the step that is being planned. */
  readonly isFilled: Uint8Array;
  private readonly users: Int32Array;
  private readonly keys: Float64Array;
  private readonly slots = new Map<number, number>();
  /** Slots that were used before come first, so that the processor touches no more memory than it must. */
  private readonly freed: number[] = [];
  private untouched = 0;

  constructor(
    readonly capacity: number,
    private readonly vocabulary: number,
  ) {
    this.isFilled = new Uint8Array(capacity);
    this.users = new Int32Array(capacity);
    this.keys = new Float64Array(capacity);
  }

  get free(): number {
    return this.capacity - this.untouched + this.freed.length;
  }

  /** How many of a text's first tokens have slots already. Only texts of one owner share any. */
  matched(tokens: number[], owner: number): number {
    let parent: number | undefined = this.rootOf(owner);
    const missing = tokens.findIndex((token) => (parent = this.slots.get(this.keyOf(parent!, token))) === undefined);
    return missing < 0 ? tokens.length : missing;
  }

  /** Lengthens a text's path of slots to all its tokens. The first `shareable` of them may be shared. */
  extend(path: number[], tokens: number[], owner: number, shareable: number): void {
    while (path.length < tokens.length) {
      const parent = path.at(-1) ?? this.rootOf(owner);
      const key = path.length < shareable ? this.keyOf(parent, tokens[path.length]) : NO_KEY;
      const slot = this.slots.get(key) ?? this.claim(key);
      this.users[slot]++;
      path.push(slot);
    }
  }

  truncate(path: number[], length: number): void {
    while (path.length > length) {
      const slot = path.pop()!;
      if (--this.users[slot] > 0) continue;
      this.slots.delete(this.keys[slot]);
      this.freed.push(slot);
    }
  }

  private claim(key: number): number {
    const slot = this.freed.pop() ?? this.untouched++;
    this.isFilled[slot] = 0;
    this.keys[slot] = key;
    if (key !== NO_KEY) this.slots.set(key, slot);
    return slot;
  }

  private rootOf(owner: number): number {
    return this.capacity + owner;
  }

  private keyOf(parent: number, token: number): number {
    return parent * this.vocabulary + token;
  }
}
