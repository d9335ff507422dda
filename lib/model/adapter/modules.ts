// The decoder as PEFT sees it: modules, in which a fused matrix is one.
import { sum } from '../../statistics.js';
import { tensorSpecs, type Architecture, type TensorSpec } from '../architecture.js';

export const EMBEDDING = 'embed_tokens';
export const HEAD = 'lm_head';

export interface Module {
  /** Of its weight. */
  shape: number[];
  /** The tensors that its weight is made of, from the top rows down. */
  parts: TensorSpec[];
  bias?: TensorSpec;
}

/** By their names without a prefix. The output matrix is there even where it is tied. */
export function modulesOf(architecture: Architecture): Map<string, Module> {
  const modules = new Map<string, Module>();
  for (const spec of tensorSpecs({ ...architecture, tied: false })) {
    const path = spec.name.split('.');
    const [parameter, own] = [path.pop(), path.pop()!];
    const [whole = own] = Object.entries(architecture.fused).find(([, parts]) => parts.includes(own)) ?? [];
    const name = [...path, whole].join('.');
    const known = modules.get(name);
    const parts = [...(known?.parts ?? []), spec];
    const shape = spec.shape.with(0, sum(parts.map((part) => part.shape[0])));
    modules.set(name, parameter === 'bias' ? { ...known!, bias: spec } : { shape, parts });
  }
  return modules;
}
