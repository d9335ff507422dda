// The settings of the search whose defaults depend on the task, or on each other.
import { FOLLOWS_ANSWERS, MAX_FITTED_TOKENS, ONE_BATCH, SIZES, type FitnessKind } from '../../ero/settings.js';
import { InputError } from '../../errors.js';
import { OPEN_ENDED } from '../../progress.js';
import type { EvolveSettings, GivenSettings } from './settings.js';

type Search = Required<
  Pick<EvolveSettings, 'noise' | 'population' | 'islands' | 'batch' | 'members' | 'generations' | 'readout'>
>;

interface Task {
  isArc: boolean;
  /** How many there are to train on. */
  examples: number;
  /** Whether every flag would take effect under a kind of noise. */
  suits(noise: Search['noise']): boolean;
}

export function searchDefaults(given: GivenSettings, fitness: FitnessKind, { isArc, examples, suits }: Task): Search {
  const preferred = fitness === 'score' ? 'sampled' : 'guided';
  // A σ or a step that was found for one kind of noise means something else for another.
  const isTuned = given.sigma !== undefined || given.step !== undefined;
  const isUnsuited = isArc || isTuned || obstacleTo(preferred, given) || !suits(preferred);
  const noise = given.noise ?? (isUnsuited ? 'low-rank' : preferred);
  const obstacle = obstacleTo(noise, given);
  if (obstacle) throw new InputError(`${obstacle} does not go with --noise ${noise}. Leave out one of them.`);
  const sizes = SIZES[noise === 'guided' || noise === 'sampled' ? noise : 'others'];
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
    members:
      given.members ??
      (given.update === 'weighted' && fitness === 'score' && noise !== 'sampled' ? 'mirrored' : 'independent'),
    generations: given.generations ?? OPEN_ENDED,
    readout: noise === 'sampled' || (given.readout && FOLLOWS_ANSWERS.holds({ ...given, noise, fitness })),
  };
}

/** A setting that only noise on the weights can honour. */
function obstacleTo(noise: Search['noise'], given: GivenSettings): string | undefined {
  if (noise !== 'guided' && noise !== 'sampled') return undefined;
  if (given.update === 'elite') return '--update elite';
  if (noise === 'guided' && (given.batch ?? 0) > MAX_FITTED_TOKENS) return `A --batch of over ${MAX_FITTED_TOKENS}`;
  return given.epsilon === undefined ? undefined : '--epsilon';
}
