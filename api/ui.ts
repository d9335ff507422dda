import { InputError } from '../lib/errors.js';
import { openHome, type HomeOptions } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';

export interface Ui {
  url: string;
  /** The server stays up until this is called or the process ends, and longer while other commands use it. */
  close(): Promise<void>;
}

/** Serves Temporal's UI for the home's runs, open and closed. */
export async function ui(options: HomeOptions = {}, { onDownload, onNote }: Watcher = {}): Promise<Ui> {
  const home = openHome(options);
  if (home.store.location !== undefined) {
    const { address, namespace } = (await import('../workers/cluster/connection.js')).clusterSettings();
    throw new InputError(
      `A cluster's UI is served beside its Temporal server, which is at ${address}. ` +
        `Open the namespace "${namespace}" there, or leave out --store for this machine's runs.`,
    );
  }
  const { acquireServer } = await import('../server/server.js');
  const { tend } = await import('../workers/tending.js');
  const server = await acquireServer(home.folder, { onProgress: onDownload });
  const { uiUrl, namespace, release } = server;
  const closing = new AbortController();
  const tending = tend(home, server, { onNote, signal: closing.signal });
  const close = (): Promise<void> => (closing.abort(), tending.finally(release));
  const query = encodeURIComponent('WorkflowType="searchRun"');
  return { url: `${uiUrl}/namespaces/${namespace}/workflows?query=${query}`, close };
}
