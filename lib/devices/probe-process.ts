// Answers the questions that touch a GPU's driver, which may crash or hang the process that asks.
import { serve } from '../process/service.js';
import { askDriver, canLoad } from './driver.js';
import type { Gpu } from './gpu.js';

const methods = {
  cards: async () => askDriver(),
  loadable: async (libraries: string[]) => libraries.filter(canLoad),
  // Imported late, so that looking at the cards loads no ONNX Runtime.
  test: async (gpu: Gpu) => (await import('./first-test.js')).firstTest(gpu),
};
export type ProbeProcess = typeof methods;

serve(methods);
