// Prepares a population for one call of the engine: picks its graphs, and gathers the tensors that every step needs.
import { shortHash } from '../hash.js';
import { isMatrix, layerOf, tensorSpecs, type Architecture } from '../model/architecture.js';
import { DecoderGraph, type HeadOutput, type Stage, type Variant } from './graph/decoder-graph.js';
import type { MatrixForm } from './graph/products.js';
import type { Normals } from './normals.js';
import type { Population } from './population.js';
import type { ExtraOutputs } from './requests.js';
import type { Device, Program } from './runtime/device.js';
import { floats, indices, type DeviceTensor, type Tensors } from './runtime/tensor.js';
import type { Weights } from './weights.js';

/** Picks the graph for a step of this many tokens. */
export type ProgramFor = (rows: number) => Program;

export interface Binding {
  population: Population;
  variant: Variant;
  wanted: ExtraOutputs;
  /** One stage, or two if the first layers (the trunk) have no noise. The trunk then runs once for all members. */
  stages: ProgramFor[];
  head: ProgramFor;
  output: HeadOutput;
  /** The layer at which the last stage begins. */
  trunk: number;
  tensors: Tensors;
}

export interface Model {
  architecture: Architecture;
  device: Device;
  weights: Weights;
  normals: Normals;
}

/** Up to this many tokens, the processor computes (W·xᵀ)ᵀ faster than x·Wᵀ. */
const MAX_THIN_ROWS = 128;

export async function bind(
  { architecture, device, weights, normals }: Model,
  population: Population,
  output: HeadOutput,
  wanted: ExtraOutputs,
): Promise<Binding> {
  const { noise, mayRound } = population;
  const specs = tensorSpecs(architecture);
  const [embedding] = specs;
  const tensors: Tensors = {};
  const held = await weights.forEach(specs, (spec) =>
    weights.forPopulation(spec, population, isMatrix(spec) && (architecture.tied || spec !== embedding)),
  );
  specs.forEach(({ name }, index) => {
    tensors[name] = held[index].values;
    if (held[index].scales) tensors[`${name}:scales`] = held[index].scales;
  });
  tensors.embedding = held[0].scales ? await weights.tensor(embedding) : held[0].values;

  const shifted = noise?.kind === 'outputs' ? [...noise.matrices.keys()] : [];
  if (shifted.length > 0) tensors.normals = await normals.table;
  const matrices = ['embedding', ...specs.filter(isMatrix).map(({ name }) => name)];
  const variant: Variant = {
    type: mayRound && device.backend.reduced === 'float16' ? 'float16' : 'float32',
    hasAttention: device.backend.hasAttention,
    isThin: false,
    hasLogSoftmax: device.backend.hasLogSoftmax,
    forms: Object.fromEntries(matrices.map((name) => [name, tensors[name].type as MatrixForm])),
    varied: noise?.kind === 'weights' ? noise.specs.map(({ name }) => name) : [],
    shifted,
    captured: wanted.inputs?.matrices.map(({ name }) => name) ?? [],
  };

  const differing = [...variant.varied, ...shifted, ...variant.captured].map((name) => layerOf(name) ?? 0);
  const trunk = differing.length > 0 ? Math.min(...differing) : 0;
  /** A graph's key covers only the tensors that it uses, so that populations can share graphs. */
  const program = (
    name: string,
    has: (tensor: string) => boolean,
    build: (graph: DecoderGraph) => void,
  ): ProgramFor => {
    const own = {
      ...variant,
      forms: Object.fromEntries(Object.entries(variant.forms).filter(([name]) => has(name))),
      ...Object.fromEntries((['varied', 'shifted', 'captured'] as const).map((key) => [key, variant[key].filter(has)])),
    };
    const [wide, thin] = [own, { ...own, isThin: true }].map((one): Program => ({
      key: `${name} ${shortHash(JSON.stringify(one))}`,
      build: (g) => build(new DecoderGraph(g, architecture, one)),
    }));
    const mayBeThin = !device.backend.memory && !(mayRound && device.backend.reduced === 'int8');
    return (rows) => (mayBeThin && rows <= MAX_THIN_ROWS ? thin : wide);
  };
  const stage = ({ from, to }: Stage): ProgramFor =>
    program(
      `layers ${from}-${to}`,
      (name) => (layerOf(name) ?? 0) >= from && (layerOf(name) ?? 0) < to,
      (graph) => graph.stage({ from, to }),
    );
  const stages = [stage({ from: 0, to: trunk }), stage({ from: trunk, to: architecture.layers })].slice(trunk ? 0 : 1);
  const head = program(
    `head ${output}${wanted.logits ? ' with logits' : ''}${wanted.top ? ` top ${wanted.top}` : ''}`,
    (name) => layerOf(name) === undefined,
    (graph) => graph.head(output, wanted),
  );
  return { population, variant, wanted, stages, head, output, trunk, tensors };
}

/** Puts the inputs that hold some members' noise on the device. */
export async function noiseTensors(
  { device }: Model,
  { noise }: Population,
  members: number[],
): Promise<Record<string, DeviceTensor>> {
  const tensors: Record<string, DeviceTensor> = {};
  if (noise?.kind === 'outputs') {
    for (const [name, { deviation, columns }] of noise.matrices) {
      tensors[`${name}:deviation`] = await device.upload(floats(Float32Array.of(deviation)));
      tensors[`${name}:columns`] = await device.upload(indices(columns));
    }
  } else if (noise?.kind === 'weights') {
    const { vectors, factors, mix } = await noise.draw(members);
    tensors.mix = await device.upload(mix);
    for (const [name, offsets] of vectors) tensors[`${name}:offsets`] = offsets;
    for (const [name, { left, right }] of factors) [tensors[`${name}:left`], tensors[`${name}:right`]] = [left, right];
  }
  return tensors;
}

/** The cosines and sines of each kind of rotation, as [positions, pairs]. */
export async function ropeTables(
  { architecture, device }: Model,
  positions: number,
): Promise<Record<string, DeviceTensor>> {
  const tables: Record<string, DeviceTensor> = {};
  for (const [index, { frequencies, scale }] of architecture.ropes.entries()) {
    const pairs = frequencies.length;
    // Rounded to float32 where transformers rounds, which shows at late positions.
    const angles = new Float32Array(positions * pairs).map(
      (_, at) => Math.floor(at / pairs) * Math.fround(frequencies[at % pairs]),
    );
    for (const name of ['cos', 'sin'] as const) {
      const table = angles.map((angle) => scale * Math[name](angle));
      tables[`${name} ${index}`] = await device.upload(floats(table, [positions, pairs]));
    }
  }
  return tables;
}
