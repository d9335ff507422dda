// A run's stored files, read without the product's own code.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export interface Shelf {
  /** The path of every record within the run. */
  paths(): Promise<string[]>;
  read(path: string): Promise<string>;
}

export function folderShelf(folder: string): Shelf {
  return {
    paths: async () =>
      existsSync(folder)
        ? readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith('.jsonl'))
        : [],
    read: async (path) => readFileSync(join(folder, path), 'utf8'),
  };
}
