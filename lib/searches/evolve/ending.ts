// When a run ends by itself: at its target score or, if it was given no number of generations, on a plateau.
import type { FitnessKind } from '../../ero/settings.js';
import { OPEN_ENDED } from '../../progress.js';
import type { RunEvent, RunState } from '../../store/run.js';
import { summaryOf, type Candidate, type EroSummary, type EvolveRun } from './records.js';

/** The validations that may pass with no gain. A score of text is noisier, and a search on it can be slow to start. */
const PATIENCE: Record<FitnessKind, number> = { 'log-probability': 2, score: 3 };
/** A gain of less than this share of the whole gain so far is not worth more generations. */
const LEAST_GAIN = 0.03;

/** Why the run ends with this generation, if it does. */
export async function stopAfter(
  run: EvolveRun,
  generation: number,
  champion: Candidate,
  wasValidated: boolean,
): Promise<string | undefined> {
  if (hasReachedTarget(run, champion)) return `the validation score reached ${run.plan.settings.stopAt}`;
  if (!wasValidated || (await run.lastEvent()).generations !== OPEN_ENDED) return undefined;
  const earlier = (await run.summaries<EroSummary>(generation)).filter(({ validated }) => validated);
  const base = await run.records.read<Candidate>('base');
  const { restartAfter, validateEvery } = run.plan.settings;
  const champions = [base, ...earlier.map(({ champion }) => champion), champion];
  return plateauOf(run.plan.fitness, champions, Math.ceil(restartAfter / validateEvery));
}

/** `champions` are the base and then the best model after each validation. A restart, which comes after `untilRestart` of them with no gain, gets its own patience. */
export function plateauOf(fitness: FitnessKind, champions: Candidate[], untilRestart = 0): string | undefined {
  const [base, latest] = [champions[0].standing, champions.at(-1)!.standing];
  // A run that has gained nothing yet has only time to lose.
  const patience = untilRestart + PATIENCE[fitness] * (champions.at(-1)!.kind === 'base' ? 2 : 1);
  const earlier = champions.at(-1 - patience)?.standing;
  if (!earlier || latest.failed < earlier.failed) return undefined;
  // Until more answers are exactly right, coming closer is the only sign of progress.
  const measure = latest.score === base.score ? 'closeness' : 'score';
  const hasGained = latest[measure] - earlier[measure] > LEAST_GAIN * Math.abs(latest[measure] - base[measure]);
  return hasGained ? undefined : `the last ${patience} validations brought no real gain`;
}

/** A new total takes a run past a plateau, but not past its target. */
export async function extendRun(
  run: EvolveRun,
  { finished, generations: total }: RunState,
  { generations = total }: { generations?: number },
): Promise<Partial<RunEvent>> {
  const isDone = finished === 0 || hasReachedTarget(run, (await summaryOf(run, finished - 1)).champion);
  return isDone ? { generations } : { generations, changedAt: finished };
}

function hasReachedTarget({ plan }: EvolveRun, { standing }: Candidate): boolean {
  return standing.failed === 0 && standing.score >= (plan.settings.stopAt ?? Infinity);
}
