// CUDA: a whole wave is one run of a graph that loops over its steps. Node gets every output of a CUDA session
// as a copy on the host, so only a loop's state can stay on the device.
import { Tensor, type InferenceSession } from 'onnxruntime-node';
import type { GenerationRequest } from '../decoder.js';
import { Graph, type Value } from '../onnx.js';
import { externalData } from './products.js';
import { openOnGpu, type Target } from './provider.js';
import type { Runner, StepResult } from './runner.js';
import { decoderStep, type DeviceModel, type StepInputs } from './step-graph.js';
import type { Inputs, Read, Wave } from './wave.js';

/** A draw looks at no more of the likeliest tokens than this. Missing the host's choice only costs time. */
const CANDIDATES = 256;

export class LoopRunner implements Runner {
  private constructor(
    private readonly model: DeviceModel,
    private readonly session: InferenceSession,
  ) {}

  /** `draws`: whether it picks as its requests' `draw` says, or always the likeliest. */
  static async open(model: DeviceModel, target: Target, draws: boolean): Promise<LoopRunner> {
    return new LoopRunner(
      model,
      await openOnGpu(loopGraph(model, draws), target, { externalData: externalData(model) }),
    );
  }

  async *run(wave: Wave, requests: GenerationRequest[]): AsyncGenerator<StepResult> {
    const { steps, readCount, empty } = wave;
    const { vocabulary } = this.model.architecture;
    const ends = new Float32Array(vocabulary);
    for (const token of requests.flatMap(({ endTokens = [] }) => endTokens)) ends[token] = 1;
    const outputs = await this.session.run({
      ...wave.inputs,
      ...stacked(steps.map(({ inputs }) => inputs)),
      ...(this.session.inputNames.includes('uniforms') && drawInputs(wave, requests, vocabulary)),
      ...empty,
      steps: new Tensor(BigInt64Array.of(BigInt(steps.length)), []),
      picked: new Tensor(new Int32Array(readCount)),
      ended: new Tensor(new Float32Array(readCount)),
      ends: new Tensor(ends),
      isPick: byRead(wave, 0, ({ sequence }) => Math.min(1, sequence.picks)),
      isLast: byRead(wave, 0, ({ sequence, at }) => Number(at === sequence.picks - 1)),
      pickers: new Tensor(Float32Array.of(pickers(wave)), []),
    });
    const taken = outputs.picks.dims[0];
    for (let step = 0; step < taken; step++) {
      const of = <T extends Int32Array | Float32Array>(name: string): T => {
        const { data, size } = outputs[name];
        return (data as T).subarray((step * size) / taken, ((step + 1) * size) / taken) as T;
      };
      yield { picks: of('picks'), logProbabilities: of('logProbabilities'), logits: of('logits') };
    }
  }

  release(): Promise<void> {
    return this.session.release();
  }
}

export function loopGraph(model: DeviceModel, draws: boolean): Uint8Array {
  const g = new Graph();
  const empty = Array.from({ length: model.architecture.layers }, () => [g.input('keys'), g.input('values')]).flat();
  const initial = [g.input('picked', 'int32'), g.input('ended'), ...empty];
  const results = g.loop(g.input('steps', 'int64'), initial, (index, [picked, endedBefore, ...cache]) => {
    const ofStep: StepInputs['ofStep'] = (name, type) => g.op('Gather', [g.input(name, type), index]);
    const step = decoderStep(g, model, { ofStep, picked, cache });
    const chosen = draws ? drawn(g, step.logits, ofStep, model) : g.op('ArgMax', [step.logits], { axis: 1 });
    const picks = g.reshape(g.cast(chosen, 'int32'), -1);
    const isEnd = g.op('Mul', [g.op('Gather', [g.input('ends'), picks]), ofStep('isPick')]);
    const ended = g.op('Max', [endedBefore, isEnd, ofStep('isLast')]);
    return {
      goesOn: g.op('Less', [g.op('ReduceSum', [ended], { keepdims: 0 }), g.input('pickers')]),
      state: [picks, ended, ...step.cache],
      results: [
        g.op('Identity', [picks]),
        g.op('GatherElements', [g.op('LogSoftmax', [step.logits]), ofStep('targets', 'int32')], { axis: 1 }),
        step.shownLogits,
      ],
    };
  });
  g.output('picks', results[0], 'int32');
  g.output('logProbabilities', results[1]);
  g.output('logits', results[2]);
  return g.encode();
}

/** [reads, 1], as `Draw` describes. */
function drawn(g: Graph, logits: Value, ofStep: StepInputs['ofStep'], { architecture }: DeviceModel): Value {
  const column = (name: string): Value => g.reshape(ofStep(name), -1, 1);
  const probabilities = g.op('Softmax', [g.op('Div', [logits, column('temperature')])]);
  const [likely, tokens] = g.pair('TopK', [probabilities, g.ints(Math.min(CANDIDATES, architecture.vocabulary))]);
  const before = g.op('CumSum', [likely, g.constant('axis', 'int32', [], Int32Array.of(1))], { exclusive: 1 });
  const nucleus = g.op('Mul', [likely, g.cast(g.op('Less', [before, column('topP')]), 'float32')]);
  const waits = g.op('Neg', [g.op('Log', [g.op('GatherElements', [ofStep('uniforms'), tokens], { axis: 1 })])]);
  return g.op('GatherElements', [tokens, g.op('ArgMax', [g.op('Div', [nucleus, waits])], { axis: 1 })], { axis: 1 });
}

/** A read with no `draw` gets a nucleus of one token. */
function drawInputs(wave: Wave, requests: GenerationRequest[], vocabulary: number): Inputs {
  const { steps, readCount } = wave;
  const uniforms = new Float32Array(steps.length * readCount * vocabulary).fill(0.5);
  steps.forEach(({ reads }, step) =>
    reads.forEach((read, row) => {
      if (!read) return;
      const { prompt, draw } = requests[read.sequence.request];
      const first = (step * readCount + row) * vocabulary;
      draw?.uniforms(
        read.sequence.prompt.length - prompt.length + read.at,
        uniforms.subarray(first, first + vocabulary),
      );
    }),
  );
  return {
    uniforms: new Tensor(uniforms, [steps.length, readCount, vocabulary]),
    temperature: byRead(wave, 1, ({ sequence }) => requests[sequence.request].draw?.temperature ?? 1),
    topP: byRead(wave, 1, ({ sequence }) => requests[sequence.request].draw?.topP ?? 1e-9),
  };
}

/** The loop ends when this many rows have ended. A wave of forced replies takes all its steps. */
function pickers({ steps }: Wave): number {
  return steps.flatMap(({ reads }) => reads.filter((read) => read?.at === 0 && read.sequence.picks > 0)).length || 1;
}

/** [steps, reads] */
function byRead({ steps, readCount }: Wave, padding: number, value: (read: Read) => number): Tensor {
  const data = new Float32Array(steps.length * readCount).fill(padding);
  steps.forEach(({ reads }, step) =>
    reads.forEach((read, row) => {
      if (read) data[step * readCount + row] = value(read);
    }),
  );
  return new Tensor(data, [steps.length, readCount]);
}

/** Each input of the steps, with an axis for the steps in front. */
function stacked(steps: Inputs[]): Inputs {
  return Object.fromEntries(
    Object.entries(steps[0]).map(([name, { type, dims }]) => {
      const values = steps.flatMap((inputs) => [...(inputs[name].data as Int32Array)]);
      return [name, new Tensor(type as 'int32', values, [steps.length, ...dims])];
    }),
  );
}
