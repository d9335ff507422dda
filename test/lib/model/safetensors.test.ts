import { expect, test } from 'vitest';
import { toBfloat16 } from '../../../lib/model/safetensors.js';

test('bfloat16 rounds to the nearest, and ties to even', () => {
  const values = Float32Array.of(1, 1 + 2 ** -8, 1 + 3 * 2 ** -8, 1 + 2 ** -8 + 2 ** -20, -2);
  expect([...toBfloat16(values)]).toEqual([0x3f80, 0x3f80, 0x3f82, 0x3f81, 0xc000]);
});
