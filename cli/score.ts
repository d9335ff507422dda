import type { Command } from 'commander';
import type { ScoreResult } from '../lib/ero/pass-at-one.js';
import { scoreSettings } from '../lib/ero/settings.js';
import { score, type ScoreOptions } from '../workers/evolve.js';
import { defineCommand } from './command.js';
import { copyRows, describeCounts } from './output/evolution.js';
import { figure, paragraphs, table } from './output/text.js';

const ITEMS_SHOWN = 20;

export function scoreCommand(): Command {
  return defineCommand<ScoreOptions, ScoreResult>({
    usage: 'score <task...>',
    description: "give the pass@1 of a checkpoint, a run's winner or a hosted model",
    settings: scoreSettings,
    run: score,
    describe,
  });
}

function describe(result: ScoreResult): string {
  const { items } = result;
  const shortened = (output: string): string => JSON.stringify(output.length > 50 ? `${output.slice(0, 50)}…` : output);
  const rows = items.slice(0, ITEMS_SHOWN).map(({ id, score, output }) => [id, figure(score), shortened(output)]);
  return paragraphs(
    table([['Item', 'Score', 'Reply'], ...rows], 3),
    items.length > ITEMS_SHOWN && `--json lists all ${items.length} items.`,
    table([
      [`Mean ${result.score} of ${items.length}`, figure(result.mean)],
      ...(result.score !== 'exact' && result.exact !== null ? [['  exact match', figure(result.exact)]] : []),
      ...copyRows(result.copies),
    ]),
    describeCounts('the', result),
    !!result.seen && `This is a training figure: the run trained or validated on ${result.seen} of these examples.`,
  );
}
