// The names of task queues. A name says what its work needs, so work reaches only a worker that has it.
import type { DeviceName } from '../lib/devices/settings.js';
import { shortHash } from '../lib/hash.js';
import { partsOfSource, type ScoreLocation } from '../lib/tasks/scores/location.js';
import type { Queues } from '../workflows/types.js';
import type { Needs } from '../lib/searches/kind.js';

/** `scope` parts these queues from all others. A local run has its own, so that no command advances another's run. */
export function queuesFor(needs: Needs, scope: string): Queues {
  const { model, scores = [], endpoints = [], runsCode, grants = [] } = needs;
  const name = (...parts: (string | false | undefined)[]): string =>
    [...parts, runsCode && 'code', grants.length > 0 && shortHash(JSON.stringify(grants)), scope]
      .filter(Boolean)
      .join('-');
  const scoreName = scores.length > 0 && `score-${scoresIdentity(scores)}`;
  const gpu = deviceOf(needs) !== 'cpu' && deviceOf(needs);
  const modelQueue = name('model', model?.hash.slice(0, 32), gpu, scoreName);
  return {
    compute: name('compute'),
    model: modelQueue,
    chat: model ? modelQueue : name('chat', endpoints.length > 0 && shortHash(endpoints.toSorted().join(' '))),
  };
}

export function deviceOf({ device }: Needs): DeviceName {
  return device?.device ?? 'cpu';
}

/** Equal for the same scores in any order. */
export function scoresIdentity(scores: ScoreLocation[]): string {
  const identities = [...new Set(scores.map(scoreIdentity))].sort();
  return identities.length === 1 ? identities[0] : shortHash(identities.join());
}

/** A file is known by its content and the function that is named, and a command by its text. */
export function scoreIdentity(location: ScoreLocation): string {
  const { kind, hash, source } = location;
  return shortHash([kind, hash ?? source, partsOfSource(location).name].filter(Boolean).join(' '));
}
