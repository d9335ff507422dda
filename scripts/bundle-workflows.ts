// The last step of the build. With the workflows bundled beforehand, a worker starts in a quarter of the time.
import { chmod, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { compiledFile } from '../lib/process/compiled.js';

const workflowsPath = compiledFile('workflows/index.js');
const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('WARN') });
await writeFile(join(dirname(workflowsPath), 'bundle.js'), code);
await chmod(compiledFile('cli/main.js'), 0o755);
