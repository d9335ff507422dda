// The typed library: the same operations as the commands.
export type { WeightsExport } from './lib/ero/export.js';
export type { Comparison } from './lib/ero/outcome.js';
export type { ScoreResult } from './lib/ero/pass-at-one.js';
export type { EvolveResult } from './lib/ero/status.js';
export { InputError } from './lib/errors.js';
export type { RunProgress, Watcher } from './lib/progress.js';
export { resume, runs, status, type ResumeOptions, type RunListing } from './workers/control.js';
export { evolve, evolveEach, exportRun, score } from './workers/evolve.js';
export type { EvolveOptions, ExportOptions, ScoreOptions } from './workers/evolve.js';
export type { RunResult } from './workers/searches.js';
