#!/usr/bin/env node
import { CommanderError } from 'commander';
import { toJson } from '../lib/control-characters.js';
import { InputError, messageOf } from '../lib/errors.js';
import { onOutputError, print, printable } from './output/print.js';
import { createProgram } from './program.js';

process.stdout.on('error', onOutputError);
// Progress that cannot be shown is no reason to stop a run.
process.stderr.on('error', () => undefined);

try {
  await createProgram().parseAsync();
} catch (error) {
  const isUsage = error instanceof CommanderError;
  process.exitCode = isUsage && error.exitCode === 0 ? 0 : isUsage || error instanceof InputError ? 2 : 1;
  if (!isUsage) console.error(process.env.SKERRY_DEBUG ? error : printable(messageOf(error)));
  if (process.exitCode && process.argv.includes('--json')) print(toJson({ error: messageOf(error) }));
}
