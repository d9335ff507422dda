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
  /** Whether the score is, or has among its terms, a reward function in TRL's form. */
  hasReward: boolean;
  /** Whether every flag would take effect under a kind of noise. */
  suits(noise: Search['noise']): boolean;
}

export function searchDefaults(given: GivenSettings, fitness: FitnessKind, task: Task): Search {
  const { isArc, examples, hasReward, suits } = task;
  const preferred = fitness === 'score' ? 'sampled' : 'guided';
  // A σ or a step that was found for one kind of noise means something else for another.
  const isTuned = given.sigma !== undefined || given.step !== undefined;
  const isUnsuited = isArc || isTuned || obstacleTo(preferred, given) || !suits(preferred);
  const noise = given.noise ?? (isUnsuited ? 'low-rank' : preferred);
  const obstacle = obstacleTo(noise, given);
  if (obstacle) throw new InputError(`${obstacle} does not go with --noise ${noise}. Leave out one of them.`);
  const sizes = SIZES[noise === 'guided' || noise === 'sampled' ? noise : 'others'];
  const { population = Math.max(sizes.population, given.islands ?? 1), batch = sizes.batch } = given;
  // Islands do not change a weighted update. They only share it among workers, which pays once it is several batches.
  const isShared = population > ONE_BATCH && !keepsGroups(noise, hasReward);
  const islands = given.islands ?? (given.update === 'elite' || isShared ? 2 : 1);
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

/** A reward function may compare the replies to a prompt, as GRPO lets it, so an island's are scored in one call. */
export function keepsGroups(noise: Search['noise'], hasReward: boolean): boolean {
  return noise === 'sampled' && hasReward;
}

/** A setting that only noise on the weights can honour. */
function obstacleTo(noise: Search['noise'], given: GivenSettings): string | undefined {
  if (noise !== 'guided' && noise !== 'sampled') return undefined;
  if (given.update === 'elite') return '--update elite';
  if (noise === 'sampled' && !given.readout) return '--no-readout';
  if (noise === 'guided' && (given.batch ?? 0) > MAX_FITTED_TOKENS) return `A --batch of over ${MAX_FITTED_TOKENS}`;
  return given.epsilon === undefined ? undefined : '--epsilon';
}
