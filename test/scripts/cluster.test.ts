import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { compiledFile } from '../../lib/process/compiled.js';

// SKERRY_WEED names SeaweedFS's program. The testbed needs Linux's namespaces too.
test.skipIf(!process.env.SKERRY_WEED)(
  'workers that share only a bucket give the results of one machine',
  async ({ signal }) => {
    const { stdout } = await promisify(execFile)(process.execPath, [compiledFile('scripts/cluster/main.js'), 'short'], {
      signal,
    });
    for (const kind of ['evolve', 'discover']) expect(stdout).toContain(`${kind} gave the same result on the cluster`);
  },
);
