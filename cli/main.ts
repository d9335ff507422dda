#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { toJson } from '../lib/control-characters.js';
import { InputError, messageOf } from '../lib/errors.js';
import { cancelCommand } from './cancel.js';
import { discoverCommand } from './discover.js';
import { evolveCommand } from './evolve.js';
import { exportCommand } from './export.js';
import { fitCommand } from './fit.js';
import { improveCommand } from './improve.js';
import { initCommand } from './init.js';
import { onOutputError, print } from './output/print.js';
import { printable } from './output/text.js';
import { pauseCommand } from './pause.js';
import { predictCommand } from './predict.js';
import { reportCommand } from './report.js';
import { resumeCommand } from './resume.js';
import { runsCommand } from './runs.js';
import { salvageCommand } from './salvage.js';
import { scoreCommand } from './score.js';
import { statusCommand } from './status.js';
import { uiCommand } from './ui.js';
import { workerCommand } from './worker.js';

const { version, description } = createRequire(import.meta.url)('../../package.json');
const program = new Command('skerry').description(description).version(version).exitOverride();
const searches = [
  evolveCommand,
  scoreCommand,
  discoverCommand,
  fitCommand,
  predictCommand,
  improveCommand,
  initCommand,
];
const controls = [runsCommand, statusCommand, pauseCommand, resumeCommand, cancelCommand, uiCommand, workerCommand];
for (const command of [...searches, reportCommand, exportCommand, ...controls, salvageCommand]) {
  program.addCommand(command().exitOverride());
}
process.stdout.on('error', onOutputError);
// Progress that cannot be shown is no reason to stop a run.
process.stderr.on('error', () => undefined);

try {
  await program.parseAsync();
} catch (error) {
  const isUsage = error instanceof CommanderError;
  process.exitCode = isUsage && error.exitCode === 0 ? 0 : isUsage || error instanceof InputError ? 2 : 1;
  if (!isUsage) console.error(process.env.SKERRY_DEBUG ? error : printable(messageOf(error)));
  if (process.exitCode && process.argv.includes('--json')) print(toJson({ error: messageOf(error) }));
}
