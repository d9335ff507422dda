import type { Command } from 'commander';
import type { WeightsExport } from '../lib/ero/export.js';
import { exportSettings } from '../lib/ero/settings.js';
import { exportRun, type ExportOptions } from '../workers/evolve.js';
import { defineCommand } from './command.js';
import { figure, lines } from './output/text.js';

export function exportCommand(): Command {
  return defineCommand<ExportOptions, WeightsExport>({
    usage: 'export <run>',
    description: "write a run's winner as a Hugging Face checkpoint",
    settings: exportSettings,
    run: ([run], options) => exportRun(run, options),
    describe: ({ run, out, dtype, winner, scoredOn, scores }) =>
      lines(
        `Wrote the winner of ${run} to ${out}, in ${dtype}.`,
        winner === 'base' && 'It is the base model: no evolved one has beaten it.',
        `${scoredOn === 'heldOut' ? 'Held-out' : 'Training'} score: ${figure(scores.float32)} in float32` +
          (scores.bfloat16 === undefined ? '.' : `, and ${figure(scores.bfloat16)} as rounded to bfloat16.`),
      ),
  });
}
