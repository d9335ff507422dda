// Members that differ only in their last layers compute the same in the layers before, the trunk, on the same text.

/** A text, as a node in the tree of those that a batch's members have been fed. */
export class Context {
  /** What the trunk made of the text's last token: each layer's keys and values, and then its output. */
  trunk?: Float32Array;
  private longer?: Map<number, Context>;

  /** `room` is how many more nodes the whole tree may take. One past that is not kept, and so not shared. */
  constructor(
    private readonly room: { left: number },
    readonly isKept: boolean = true,
  ) {}

  with(token: number): Context {
    const known = this.longer?.get(token);
    if (known) return known;
    const context = new Context(this.room, this.room.left-- >= 1);
    if (context.isKept) (this.longer ??= new Map()).set(token, context);
    return context;
  }
}
