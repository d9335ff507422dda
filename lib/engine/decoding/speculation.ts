// Speculative decoding by n-gram look-up, in the prompt and in the other members' replies to it. Guessed tokens are
// kept only where the model agrees, so this saves steps and changes no reply.

/** The lengths of context that are looked up, longest first, and how many tokens are guessed after each. */
const CONTEXTS = [
  { length: 24, guessed: 7 },
  { length: 8, guessed: 3 },
  { length: 3, guessed: 1 },
];

/** The guesses for one prompt. */
export class Speculation {
  /** The token that last followed a context, by the context's hash. A collision only spoils a guess. */
  private readonly followers = new Map<number, number>();

  constructor(private readonly prompt: number[]) {
    prompt.forEach((token, at) => this.remember((back) => prompt[at - back], token));
  }

  /** Notes a reply's last token. */
  learn(reply: number[]): void {
    this.remember((back) => this.before(reply, back + 1), reply[reply.length - 1]);
  }

  guess(reply: number[], most: number): number[] {
    const text = [...reply];
    const guesses: number[] = [];
    while (guesses.length < most) {
      const keys = contextKeys((back) => this.before(text, back));
      const found = keys.findIndex((key) => this.followers.has(key));
      if (found < 0 || guesses.length >= CONTEXTS[found].guessed) break;
      const token = this.followers.get(keys[found])!;
      text.push(token);
      guesses.push(token);
    }
    return guesses;
  }

  private remember(before: (back: number) => number | undefined, token: number): void {
    for (const key of contextKeys(before)) this.followers.set(key, token);
  }

  private before(reply: number[], back: number): number | undefined {
    return back <= reply.length ? reply[reply.length - back] : this.prompt[this.prompt.length + reply.length - back];
  }
}

function contextKeys(before: (back: number) => number | undefined): number[] {
  return CONTEXTS.map(({ length }) => {
    let hash = length;
    for (let back = 1; back <= length; back++) hash = (Math.imul(hash, 0x01000193) + (before(back) ?? -1)) | 0;
    return hash;
  });
}
