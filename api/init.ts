import type { z } from 'zod';
import { splitHome, type HomeOptions } from '../lib/home.js';
import { recordsFolderOf } from '../lib/programs/bench.js';
import { writeTemplate, type NewTask } from '../lib/searches/improve/template.js';
import { wrapProject, wrapSettings } from '../lib/searches/improve/wrap.js';
import { parseSettings } from '../lib/settings.js';

export type { NewTask };
export type InitOptions = z.input<typeof wrapSettings> & HomeOptions;

/** Makes a task of a project's test and benchmark, or without those writes a sample task. No file is overwritten. */
export async function init(folder: string, options: InitOptions = {}): Promise<NewTask> {
  const [home, given] = splitHome(options);
  const settings = parseSettings(wrapSettings, given);
  return Object.keys(settings).length === 0
    ? writeTemplate(folder)
    : wrapProject(folder, settings, recordsFolderOf(home));
}
