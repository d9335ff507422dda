import { availableParallelism } from 'node:os';
import { InferenceSession } from 'onnxruntime-node';

export function openSession(graph: Uint8Array): Promise<InferenceSession> {
  return InferenceSession.create(graph, {
    intraOpNumThreads: availableParallelism(),
    // Our graphs are written fused already, and their shapes change with every step.
    graphOptimizationLevel: 'basic',
    enableMemPattern: false,
    // Threads that spin on between steps would take the cores from the next session, and from Temporal.
    extra: { session: { force_spinning_stop: '1' } },
    logSeverityLevel: 3,
  });
}
