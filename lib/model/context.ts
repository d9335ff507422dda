// Members that differ only in their last layers compute the same in the layers before, the trunk, on the same text.

/** A text, as a node in the tree of all that a batch's members have been fed. */
export class Context {
  /** What the trunk made of the text's last token: each layer's keys and values, and then its output. */
  trunk?: Float32Array;
  private readonly longer = new Map<number, Context>();

  with(token: number): Context {
    if (!this.longer.has(token)) this.longer.set(token, new Context());
    return this.longer.get(token)!;
  }
}
