import { createRequire } from 'node:module';
import { join } from 'node:path';

/** The path of a file in the build, such as a script for a child process. The same from the source as from the build. */
export function compiledFile(path: string): string {
  return createRequire(import.meta.url).resolve(`#dist/${path}`);
}

/** The path of a file or folder that the package ships as it is, such as Python source. */
export function shippedFile(path: string): string {
  return join(compiledFile('index.js'), '../..', path);
}
