import { expect, test } from 'vitest';
import { describeTask } from '../../../lib/programs/prompt.js';
import { Codebase } from '../../../lib/programs/codebase/codebase.js';

const subject = { task: { description: 'Rate it.', program: 'p' }, sandbox: {} };

test.each([
  ['def rate(x):\n    y = x\n\n    return y', 'def rate(x):', ['\ndef ', '\n#', '\n//']],
  ['export function rate(x) {\n  return x;\n}', 'export function rate(x) {', ['\nexport function ', '\n#', '\n//']],
  ['def rate(x):\n    return half(x)\n\ndef half(x):\n    return x / 2', 'def rate(x):', []],
  ['    def rate(self):\n        return 1', '    def rate(self):', []],
  ['RATE = 1', undefined, undefined],
])('a small model is stopped after a function only if the region holds no more: %j', (region, firstLine, stop) => {
  const codebase = new Codebase({ program: 'p' }, `# EVOLVE-BLOCK-START\n${region}\n# EVOLVE-BLOCK-END\n`);
  const { long } = describeTask(subject, codebase);
  expect([long.firstLine, long.stop]).toEqual([firstLine, stop]);
});
