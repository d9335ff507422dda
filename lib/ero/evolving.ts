// Which tensors get noise.
import { InputError } from '../errors.js';
import { isMatrix, layerOf, tensorSpecs, type Architecture, type TensorSpec } from '../model/architecture.js';
import type { EvolvePlan } from './plan.js';
import type { EvolveSettings } from './settings.js';

type Choice = Pick<EvolveSettings, 'noise' | 'layers'>;

/**
 * By default, low-rank noise spares the first third, which is then computed once for all members. On log-probability it
 * spares the last third too, which learns far less for the harm that noise does it. A score of text needs those layers.
 */
export function chooseLayers(
  { layers: count }: Architecture,
  { noise, layers }: Choice,
  fitness: EvolvePlan['fitness'],
): string {
  const third = Math.floor(count / 3);
  const end = fitness === 'score' ? count : count - third;
  if (layers === undefined) return noise === 'low-rank' && third > 0 ? `${third + 1}-${end}` : 'all';
  const [first, last] = rangeOf(layers);
  if (layers === 'all' || (first >= 1 && first <= last && last <= count)) return layers;
  throw new InputError(`--layers cannot be ${layers}: the model's layers are 1-${count}.`);
}

/** `all` takes in the embedding, the last norm and the head as well. */
export function evolvingSpecs(architecture: Architecture, { noise, layers = 'all' }: Choice): TensorSpec[] {
  const [first, last] = rangeOf(layers);
  return tensorSpecs(architecture).filter((spec) => {
    const number = (layerOf(spec.name) ?? NaN) + 1;
    return (layers === 'all' || (number >= first && number <= last)) && (noise !== 'gains' || !isMatrix(spec));
  });
}

function rangeOf(layers: string): [number, number] {
  const [first, last = first] = layers.split('-').map(Number);
  return [first, last];
}
