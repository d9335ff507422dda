import { pairEndpoints } from '../../chat/endpoints.js';
import type { ChatRequest } from '../../chat/model.js';
import { InputError } from '../../errors.js';
import { SentenceEmbedder } from '../../model/embeddings.js';
import { mostCallsPerGeneration } from '../caps.js';
import type { Problem } from '../problem.js';
import { dryRun } from '../start.js';
import type { Course, RunSettings } from './plan.js';
import { localModelOf } from './settings.js';

export interface Preview {
  /** These two are of the first model. */
  model: string;
  /** Null for a model on this machine. */
  baseUrl: string | null;
  models: Pick<Preview, 'model' | 'baseUrl'>[];
  /** Those of the first level of the first generation. Later ones quote the replies. */
  requests: ChatRequest[];
  mostCallsPerGeneration: number;
  maxCalls: number;
  notes: string[];
}

interface Request<Solution> extends Course {
  settings: RunSettings & { seed: number };
  problem: Problem<Solution>;
  notes: string[];
}

export async function previewOf<S>({ settings, search, limits, problem, ideas, notes }: Request<S>): Promise<Preview> {
  if (search.proposer === 'none') {
    throw new InputError('With no model nothing is sent, so --dry-run has nothing to show. Name one with --llm.');
  }
  const local = localModelOf(settings.llm);
  const models = local
    ? [{ model: local, baseUrl: null }]
    : pairEndpoints(settings).map(({ model, baseUrl }) => ({ model, baseUrl }));
  return {
    ...models[0],
    models,
    requests: await dryRun({ seed: settings.seed, settings: search, problem }, ideas, new SentenceEmbedder()),
    mostCallsPerGeneration: mostCallsPerGeneration(search),
    maxCalls: limits.maxCalls,
    notes,
  };
}
