// The commands that messages suggest. The linter keeps other files from spelling one out.

/** Where runs are kept. A store is one. */
export interface Place {
  /** The `--home` and `--store` that reach it, as words of a shell, each after a space. */
  readonly flags?: string;
}

/** A command on a run, which works as it is printed. */
export function hint({ flags = '' }: Place, words: string): string {
  return `skerry ${words}${flags}`;
}
