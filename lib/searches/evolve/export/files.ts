// What `export` tells of the files that it wrote.
import type { Precision } from '../../../model/export.js';
import { figure, lines } from '../../../report/text/layout.js';
import type { Candidate } from '../records.js';
import type { Compression } from './adapter.js';
import { CURVES_FILE } from './curves.js';

/** Beside exported weights: how their reported score was asked for. */
export const USAGE_FILE = 'skerry.json';
export const CARD_FILE = 'README.md';

export interface WeightsExport {
  run: string;
  out: string;
  dtype: Precision;
  /** Null for a whole checkpoint. `base` is the model to load it on. */
  adapter: (Compression & { base: string }) | null;
  winner: Candidate['kind'];
  /** Which examples the scores are on. A run that has not ended has only a training figure. */
  scoredOn: 'heldOut' | 'train';
  /** The run's reported score, and that of a rounded checkpoint or of an adapter as it was written. */
  scores: { float32: number; bfloat16?: number; adapter?: number };
}

export function describeWeights({ run, out, dtype, adapter, winner, scoredOn, scores }: WeightsExport): string {
  const label = `${scoredOn === 'heldOut' ? 'Held-out' : 'Training'} score:`;
  const rounded = scores.bfloat16 === undefined ? '' : `, and ${figure(scores.bfloat16)} as rounded to bfloat16`;
  return lines(
    `Wrote the winner of ${run} to ${out}, ${adapter ? `as an adapter for ${adapter.base}, ` : ''}in ${dtype}.`,
    winner === 'base' && 'It is the base model: no evolved one has beaten it.',
    adapter
      ? `${label} ${figure(scores.adapter)} for the adapter as written, and ${figure(scores.float32)} in the run.`
      : `${label} ${figure(scores.float32)} in float32${rounded}.`,
    adapter && describeCompression(adapter),
    adapter &&
      scores.adapter! < scores.float32 &&
      `To come closer to the run, ${dtype === 'bfloat16' ? 'export in float32, ' : ''}raise --rank or leave out --adapter.`,
    `${CARD_FILE} is its model card, and ${CURVES_FILE} holds the run's curves.`,
  );
}

export function describeCompression({ rank, kept }: Compression): string {
  const share = `${(100 * kept).toFixed(2)}%`;
  return `The adapter has a rank of up to ${rank}, and keeps ${share} of the run's change to the matrices, by squared norm.`;
}
