// A run's fitness and validation scores by generation, as CSV.
import { toCsv } from '../../../tables/csv.js';
import type { Candidate, EroSummary } from '../records.js';

export const CURVES_FILE = 'curves.csv';

/** Generation 0 is the base. A cell is empty where nothing was measured. */
export function curvesOf(base: Candidate, summaries: EroSummary[]): string {
  const { score } = base.standing;
  return toCsv([
    [
      ...['generation', 'fitness_best', 'fitness_mean', 'fitness_spread'],
      ...['validation_mean_weights', 'validation_top_member', 'validation_best_so_far'],
    ],
    [0, null, null, null, score, null, score],
    ...summaries.map(({ fitness, validated, champion }, generation) => [
      ...[generation + 1, fitness?.best, fitness?.mean, fitness?.spread],
      ...[validated?.mean, validated?.member, champion.standing.score],
    ]),
  ]);
}
