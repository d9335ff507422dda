// Which tensors get noise, and the memory that this takes.
import type { Demand } from '../engine/placement.js';
import { InputError } from '../errors.js';
import { isMatrix, layerOf, tensorSpecs, type Architecture, type TensorSpec } from '../model/architecture.js';
import type { Checkpoint } from '../model/checkpoint.js';
import type { EroSettings, FitnessKind } from './settings.js';

type Choice = Pick<EroSettings, 'noise' | 'layers'> & { readout?: boolean };

/** The matrices that write to the residual stream. */
const GUIDED = /\.(o|down)_proj\.weight$/;

/**
 * By default, noise on matrices skips the first third of the layers, which then run once for all members. On
 * log-probability it skips the last layers too, which learn far less for the harm that noise does them: a third under low-rank noise,
 * and a sixth under guided noise, which learns labels best in late layers. A score of text needs them all.
 */
export function chooseLayers({ layers: count }: Architecture, { noise, layers }: Choice, fitness: FitnessKind): string {
  if (noise === 'sampled') return String(count);
  const third = Math.floor(count / 3);
  const end = fitness === 'score' ? count : count - Math.floor(count / (noise === 'guided' ? 6 : 3));
  if (layers === undefined) return noise !== 'gains' && noise !== 'dense' && third > 0 ? `${third + 1}-${end}` : 'all';
  const [first, last] = rangeOf(layers);
  if (layers === 'all' || (first >= 1 && first <= last && last <= count)) return layers;
  throw new InputError(`--layers cannot be ${layers}: the model's layers are 1-${count}.`);
}

/** `all` takes in the embedding, the last norm and the head as well. */
export function noisySpecs(architecture: Architecture, { noise, layers = 'all' }: Choice): TensorSpec[] {
  if (noise === 'sampled') return [];
  const [first, last] = rangeOf(layers);
  return tensorSpecs(architecture).filter((spec) => {
    const number = (layerOf(spec.name) ?? NaN) + 1;
    const isOfKind = noise === 'guided' ? GUIDED.test(spec.name) : noise !== 'gains' || !isMatrix(spec);
    return isOfKind && (layers === 'all' || (number >= first && number <= last));
  });
}

/** The last matrix of the last layer. */
export function readoutSpec({ layers, hidden, intermediate }: Architecture): TensorSpec {
  return { name: `layers.${layers - 1}.mlp.down_proj.weight`, shape: [hidden, intermediate] };
}

/** The tensors that get noise, and the readout if it is fitted. */
export function evolvingSpecs(architecture: Architecture, choice: Choice): TensorSpec[] {
  const [noisy, readout] = [noisySpecs(architecture, choice), readoutSpec(architecture)];
  return choice.readout && !noisy.some(({ name }) => name === readout.name) ? [...noisy, readout] : noisy;
}

/** What a run asks of its device, with the kinds of noise to suggest if that does not fit. */
export function demandOf(
  { id, architecture }: Checkpoint,
  settings: Choice & Pick<EroSettings, 'precision'> & Pick<Demand, 'memory'>,
  longest: number,
): Demand {
  const needOf = (choice: Choice): Pick<Demand, 'evolving' | 'isDense'> => {
    const layers = chooseLayers(architecture, choice, 'log-probability');
    return { evolving: evolvingSpecs(architecture, { ...choice, layers }), isDense: choice.noise === 'dense' };
  };
  return {
    model: id,
    architecture,
    longest,
    memory: settings.memory,
    ...needOf(settings),
    rounds: settings.precision === 'float32' ? undefined : 'members',
    alternatives: (['low-rank', 'guided', 'gains'] as const).map((noise) => [
      `--noise ${noise}${settings.layers && noise !== 'gains' ? ` --layers ${chooseLayers(architecture, { noise }, 'log-probability')}` : ''}`,
      needOf({ noise }),
    ]),
  };
}

function rangeOf(layers: string): [number, number] {
  const [first, last = first] = layers.split('-').map(Number);
  return [first, last];
}
