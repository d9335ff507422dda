// WebGPU: the host starts each step, and hands the cache from one to the next as buffers on the device.
// A loop in the graph would not do, since this provider leaves the Loop operator, and with it the cache, to the CPU.
import { Tensor, type InferenceSession } from 'onnxruntime-node';
import { Graph, type Value } from '../onnx.js';
import { externalData } from './products.js';
import { openOnGpu, type Target } from './provider.js';
import type { Runner, StepResult } from './runner.js';
import { decoderStep, type DeviceModel } from './step-graph.js';
import type { Inputs, Wave } from './wave.js';

/** The provider drops its device, and every shader that it has compiled, with its last session. This one stays. */
let anchor: Promise<InferenceSession> | undefined;

export class StepRunner implements Runner {
  private uploader?: InferenceSession;

  private constructor(
    private readonly model: DeviceModel,
    private readonly target: Target,
    private readonly session: InferenceSession,
  ) {}

  static async open(model: DeviceModel, target: Target): Promise<StepRunner> {
    await (anchor ??= openOnGpu(copyGraph(['nothing']), target));
    const g = new Graph();
    const names = cacheNames(model);
    const step = decoderStep(g, model, {
      ofStep: (name, type) => g.input(name, type),
      picked: g.input('picked', 'int32'),
      cache: names.map((name) => g.input(name)),
    });
    names.forEach((name, index) => g.output(`next:${name}`, step.cache[index]));
    g.outputOf('picks', 'int64', 'ArgMax', [step.logits], { axis: 1 });
    g.output(
      'logProbabilities',
      g.op('GatherElements', [logSoftmax(g, step.logits), g.input('targets', 'int32')], { axis: 1 }),
    );
    g.output('logits', step.shownLogits);
    const session = await openOnGpu(g.encode(), target, {
      externalData: externalData(model),
      preferredOutputLocation: Object.fromEntries(names.map((name) => [`next:${name}`, 'gpu-buffer' as const])),
    });
    return new StepRunner(model, target, session);
  }

  async *run({ inputs, steps, readCount, empty }: Wave): AsyncGenerator<StepResult> {
    const names = cacheNames(this.model);
    const held = await this.upload(inputs);
    let cache: Inputs = Object.fromEntries(names.map((name, index) => [name, index % 2 ? empty.values : empty.keys]));
    let picks = new Int32Array(readCount);
    try {
      for (const step of steps) {
        const outputs = await this.session.run({ ...held, ...step.inputs, ...cache, picked: new Tensor(picks) });
        free(cache);
        cache = Object.fromEntries(names.map((name) => [name, outputs[`next:${name}`]]));
        picks = Int32Array.from(outputs.picks.data as BigInt64Array, Number);
        const logProbabilities = outputs.logProbabilities.data as Float32Array;
        yield { picks, logProbabilities, logits: outputs.logits.data as Float32Array };
      }
    } finally {
      free(cache);
      free(held);
    }
  }

  async release(): Promise<void> {
    await this.uploader?.release();
    await this.session.release();
  }

  /** Only a session's output can be a buffer on the device. */
  private async upload(inputs: Inputs): Promise<Inputs> {
    this.uploader ??= await openOnGpu(copyGraph(Object.keys(inputs)), this.target, {
      preferredOutputLocation: 'gpu-buffer',
    });
    const outputs = await this.uploader.run(inputs);
    return Object.fromEntries(Object.keys(inputs).map((name) => [name, outputs[`held:${name}`]]));
  }
}

function copyGraph(names: string[]): Uint8Array {
  const g = new Graph();
  for (const name of names) g.output(`held:${name}`, g.input(name));
  return g.encode();
}

/** WebGPU has no such operator. */
function logSoftmax(g: Graph, logits: Value): Value {
  const lowered = g.op('Sub', [logits, g.op('ReduceMax', [logits, g.ints(1)])]);
  return g.op('Sub', [lowered, g.op('Log', [g.op('ReduceSum', [g.op('Exp', [lowered]), g.ints(1)])])]);
}

function cacheNames({ architecture }: DeviceModel): string[] {
  return Array.from({ length: 2 * architecture.layers }, (_, index) => `cache:${index}`);
}

/** The garbage collector does not. */
function free(tensors: Inputs): void {
  for (const tensor of Object.values(tensors)) if (tensor.location === 'gpu-buffer') tensor.dispose();
}
