import { createRequire } from 'node:module';
import { Command } from 'commander';
import { cancelCommand } from './cancel.js';
import { discoverCommand } from './discover.js';
import { evolveCommand } from './evolve.js';
import { exportCommand } from './export.js';
import { fitCommand } from './fit.js';
import { improveCommand } from './improve.js';
import { initCommand } from './init.js';
import { pauseCommand } from './pause.js';
import { predictCommand } from './predict.js';
import { reportCommand } from './report.js';
import { resumeCommand } from './resume.js';
import { runsCommand } from './runs.js';
import { salvageCommand } from './salvage.js';
import { scoreCommand } from './score.js';
import { statusCommand } from './status.js';
import { steerCommand } from './steer.js';
import { uiCommand } from './ui.js';
import { workerCommand } from './worker.js';

/** In the order of --help. */
const COMMANDS = [
  evolveCommand,
  scoreCommand,
  discoverCommand,
  fitCommand,
  predictCommand,
  improveCommand,
  initCommand,
  reportCommand,
  exportCommand,
  runsCommand,
  statusCommand,
  steerCommand,
  pauseCommand,
  resumeCommand,
  cancelCommand,
  uiCommand,
  workerCommand,
  salvageCommand,
];

/** Every command with its flags. The reference page is written from this too. */
export function createProgram(): Command {
  const { version, description } = createRequire(import.meta.url)('skerry/package.json');
  const program = new Command('skerry').description(description).version(version).exitOverride();
  for (const command of COMMANDS) program.addCommand(command().exitOverride());
  return program;
}
