// A processor or a GPU: it holds tensors, and runs graphs on them.
import pLimit from 'p-limit';
import { loadApi, packagedLibrary, type Api, type Handle } from './api.js';
import { BACKENDS, type Backend, type Provider } from './backends.js';
import { Graph } from './graph.js';
import {
  bytesOf,
  ELEMENT_TYPES,
  zeros,
  type DeviceTensor,
  type ElementType,
  type HostTensor,
  type Tensor,
  type Tensors,
} from './tensor.js';

export interface Target {
  provider: Provider;
  index: number;
  /** To be loaded in this order, with ONNX Runtime last. By default, the npm package's. */
  libraries?: string[];
}

/** A graph that is built and opened once, under its key. */
export interface Program {
  key: string;
  build(g: Graph): void;
  /** Of the processor. By default, one. */
  threads?: number;
}

interface Session {
  handle: Handle;
  inputs: string[];
  outputs: string[];
}

interface Runtime {
  api: Api;
  env: Handle;
  host: Handle;
  runOptions: Handle;
  arenas: Set<string>;
}

const PROCESSOR: Target = { provider: 'cpu', index: 0 };

/** Errors reach us as statuses, so the library's own log is silent. */
const FATAL = 4;

/** A process has one. */
let runtime: Runtime | undefined;

export class Device {
  /** The bytes that have gone to and come from the device. */
  readonly traffic = { sent: 0, received: 0 };
  private readonly sessions = new Map<string, Session>();
  private readonly tensors = new Set<DeviceTensor>();
  private readonly memory: { info: Handle; allocator: Handle };
  /** A GPU runs one graph at a time, while the host prepares the next. */
  private readonly inTurn;

  private constructor(
    private readonly runtime: Runtime,
    readonly target: Target,
    readonly backend: Backend,
  ) {
    const { api } = runtime;
    this.inTurn = pLimit(backend.memory ? 1 : Infinity);
    if (!backend.memory) {
      // Not Node's own memory, of which every few MB would start its garbage collector.
      this.memory = { info: runtime.host, allocator: api.call('GetAllocatorWithDefaultOptions') };
      return;
    }
    const info = api.call('CreateMemoryInfo', backend.memory.name, Number(backend.memory.isArena), target.index, 0);
    // An allocator belongs to a session. This one opens before the shared arena, so that tensors take only their size.
    this.memory = { info, allocator: api.call('CreateAllocator', this.session(copying('float32')).handle, info) };
    if (backend.arena) shareArena(runtime, backend.arena, backend.memory.name, target.index);
  }

  /** Tests change a back end, to run one device's graphs on another. */
  static open(target: Target = PROCESSOR, changes: Partial<Backend> = {}): Device {
    runtime ??= startRuntime(target.libraries ?? [packagedLibrary()]);
    return new Device(runtime, target, { ...BACKENDS[target.provider], ...changes });
  }

  /** What has been made and not released. */
  get held(): { tensors: number; sessions: number } {
    return { tensors: this.tensors.size, sessions: this.sessions.size };
  }

  /** Its elements are undefined until they are written. */
  allocate(type: ElementType, shape: number[]): DeviceTensor {
    const { code } = ELEMENT_TYPES[type];
    const handle = this.runtime.api.call('CreateTensorAsOrtValue', this.memory.allocator, shape, shape.length, code);
    return this.keep({ type, shape, handle });
  }

  /** Rows `from` up to `to`, in the tensor's own memory. It is released like any other, and before the tensor. */
  rows(tensor: DeviceTensor, from: number, to: number): DeviceTensor {
    const { type } = tensor;
    const [shape, row] = [tensor.shape.with(0, to - from), tensor.shape.with(0, 1)];
    const start = this.runtime.api.call('GetTensorMutableData', tensor.handle);
    const address = start + BigInt(from * bytesOf({ type, shape: row }));
    return this.keep({ type, shape, handle: this.wrap(this.memory.info, address, { type, shape }) });
  }

  release(...tensors: (DeviceTensor | undefined)[]): void {
    for (const tensor of tensors) {
      if (tensor && this.tensors.delete(tensor)) this.runtime.api.release('Value', tensor.handle);
    }
  }

  /** The host must leave its tensor alone afterwards, since the processor takes it as it is. */
  async upload(tensor: HostTensor): Promise<DeviceTensor> {
    if (this.backend.memory) return this.copy(tensor, this.allocate(tensor.type, tensor.shape));
    this.traffic.sent += bytesOf(tensor);
    return this.keep({ ...tensor, handle: this.wrap(this.memory.info, tensor.data, tensor) });
  }

  download(tensor: DeviceTensor): Promise<HostTensor> {
    return this.copy(tensor, zeros(tensor.type, tensor.shape));
  }

  async copy<Into extends Tensor>(from: Tensor, to: Into): Promise<Into> {
    await this.run(copying(from.type), { from, to });
    return to;
  }

