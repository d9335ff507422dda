// The processes that do a run's model work on this machine: one for each GPU, or one for the processor.
import { gpuArguments, type Gpu } from '../../../devices/gpu.js';
import type { Home } from '../../../home.js';
import { Service, ServicePool } from '../../../process/service.js';
import type { EroSummary, EvolveRun } from '../records.js';
import type { ModelProcess } from './model-process.js';

export interface ModelWork {
  /** How many units it can do at once. */
  width: number;
  prepare(): Promise<void>;
  evaluate(generation: number, island: number, unit: number): Promise<void>;
  aggregate(generation: number): Promise<EroSummary>;
  finish(generations: number): Promise<void>;
  close(): Promise<void>;
}

/** Any process evaluates members. The first does the rest. */
export function modelWork(home: Home, run: EvolveRun, gpus: Gpu[]): ModelWork {
  const devices = gpus.length > 0 ? gpus : [undefined];
  const processes = devices.map(
    (gpu) => new Service<ModelProcess>('lib/searches/evolve/work/model-process.js', gpuArguments(gpu)),
  );
  const [first, ...others] = processes;
  const pool = new ServicePool(processes);
  const place = { ...home.address, run: run.name };
  return {
    width: processes.length,
    prepare() {
      // The first unit meets, and reports, any failure of this.
      for (const other of others) other.call('preload', place).catch(() => undefined);
      return first.call('prepare', place);
    },
    evaluate: (...unit) => pool.call('evaluate', place, ...unit),
    aggregate: (generation) => first.call('aggregate', place, generation),
    finish: (generations) => first.call('finish', place, generations),
    close: () => pool.close(),
  };
}
