// The process that starts sandboxes and holds them to their limits. It is apart from the worker, so that the limits hold
// while the worker is busy or suspended. It ends when the worker does, and its sandboxes die with it.
import { closeSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { serve } from '../process/service.js';
import { releaseFolder, sharedFolder } from './shared-folder.js';
import { runCold } from './supervision.js';
import { release, runWarm, warmUp } from './warm/warmth.js';

const folders: string[] = [];

const methods = {
  sharedFolder,
  releaseFolder,
  runCold,
  runWarm,
  warmUp,
  release,
  temporaryFolder: async () => {
    const folder = mkdtempSync(join(tmpdir(), 'skerry-task-'));
    folders.push(folder);
    return folder;
  },
};
export type GuardProcess = typeof methods;

/** A file or socket that the user's shell left open would be handed down to every sandbox. */
function closeInherited(): void {
  const closeOnExec = 0o2000000;
  for (const descriptor of readdirSync('/proc/self/fdinfo').map(Number)) {
    const info = `/proc/self/fdinfo/${descriptor}`;
    if (descriptor <= 2 || !existsSync(info)) continue;
    const flags = parseInt(/flags:\s*(\d+)/.exec(readFileSync(info, 'utf8'))![1], 8);
    if (!(flags & closeOnExec)) closeSync(descriptor);
  }
}

closeInherited();
process.on('exit', () => folders.forEach((folder) => rmSync(folder, { recursive: true, force: true })));
serve(methods);
