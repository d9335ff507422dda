// Tells a user's score from another of the same name, so that only runs with the same score are compared.
import { createHash } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { digestOf } from '../../files.js';
import { isBuiltIn, type ScoreSpec } from './scores.js';

/** A module is known by its content. A command is known by its text, its folder and the content of each file that it names. */
export async function scoreIdOf(spec: ScoreSpec): Promise<string> {
  if (isBuiltIn(spec)) return spec.kind;
  if (spec.kind === 'sum') {
    const terms = await Promise.all(spec.terms.map(async ({ weight, score }) => `${weight} ${await scoreIdOf(score)}`));
    return createHash('sha256').update(terms.sort().join()).digest('hex');
  }
  if (spec.kind === 'python') return `${spec.hash}:${spec.name}`;
  if (spec.hash) return spec.hash;
  const hash = createHash('sha256').update(JSON.stringify([spec.source, spec.folder]));
  for (const [word] of spec.source.matchAll(/"[^"]*"|'[^']*'|[^\s"'=]+/g)) {
    const path = resolve(spec.folder, word.replace(/^["']|["']$/g, ''));
    if ((await stat(path).catch(() => undefined))?.isFile()) hash.update(await digestOf(path, 'sha256'));
  }
  return hash.digest('hex');
}
