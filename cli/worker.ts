import { worker, workerSettings, type ClusterWorker, type WorkerOptions } from '../api/worker.js';
import { defineCommand, untilSignal } from './command.js';

export const workerCommand = defineCommand<WorkerOptions, ClusterWorker>({
  usage: 'worker',
  description: "serve a cluster's runs from this machine",
  settings: workerSettings,
  run: (_, options, watcher) => worker(options, watcher),
  describe: ({ serves, store, address, namespace }) =>
    `Taking ${serves.join(', ')} work for ${store}, from Temporal at ${address}, namespace ${namespace}.`,
  async stay({ ended, close }) {
    await untilSignal(ended());
    console.error('Finishing the units in flight. A second Ctrl-C leaves them to another worker.');
    await close();
  },
});
