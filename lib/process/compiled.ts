import { createRequire } from 'node:module';

/** The path of a file in the build, such as a script for a child process. The same from the source as from the build. */
export function compiledFile(path: string): string {
  return createRequire(import.meta.url).resolve(`#dist/${path}`);
}
