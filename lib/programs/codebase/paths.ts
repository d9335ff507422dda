// Which paths of a task's folder are meant by a name or a glob, and which are never a model's to write.
import picomatch from 'picomatch';

/** The usual names of tests and benchmarks, and of their folders. Whoever can change these can change the score. */
const TEST =
  /(^|\/)((tests?|testing|__tests__|specs?|testdata|bench|benches|benchmarks?)\/|(conftest|(tests?|bench|benchmarks?)([-_][^/]*)?)\.[^/]+$)|[-_.](tests?|spec|bench|benchmark)\.[^/]+$/i;

/** Whether the path is one of these files, or lies in one of these folders. */
export function isAmong(paths: string[], path: string): boolean {
  return paths.some((top) => `${path}/`.startsWith(`${top}/`));
}

export function isGlob(pattern: string): boolean {
  return picomatch.scan(pattern).isGlob;
}

/** A pattern is a file, a folder with all that it holds, or a glob. As in a shell, a glob passes over hidden names. */
export function matcherOf(patterns: string[]): (path: string) => boolean {
  const matches = picomatch(patterns.filter(isGlob), { nonegate: true, windows: false });
  return (path) => patterns.includes('.') || isAmong(patterns, path) || matches(path);
}

export function isTest(path: string): boolean {
  return TEST.test(path);
}
