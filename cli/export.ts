import type { Command } from 'commander';
import type { DiscoveryExport } from '../lib/searches/discover/export.js';
import type { WeightsExport } from '../lib/searches/evolve/export.js';
import type { ProgramExport } from '../lib/searches/improve/export.js';
import { scoreText } from '../lib/searches/improve/status.js';
import { exportRun, exportSettings, type ExportOptions, type RunExport } from '../api/export.js';
import { defineCommand } from './command.js';
import { figure, lines, paragraphs, table } from './output/text.js';

export function exportCommand(): Command {
  return defineCommand<ExportOptions, RunExport>({
    usage: 'export <run>',
    description:
      "write a run's result: a Hugging Face checkpoint, an equation with its front, or a program with its patch",
    settings: exportSettings,
    run: ([run], options) => exportRun(run, options),
    describe: (result) =>
      'entry' in result
        ? describeEquation(result)
        : 'files' in result
          ? describeProgram(result)
          : describeWeights(result),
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

function describeEquation({ run, out, entry, expression, files }: DiscoveryExport): string {
  return paragraphs(`Wrote entry ${entry} of ${run} to ${out}: ${expression}`, table(Object.entries(files), 2));
}

function describeProgram({ run, out, score, heldOut, improved, final, files }: ProgramExport): string {
  return paragraphs(
    lines(
      `Wrote the ${final ? 'winner' : 'best so far'} of ${run} to ${out}.`,
      !improved && 'It is the starting program: no candidate has beaten it.',
      `Training score: ${scoreText(score)}.${heldOut === null ? '' : ` Held-out score: ${scoreText(heldOut)}.`}`,
    ),
    table(Object.entries(files), 2),
  );
}
