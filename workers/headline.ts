// A finished run's line in the list of runs.
import { formatNumber } from '../lib/equations/syntax/notation.js';
import { scoreText } from '../lib/searches/improve/status.js';
import type { RunResult } from './searches.js';

export function headlineOf(result: RunResult): string | null {
  switch (result.kind) {
    case 'score':
      return `${result.model}: ${result.score} ${result.mean.toFixed(3)}${result.seen ? ' (training)' : ''}`;
    case 'evolve': {
      const { train, heldOut } = result.best;
      if (train === null) return null;
      const training = `best ${train.toFixed(3)} (${result.selectedOnTest ? 'fit to test' : 'training'})`;
      return heldOut === null ? training : `${training}, ${heldOut.toFixed(3)} held out`;
    }
    case 'discover': {
      const { best, relationFound } = result;
      if (!best || !relationFound) return 'no relation found';
      return `training NMSE ${formatNumber(best.train.nmse, 3)} at size ${best.complexity}`;
    }
    case 'improve':
      return `training score ${scoreText(result.best.score)} from ${scoreText(result.base.score)}`;
  }
}
