// The typed library: the same operations as the commands.
export type { Preview } from './lib/coevo/run/preview.js';
export type { DiscoveryExport } from './lib/discovery/export.js';
export type { TableFit } from './lib/discovery/fit.js';
export type { Predictions } from './lib/discovery/predict.js';
export type { DiscoverResult, ReportedEquation } from './lib/discovery/status.js';
export type { WeightsExport } from './lib/ero/export.js';
export type { Comparison } from './lib/ero/outcome.js';
export type { ScoreResult } from './lib/ero/saved-score.js';
export type { EvolveResult } from './lib/ero/status.js';
export { InputError } from './lib/errors.js';
export type { RunProgress, Watcher } from './lib/progress.js';
export { resume, runs, status, type ResumeOptions, type RunListing } from './workers/control.js';
export { discover, fit, predict, previewDiscovery } from './workers/discover.js';
export type { DiscoverOptions, FitOptions, PredictOptions } from './workers/discover.js';
export { evolve, evolveEach, score } from './workers/evolve.js';
export type { EvolveOptions, ScoreOptions } from './workers/evolve.js';
export { exportRun, type ExportOptions, type RunExport } from './workers/export.js';
export type { RunResult } from './workers/searches.js';
