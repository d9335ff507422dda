// One GPU, as a model's process is told of it.

export interface Gpu {
  provider: 'cuda' | 'webgpu';
  /** Among those that the provider can see. */
  index: number;
  name?: string;
  /** Bytes that were free when it was looked at. WebGPU cannot tell. */
  free?: number;
  /** --gpu-memory, in GB. */
  memory?: number;
  /** Absolute paths, to be loaded in this order. The last is the libonnxruntime to use. Absent: the npm package's own. */
  libraries?: string[];
}

/** Why a GPU cannot be used. */
export interface Obstacle {
  /** A clause that can follow "since". */
  cause: string;
  /** Whole sentences. */
  remedy: string;
}

/** The GPUs that passed a check, and what stopped the others. */
export interface Findings {
  gpus: Gpu[];
  obstacles: Obstacle[];
}

export function labelOf({ index, name }: Pick<Gpu, 'index' | 'name'>): string {
  return name ? `GPU ${index} (${name})` : 'the GPU';
}

/** The arguments that tell a model's process its GPU, which it reads with `ownGpu`. */
export function gpuArguments(gpu: Gpu | undefined): { args: string[] } {
  return { args: gpu ? [JSON.stringify(gpu)] : [] };
}

export function ownGpu(): Gpu | undefined {
  return process.argv[2] ? JSON.parse(process.argv[2]) : undefined;
}
