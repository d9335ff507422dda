// How much a patch changes one file.

export interface FileChange {
  path: string;
  isNew: boolean;
  /** Counts of lines. */
  added: number;
  removed: number;
}

export function tallyOf({ isNew, added, removed }: FileChange): string {
  return isNew ? `+${added}, new` : `+${added} -${removed}`;
}
