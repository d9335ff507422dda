import type { Command } from 'commander';
import type { DiscoveryExport } from '../lib/discovery/export.js';
import type { WeightsExport } from '../lib/ero/export.js';
import { exportRun, exportSettings, type ExportOptions, type RunExport } from '../workers/export.js';
import { defineCommand } from './command.js';
import { figure, lines, paragraphs, table } from './output/text.js';

export function exportCommand(): Command {
  return defineCommand<ExportOptions, RunExport>({
    usage: 'export <run>',
    description: "write a run's result: a Hugging Face checkpoint, or an equation with its front, samples and library",
    settings: exportSettings,
    run: ([run], options) => exportRun(run, options),
    describe: (result) => ('files' in result ? describeFiles(result) : describeWeights(result)),
  });
}

function describeWeights({ run, out, dtype, winner, scoredOn, scores }: WeightsExport): string {
  return lines(
    `Wrote the winner of ${run} to ${out}, in ${dtype}.`,
    winner === 'base' && 'It is the base model: no evolved one has beaten it.',
    `${scoredOn === 'heldOut' ? 'Held-out' : 'Training'} score: ${figure(scores.float32)} in float32` +
      (scores.bfloat16 === undefined ? '.' : `, and ${figure(scores.bfloat16)} as rounded to bfloat16.`),
  );
}

function describeFiles({ run, out, entry, expression, files }: DiscoveryExport): string {
  return paragraphs(`Wrote entry ${entry} of ${run} to ${out}: ${expression}`, table(Object.entries(files), 2));
}
