// The functions of ONNX Runtime's C API that we call. Its binding for Node copies every output, and keeps nothing on a GPU.
import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import koffi from 'koffi';
import { messageOf, NativeError } from '../../errors.js';
import { loadLibrary, type NativeLibrary } from '../../native.js';

/** The address of one of the library's objects. */
export type Handle = bigint;

const API_VERSION = 20;
/** Each function's place in the struct OrtApi, which only ever grows, and its parameters. All return a status. */
const FUNCTIONS = {
  CreateEnv: [3, 'int, const char *, _Out_ void **'],
  DisableTelemetryEvents: [6, 'void *'],
  CreateSessionFromArray: [8, 'void *, void *, size_t, void *, _Out_ void **'],
  CreateSessionOptions: [10, '_Out_ void **'],
  DisableMemPattern: [17, 'void *'],
  SetSessionLogSeverityLevel: [22, 'void *, int'],
  SetSessionGraphOptimizationLevel: [23, 'void *, int'],
  SetIntraOpNumThreads: [24, 'void *, int'],
  CreateRunOptions: [39, '_Out_ void **'],
  CreateTensorAsOrtValue: [48, 'void *, int64_t *, size_t, int, _Out_ void **'],
  CreateTensorWithDataAsOrtValue: [49, 'void *, void *, size_t, int64_t *, size_t, int, _Out_ void **'],
  GetTensorMutableData: [51, 'void *, _Out_ void **'],
  CreateMemoryInfo: [68, 'const char *, int, int, int, _Out_ void **'],
  GetAllocatorWithDefaultOptions: [78, '_Out_ void **'],
  AddSessionConfigEntry: [130, 'void *, const char *, const char *'],
  CreateAllocator: [131, 'void *, void *, _Out_ void **'],
  RunWithBinding: [133, 'void *, void *, void *'],
  CreateIoBinding: [134, 'void *, _Out_ void **'],
  BindInput: [136, 'void *, const char *, void *'],
  BindOutput: [137, 'void *, const char *, void *'],
  CreateArenaCfg: [156, 'size_t, int, int, int, _Out_ void **'],
  SessionOptionsAppendExecutionProvider_CUDA_V2: [204, 'void *, void *'],
  CreateCUDAProviderOptions: [205, '_Out_ void **'],
  UpdateCUDAProviderOptions: [206, 'void *, const char **, const char **, size_t'],
  SessionOptionsAppendExecutionProvider: [216, 'void *, const char *, const char **, const char **, size_t'],
  CreateAndRegisterAllocatorV2: [259, 'void *, const char *, void *, void *, void *, void *, size_t'],
} as const;
const GET_ERROR_MESSAGE = 2;
const RELEASES = {
  Status: 93,
  Session: 95,
  Value: 96,
  SessionOptions: 100,
  Allocator: 132,
  IoBinding: 135,
  CUDAProviderOptions: 208,
} as const;

type Name = keyof typeof FUNCTIONS;
type NativeFunction = ReturnType<NativeLibrary['func']>;

export interface Api {
  /** Throws the library's error. A function that makes an object returns it. */
  call(name: Name, ...values: unknown[]): Handle;
  /** The same on another thread, so that several calls can run at once. */
  callAsync(name: Name, ...values: unknown[]): Promise<void>;
  release(kind: keyof typeof RELEASES, handle: Handle): void;
}

/** The library that the npm package ships beside its binding. */
export function packagedLibrary(): string {
  const root = dirname(createRequire(import.meta.url).resolve('onnxruntime-node/package.json'));
  const folder = join(root, 'bin', 'napi-v6', process.platform, process.arch);
  const name = readdirSync(folder).find((file) => /^(lib)?onnxruntime\.(so\.1|1\.dylib|dll)$/.test(file));
  return join(folder, name!);
}

/** A library that is no longer referred to would be unloaded. */
const loaded: unknown[] = [];

/** Loads the libraries in order. The last is ONNX Runtime, and the others are what its provider links. */
export function loadApi(paths: string[]): Api {
  const libraries = paths.map(loadLibrary);
  loaded.push(...libraries);
  const entry = (table: Handle, index: number, result: string, parameters: string): NativeFunction =>
    koffi.decode(koffi.decode(table, 8 * index, 'void *'), koffi.proto(`${result} (${parameters})`));
  const base = libraries.at(-1)!.func('void *OrtGetApiBase()')();
  const table = entry(base, 0, 'void *', 'uint32_t')(API_VERSION);

  const errorMessage = entry(table, GET_ERROR_MESSAGE, 'const char *', 'void *');
  const releases = new Map(Object.entries(RELEASES).map(([kind, at]) => [kind, entry(table, at, 'void', 'void *')]));
  const functions = new Map(
    Object.entries(FUNCTIONS).map(([name, [at, parameters]]) => [
      name,
      { invoke: entry(table, at, 'void *', parameters), makes: parameters.includes('_Out_') },
    ]),
  );
  const errorOf = (status: Handle): Error => {
    const error = new NativeError(errorMessage(status));
    releases.get('Status')!(status);
    return error;
  };

  return {
    call(name, ...values) {
      const { invoke, makes } = functions.get(name)!;
      const made = [0n];
      const status = makes ? invoke(...values, made) : invoke(...values);
      if (status) throw errorOf(status);
      return made[0];
    },
    callAsync: (name, ...values) =>
      new Promise((resolve, reject) =>
        functions.get(name)!.invoke.async(...values, (error: unknown, status: Handle | null) => {
          if (error || status) reject(error ?? errorOf(status!));
          else resolve();
        }),
      ),
    release: (kind, handle) => releases.get(kind)!(handle),
  };
}

/** An error of ONNX Runtime's, without the C++ source lines around it. */
export function causeOf(error: unknown): string {
  const message = messageOf(error).trim();
  const cause = /CU\w+ failure \d+: [^;]*[^; ]|(?<= was false\. ).+/.exec(message);
  return cause?.[0] ?? message;
}
