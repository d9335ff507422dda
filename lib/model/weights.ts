/** A matrix in the 16 bits that its checkpoint has. */
export interface Halves {
  dtype: 'BF16' | 'F16';
  bits: Uint16Array;
}

/** Float32 tensors by the name in their spec. Whoever writes into one calls `changed`. */
export class Weights extends Map<string, Float32Array> {
  /** Matrices that never change may be here instead, at half the size. */
  readonly halves = new Map<string, Halves>();
  /** Rises with every change, so that an engine knows when its own copy is stale. */
  revision = 0;
  private readonly revisions = new Map<string, number>();

  changed(name: string): void {
    this.revisions.set(name, ++this.revision);
  }

  revisionOf(name: string): number {
    return this.revisions.get(name) ?? 0;
  }
}
