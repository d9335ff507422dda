// Which paths of a task's folder are meant by a name or a glob, and which are never a model's to write.
import picomatch from 'picomatch';

/** The usual names of tests and benchmarks, and of their folders. */
const TEST =
  /(^|\/)((tests?|testing|__tests__|specs?|testdata|bench|benches|benchmarks?)\/|(conftest|(tests?|bench|benchmarks?)([-_][^/]*)?)\.[^/]+$)|[-_.](tests?|spec|bench|benchmark)\.[^/]+$/i;
/** These say what a command such as `make test` or `npm test` does. */
const BUILD_FILE =
  /(^|\/)((GNU)?makefile|justfile|rakefile|CMakeLists\.txt|meson\.build|package\.json|(jest|vitest)\.config\.\w+|pyproject\.toml|setup\.(py|cfg)|(pytest|tox)\.ini|(site|user)customize\.py|Cargo\.toml|build\.(rs|zig|sbt|gradle(\.kts)?)|go\.mod|pom\.xml|skerry\.yaml)$/i;

/** Whether the path is one of these files, or lies in one of these folders. */
export function isAmong(paths: string[], path: string): boolean {
  return paths.some((top) => top === '.' || `${path}/`.startsWith(`${top}/`));
}

/** The folder in which all that a pattern matches lies. */
export function baseOf(pattern: string): string {
  return picomatch.scan(pattern).base || '.';
}

/** A pattern is a file, a folder with all that it holds, or a glob. */
export function matcherOf(patterns: string[]): (path: string) => boolean {
  const matches = picomatch(patterns, { nonegate: true, windows: false });
  return (path) => isAmong(patterns, path) || matches(path);
}

export function isTest(path: string): boolean {
  return TEST.test(path);
}

/** Whether its name is that of a test or of a build's file. Whoever can change these can change the score. */
export function isHarness(path: string): boolean {
  return isTest(path) || BUILD_FILE.test(path);
}
