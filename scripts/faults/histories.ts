// What a home's Temporal server has kept of its workflows.
import { Client, Connection, type WorkflowExecutionInfo, type WorkflowHandle } from '@temporalio/client';
import { acquireServer } from '../../server/server.js';

export type History = Awaited<ReturnType<WorkflowHandle['fetchHistory']>>;

export interface Execution extends WorkflowExecutionInfo {
  history(): Promise<History>;
}

/** Calls `use` with every execution, oldest first. */
export async function withExecutions<T>(home: string, use: (executions: Execution[]) => Promise<T>): Promise<T> {
  const { address, namespace, release } = await acquireServer(home);
  const connection = await Connection.connect({ address });
  try {
    const { workflow } = new Client({ connection, namespace });
    const executions: Execution[] = [];
    for await (const info of workflow.list()) {
      executions.push({ ...info, history: () => workflow.getHandle(info.workflowId, info.runId).fetchHistory() });
    }
    return await use(executions.sort((a, b) => a.startTime.getTime() - b.startTime.getTime()));
  } finally {
    await connection.close();
    await release();
  }
}

/** In bytes, of any argument or result in a history. */
export function largestPayload(part: unknown): number {
  if (part instanceof Uint8Array) return part.length;
  return part && typeof part === 'object' ? Math.max(0, ...Object.values(part).map(largestPayload)) : 0;
}