  /** Runs a graph. Its inputs, and its outputs in their final shapes, are among those given. An output may be an input's tensor. */
  run(program: Program, ...given: Tensors[]): Promise<void> {
    const { api, host, runOptions } = this.runtime;
    return this.inTurn(async () => {
      const { handle, inputs, outputs } = this.session(program);
      const binding = api.call('CreateIoBinding', handle);
      const bind = (how: 'BindInput' | 'BindOutput', way: keyof Device['traffic'], name: string): void => {
        const tensor = given.find((tensors) => name in tensors)?.[name];
        if (!tensor) throw new Error(`The graph "${program.key}" was not given ${name}.`);
        if ('handle' in tensor) return void api.call(how, binding, name, tensor.handle);
        this.traffic[way] += bytesOf(tensor);
        const value = this.wrap(host, tensor.data, tensor);
        try {
          api.call(how, binding, name, value);
        } finally {
          api.release('Value', value);
        }
      };
      try {
        for (const name of inputs) bind('BindInput', 'sent', name);
        for (const name of outputs) bind('BindOutput', 'received', name);
        await api.callAsync('RunWithBinding', handle, runOptions, binding);
      } finally {
        api.release('IoBinding', binding);
      }
    });
  }

  close(): void {
    const { api } = this.runtime;
    this.release(...this.tensors);
    if (this.backend.memory && this.sessions.size > 0) api.release('Allocator', this.memory.allocator);
    for (const { handle } of this.sessions.values()) api.release('Session', handle);
    this.sessions.clear();
  }

  private session({ key, build, threads = 1 }: Program): Session {
    const name = `${key} on ${threads}`;
    if (!this.sessions.has(name)) {
      const graph = new Graph();
      build(graph);
      const handle = this.openSession(graph.encode(), threads);
      this.sessions.set(name, { handle, inputs: [...graph.inputs.keys()], outputs: [...graph.outputs.keys()] });
    }
    return this.sessions.get(name)!;
  }

  private openSession(model: Uint8Array, threads: number): Handle {
    const { api, env } = this.runtime;
    const options = api.call('CreateSessionOptions');
    const settings = {
      'session.use_env_allocators': '1',
      // Threads that spin for long would take the cores from the next graph, and from Temporal.
      'session.force_spinning_stop': '1',
      'session.intra_op.spin_duration_us': '200',
      // A node that fell back to the processor would move weights or the cache at every step.
      'session.disable_cpu_ep_fallback': this.backend.memory ? '1' : '0',
    };
    try {
      for (const [key, value] of Object.entries(settings)) api.call('AddSessionConfigEntry', options, key, value);
      // Our graphs are written fused already, and their shapes change with every step.
      api.call('SetSessionGraphOptimizationLevel', options, 0);
      api.call('DisableMemPattern', options);
      api.call('SetIntraOpNumThreads', options, threads);
      api.call('SetSessionLogSeverityLevel', options, FATAL);
      this.backend.attach?.(api, options, this.target.index);
      return api.call('CreateSessionFromArray', env, model, model.length, options);
    } finally {
      api.release('SessionOptions', options);
    }
  }

  private wrap(memory: Handle, data: unknown, tensor: Pick<Tensor, 'type' | 'shape'>): Handle {
    const { shape, type } = tensor;
    const values = [memory, data, bytesOf(tensor), shape, shape.length, ELEMENT_TYPES[type].code];
    return this.runtime.api.call('CreateTensorWithDataAsOrtValue', ...values);
  }

  private keep(tensor: DeviceTensor): DeviceTensor {
    this.tensors.add(tensor);
    return tensor;
  }
}

function startRuntime(libraries: string[]): Runtime {
  const api = loadApi(libraries);
  const env = api.call('CreateEnv', FATAL, 'skerry');
  api.call('DisableTelemetryEvents', env);
  const host = api.call('CreateMemoryInfo', 'Cpu', 0, 0, 0);
  const started = { api, env, host, runOptions: api.call('CreateRunOptions'), arenas: new Set<string>() };
  shareArena(started, 'CPUExecutionProvider', 'Cpu', 0);
  return started;
}

/** Gives all graphs on a device one arena for their activations. Each would otherwise keep the most that it has used. */
function shareArena({ api, env, arenas }: Runtime, provider: string, memory: string, index: number): void {
  if (arenas.has(`${provider} ${index}`)) return;
  const info = api.call('CreateMemoryInfo', memory, 1, index, 0);
  api.call(
    'CreateAndRegisterAllocatorV2',
    env,
    provider,
    info,
    api.call('CreateArenaCfg', 0, -1, -1, -1),
    null,
    null,
    0,
  );
  arenas.add(`${provider} ${index}`);
}

function copying(type: ElementType): Program {
  return { key: `copy ${type}`, build: (g) => g.output('to', g.input('from', type), type) };
}
