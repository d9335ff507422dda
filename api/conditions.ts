// When the settings of a command on an existing run apply.
import type { Condition } from '../lib/conditions.js';
import type { RunKind } from '../lib/store/run.js';

export function runOf(...kinds: RunKind[]): Condition<{ kind: RunKind }> {
  return { isFor: `a run of ${kinds.join(' or ')}`, holds: ({ kind }) => kinds.includes(kind) };
}

export const OWN_MODEL: Condition<{ asks?: string }> = {
  isFor: 'a run with a model of its own',
  holds: ({ asks }) => asks === 'local',
};
