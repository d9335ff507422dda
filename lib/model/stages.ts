// Binds a population's tensors to the graphs of layer-graphs.ts, once for all the steps of a batch.
import { availableParallelism } from 'node:os';
import { Tensor } from 'onnxruntime-node';
import { isMatrix, layerOf, tensorSpecs, type Architecture, type TensorSpec } from './architecture.js';
import { Int8Matrices } from './int8-matrices.js';
import { attentionGraph, headGraph, projectionGraph, type Layout } from './layer-graphs.js';
import type { Graph } from './onnx.js';
import type { Population } from './population.js';
import { panelWidth } from './products.js';
import { Sessions } from './session.js';

export type Tensors = Record<string, Tensor>;
/** Runs a graph on a step's own inputs. `skipped` is an output that is not worth copying out. */
export type Stage = (inputs: Tensors, skipped?: string) => Promise<Tensors>;

export interface Stages {
  layers: { project: Stage; attend: Stage }[];
  head: Stage;
  /** How many of the first layers are the same for all members. */
  trunk: number;
}

interface Bound {
  layout: Layout;
  tensors: Tensors;
  threads: number;
}

/** The products of a narrower model are over before a second thread has woken. */
const LEAST_WIDTH_FOR_THREADS = 256;

export class StageBinder {
  private readonly sessions = new Sessions();
  private readonly int8 = new Int8Matrices();

  constructor(private readonly architecture: Architecture) {}

  async bind(population: Population, scoresTargets: boolean): Promise<Stages> {
    const { architecture } = this;
    const specs = tensorSpecs(architecture);
    const layers: Stages['layers'] = [];
    for (let index = 0; index < architecture.layers; index++) {
      const own = specs.filter(({ name }) => layerOf(name) === index);
      const bound = await this.inputs(population, own);
      const rotates = architecture.attention[index].rope !== undefined;
      layers.push({
        project: await this.stage(`project ${rotates}`, bound, () =>
          projectionGraph(architecture, bound.layout, rotates),
        ),
        attend: await this.stage('attend', bound, () => attentionGraph(architecture, bound.layout)),
      });
    }
    const names = ['norm.weight', architecture.tied ? 'embed_tokens.weight' : 'lm_head.weight'];
    const last = specs.filter(({ name }) => names.includes(name));
    const bound = await this.inputs(population, last);
    const build = (): Graph => headGraph(architecture, bound.layout, scoresTargets);
    const head = await this.stage(`head ${scoresTargets}`, bound, build);
    await this.sessions.releaseUnused();
    return { layers, head, trunk: trunkLayers(population) };
  }

  private async stage(kind: string, { layout, tensors, threads }: Bound, build: () => Graph): Promise<Stage> {
    const session = await this.sessions.get(`${kind} ${JSON.stringify(layout)}`, threads, build);
    return (inputs, skipped) =>
      session.run(
        Object.fromEntries(session.inputNames.map((name) => [name, inputs[name] ?? tensors[name]])),
        session.outputNames.filter((name) => name !== skipped),
      );
  }

  private async inputs(population: Population, specs: TensorSpec[]): Promise<Bound> {
    const { weights, directions, mayRound, replicas = 1 } = population;
    const cores = this.architecture.hidden < LEAST_WIDTH_FOR_THREADS ? 1 : availableParallelism();
    const threads = Math.max(1, Math.floor(cores / replicas));
    const varies = (kind: 'factors' | 'vectors'): boolean => specs.some(({ name }) => directions?.[kind].has(name));
    const layout: Layout = { variation: varies('factors') ? 'all' : varies('vectors') ? 'vectors' : 'none', forms: {} };
    const tensors: Tensors = {};
    for (const spec of specs) {
      const { name, shape } = spec;
      const input = name.replace(/^layers\.\d+\./, '');
      const addRows = (suffix: string, data: Float32Array | undefined, width: number): void => {
        if (data) tensors[`${input}:${suffix}`] = new Tensor(data, [data.length / width, width]);
      };
      addRows('noise', directions?.vectors.get(name), shape[0]);
      addRows('left', directions?.factors.get(name)?.left, shape[0]);
      addRows('right', directions?.factors.get(name)?.right, shape[1]);
      if (mayRound && isMatrix(spec)) {
        const { values, scales } = await this.int8.get(weights, spec, threads);
        const width = panelWidth(shape[0]);
        tensors[input] = new Tensor(values, [shape[0] / width, shape[1], width]);
        tensors[`${input}:scales`] = new Tensor(scales, [shape[0] / width, 1, width]);
        layout.forms[input] = 'int8';
      } else {
        const halves = weights.halves.get(name);
        tensors[input] = halves ? new Tensor(halves.bits, shape) : new Tensor(weights.get(name)!, shape);
        layout.forms[input] = halves?.dtype ?? 'float32';
      }
    }
    return { layout, tensors, threads };
  }
}

function trunkLayers({ directions, members }: Population): number {
  if (!directions || members.length === 1 || directions.factors.has('embed_tokens.weight')) return 0;
  return Math.min(...[...directions.vectors.keys()].flatMap((name) => layerOf(name) ?? []));
}
