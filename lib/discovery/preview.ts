import type { ChatRequest } from '../chat/model.js';
import { mostCallsPerGeneration } from '../coevo/caps.js';
import { dryRun } from '../coevo/start.js';
import { InputError } from '../errors.js';
import { SentenceEmbedder } from '../model/embeddings.js';
import { localModelOf, readRequest, type Options } from './request.js';

export interface Preview {
  model: string;
  /** Null for a model on this machine. */
  baseUrl: string | null;
  /** Those of the first level of the first generation. Later ones quote the replies. */
  requests: ChatRequest[];
  mostCallsPerGeneration: number;
  maxCalls: number;
  notes: string[];
}

export async function previewOf(file: string, options: Options): Promise<Preview> {
  const { settings, search, limits, problem, ideas, notes } = await readRequest(file, options);
  if (search.proposer === 'none') {
    throw new InputError('With no model nothing is sent, so --dry-run has nothing to show. Name one with --llm.');
  }
  const local = localModelOf(settings.llm);
  return {
    model: local ?? settings.llm,
    baseUrl: local ? null : settings.baseUrl,
    requests: await dryRun({ seed: settings.seed, settings: search, problem }, ideas, new SentenceEmbedder()),
    mostCallsPerGeneration: mostCallsPerGeneration(search),
    maxCalls: limits.maxCalls,
    notes,
  };
}
