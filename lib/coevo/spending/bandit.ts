// Which of several models writes a sample. It depends on the seed and on stored totals alone, so a run replays.
import { Random } from '../../random.js';
import { minBy, sum } from '../../statistics.js';
import { tokensOf, usageOf, type ModelUsage, type Usage } from '../usage.js';

/** This share of the samples is split evenly, since a model that gained little at first may do best later. */
const EVEN_SHARE = 0.1;
/** A free model counts as this share of the dearest one's price, or else it would get every call whatever it wrote. */
const LEAST_PRICE = 0.02;
/** They fix each share to within a few percent. */
const DRAWS = 200;
/** Multiples of the golden ratio spread evenly, so even a few samples in a row follow the shares. */
const STRIDE = (Math.sqrt(5) - 1) / 2;

/** Gives the model for each sample of a generation, by the sample's number in the whole run. */
export function chooserOf(models: string[], totals: Usage, seed: number): (number: number) => string {
  const usages = models.map((model) => usageOf(model, totals.models));
  if (usages.some(({ proposals }) => proposals === 0)) return (number) => models[number % models.length];
  const shares = sharesOf(usages, new Random(seed, 'models', totals.calls));
  const offset = new Random(seed, 'models').next();
  return (number) => {
    let place = (offset + number * STRIDE) % 1;
    return models.find((_, index) => (place -= shares[index]) < 0) ?? models[0];
  };
}

/** Thompson sampling: a model's share is the chance that it gains most often for its cost. */
function sharesOf(usages: ModelUsage[], random: Random): number[] {
  const isInMoney = usages.every(({ cost }) => cost !== null) && usages.some(({ cost }) => cost! > 0);
  const prices = usages.map((usage) => (isInMoney ? usage.cost! : tokensOf(usage)) / usage.proposals);
  const least = LEAST_PRICE * Math.max(...prices) || 1;
  const indices = [...usages.keys()];
  const wins = indices.map(() => 0);
  for (let draw = 0; draw < DRAWS; draw++) {
    // Each model starts as if one proposal had gained.
    const yields = usages.map(
      ({ gains, proposals }, index) => gamma(gains + 1, random) / ((proposals + 1) * Math.max(prices[index], least)),
    );
    wins[minBy(indices, (index) => -yields[index])]++;
  }
  return wins.map((count) => EVEN_SHARE / wins.length + ((1 - EVEN_SHARE) * count) / sum(wins));
}

/** A draw from the gamma distribution, by Wilson and Hilferty's approximation. */
function gamma(shape: number, random: Random): number {
  return shape * Math.max(0, 1 - 1 / (9 * shape) + random.normal() / (3 * Math.sqrt(shape))) ** 3;
}
