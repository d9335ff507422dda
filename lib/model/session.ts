import { availableParallelism } from 'node:os';
import { InferenceSession } from 'onnxruntime-node';
import type { Graph } from './onnx.js';

export function openSession(graph: Uint8Array, threads: number = availableParallelism()): Promise<InferenceSession> {
  return InferenceSession.create(graph, {
    intraOpNumThreads: threads,
    // Our graphs are written fused already, and their shapes change with every step.
    graphOptimizationLevel: 'basic',
    enableMemPattern: false,
    // Threads that spin for long would take the cores from the next session, and from Temporal.
    extra: { session: { force_spinning_stop: '1', intra_op: { spin_duration_us: '200' } } },
    logSeverityLevel: 3,
  });
}

/** Sessions that are opened when first needed. */
export class Sessions {
  private readonly opened = new Map<string, Promise<InferenceSession>>();
  private readonly used = new Set<string>();

  get(name: string, threads: number, build: () => Graph): Promise<InferenceSession> {
    const key = `${name} ${threads}`;
    if (!this.opened.has(key)) this.opened.set(key, openSession(build().encode(), threads));
    this.used.add(key);
    return this.opened.get(key)!;
  }

  /** Releases those that have not been asked for since the last call. A session keeps the most memory that it has used. */
  async releaseUnused(): Promise<void> {
    for (const [key, session] of this.opened) {
      if (this.used.has(key)) continue;
      this.opened.delete(key);
      await (await session).release();
    }
    this.used.clear();
  }
}
