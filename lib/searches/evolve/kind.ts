import { z } from 'zod';
import { deviceSettings } from '../../devices/settings.js';
import { ownScores, relocated } from '../../tasks/scores/scores.js';
import { ofKind, type Kind } from '../kind.js';
import { extendRun } from './ending.js';
import { describeWeights } from './export/files.js';
import type { EvolvePlan } from './plan.js';
import { exportSettings, type ExportSettings } from './settings.js';
import { evolveNotes, evolveProgress, evolveResult, type EvolveResult } from './status.js';
import { describeEvolution, evolveHeadline } from './summary.js';

export const evolve = {
  search: {
    method: 'ero',
    progress: evolveProgress,
    notes: evolveNotes,
    needs: ({ plan: { model, score, settings } }, { device = deviceSettings.parse(settings) }) => ({
      model,
      device,
      scores: ownScores(score),
    }),
    withCopies: (plan, { model = plan.model, scores = [] }) => ({
      ...plan,
      model,
      score: relocated(plan.score, scores),
    }),
    sharesGpus: true,
    resume: { settings: z.object({}), change: extendRun },
  },
  result: evolveResult,
  summary: describeEvolution,
  headline: evolveHeadline,
  page: async (store, subject) => (await import('./report/page.js')).evolvePage(store, subject),
  // Saved scores stand in the same tables as evolved models.
  comparison: async (store, all) =>
    (await import('./report/comparison.js')).modelSections(store, ofKind(all, 'evolve'), ofKind(all, 'score')),
  export: {
    settings: exportSettings,
    write: async (home, run, settings: ExportSettings) =>
      (await import('./export.js')).exportWeights(home, run, settings),
    summary: describeWeights,
  },
} satisfies Kind<EvolvePlan, EvolveResult>;
