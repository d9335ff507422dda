// The settings of the search whose defaults depend on the task, or on each other.
import { GENERATIONS, MAX_FITTED_TOKENS, ONE_BATCH, SIZES, type FitnessKind } from '../../ero/settings.js';
import { InputError } from '../../errors.js';
import type { EvolveSettings, GivenSettings } from './settings.js';

type Search = Required<Pick<EvolveSettings, 'noise' | 'population' | 'islands' | 'batch' | 'members' | 'generations'>>;

interface Task {
  isArc: boolean;
  /** How many there are to train on. */
  examples: number;
  /** Whether every flag would take effect under guided noise. */
  suitsGuided: boolean;
}

export function searchDefaults(
  given: GivenSettings,
  fitness: FitnessKind,
  { isArc, examples, suitsGuided }: Task,
): Search {
  const obstacle = obstacleToGuided(given);
  if (given.noise === 'guided' && obstacle) {
    throw new InputError(`${obstacle} does not go with --noise guided. Leave out one of them.`);
  }
  // A σ or a step that was found for one kind of noise means something else for another.
  const isTuned = given.sigma !== undefined || given.step !== undefined;
  const noise = given.noise ?? (fitness === 'score' || obstacle || !suitsGuided || isTuned ? 'low-rank' : 'guided');
  const sizes = SIZES[noise === 'guided' ? 'guided' : 'others'];
  const { population = sizes.population, batch = sizes.batch } = given;
  // Islands do not change a weighted update. They only share it among workers, which pays once it is several batches.
  const islands = given.islands ?? (given.update === 'elite' || population > ONE_BATCH ? 2 : 1);
  if (islands > population) {
    throw new InputError(`A population of ${population} cannot fill ${islands} islands. Lower --islands.`);
  }
  return {
    noise,
    population,
    islands,
    batch: Math.min(batch, examples),
    // Log-probability is so nearly linear in the noise that a member's mirror image would tell nothing new.
    members: given.members ?? (given.update === 'weighted' && fitness === 'score' ? 'mirrored' : 'independent'),
    generations:
      given.generations ??
      GENERATIONS[isArc ? 'arc' : fitness === 'score' ? 'score' : noise === 'guided' ? 'guided' : 'others'],
  };
}

/** A setting that only noise on the weights can honour. */
function obstacleToGuided(given: GivenSettings): string | undefined {
  if (given.update === 'elite') return '--update elite';
  if ((given.batch ?? 0) > MAX_FITTED_TOKENS) return `A --batch of over ${MAX_FITTED_TOKENS}`;
  return given.epsilon === undefined ? undefined : '--epsilon';
}
