import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { Bench } from '../../../lib/programs/bench.js';
import { readRequest } from '../../../lib/searches/improve/request.js';
import { Sandbox } from '../../../lib/sandbox/sandbox.js';
import { scratch } from '../../support/models.js';
import { canSandbox } from '../sandbox/users.js';
import { numberTask } from './tasks.js';

test.skipIf(!canSandbox)("a stored file whose path leaves the task's folder is refused, and not written", async () => {
  const { setup } = await readRequest(numberTask(), { llm: 'm' }, scratch());
  const name = `${basename(scratch())}.txt`;
  const files = [{ path: `../${name}`, bytes: Buffer.from('x') }];
  await expect(Bench.open(setup, 'search', files, scratch())).rejects.toThrow('lies outside its folder');
  expect(existsSync(join(tmpdir(), name))).toBe(false);
});

test.skipIf(!canSandbox)('an evaluation during which the machine was suspended is made again', async () => {
  const run = vi
    .fn()
    .mockResolvedValueOnce({ ending: { kind: 'exit', code: 0 }, stdout: '{"error": "Too slow."}', wasSuspended: true })
    .mockResolvedValueOnce({ ending: { kind: 'exit', code: 0 }, stdout: '{"score": 2}', wasSuspended: false });
  const open = vi.spyOn(Sandbox, 'open').mockResolvedValue({ run, close() {} });
  const { setup } = await readRequest(numberTask(), { llm: 'm' }, scratch());
  const bench = await Bench.open(setup, 'search', [], scratch()).finally(() => open.mockRestore());
  expect(await bench.measure('')).toMatchObject({ score: 2 });
  bench.close();
});
