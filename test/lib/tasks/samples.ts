import { evolveSettings } from '../../../lib/searches/evolve/settings.js';
import { readTasks } from '../../../lib/tasks/task-files.js';
import { file } from '../../support/models.js';

export const defaults = evolveSettings.parse({});
export const read = (name, contents, options) => readTasks([file(name, contents)], { ...defaults, ...options });
export const arc = {
  train: [1, 2, 3].map((n) => ({ input: [[n, 0]], output: [[n], [n]] })),
  test: [{ input: [[7, 0]], output: [[8], [9]] }],
};
