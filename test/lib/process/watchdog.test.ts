import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { compiledFile } from '../../../lib/process/compiled.js';
import { file } from '../../support/models.js';

const from = (name) => `from '${pathToFileURL(compiledFile(`lib/process/${name}.js`))}';`;
const SPIN = 'fs.writeSync(2, `${process.pid}`); for (;;);';

const service = () => {
  const script = file(
    'spin.mjs',
    `import fs from 'fs'; import { serve } ${from('service')} serve({ spin() { ${SPIN} } });`,
  );
  return `
    import { fork } from 'node:child_process';
    fork(${JSON.stringify(script)}).send({ id: 0, method: 'spin', args: [] });`;
};
const command = () => `
  import { Child } ${from('child')}
  new Child(process.execPath, ['-e', ${JSON.stringify(SPIN)}], { guarded: true, stdio: 'inherit' });`;

test.each([
  ['a service', service],
  ["a user's command", command],
])('%s whose thread is blocked ends when its parent is killed', async (_, script) => {
  const parent = spawn(process.execPath, [file('parent.mjs', script())]);
  const pid = Number(await once(parent.stderr, 'data'));
  expect(pid).toBeGreaterThan(1);
  onTestFinished(() => void (parent.stderr.readableEnded || process.kill(pid, 'SIGKILL')));
  parent.kill('SIGKILL');
  // The child shares this pipe, which ends only when both have gone.
  await once(parent.stderr, 'end');
});
