import { writeFile } from 'node:fs/promises';
import { totalmem } from 'node:os';
import { join, resolve } from 'node:path';
import { Engine } from '../../engine/engine.js';
import { limitsOn, type Demand } from '../../engine/placement.js';
import { UNPERTURBED } from '../../engine/population.js';
import { InputError } from '../../errors.js';
import { intoNewFolder } from '../../folder.js';
import type { Home } from '../../home.js';
import { pinnedBase } from '../../model/adapter/stored.js';
import { Checkpoint } from '../../model/checkpoint.js';
import { writeCheckpoint, type ChangedTensors, type Precision } from '../../model/export.js';
import { templateArguments } from '../../model/tokenizer.js';
import { readList } from '../../store/list.js';
import { Evaluator } from './work/evaluator.js';
import { demandOf } from '../../ero/evolving.js';
import type { Question } from '../../tasks/example.js';
import { figures } from './outcome.js';
import { sequenceLengths } from '../../tasks/questions.js';
import { summaryOf, type Candidate, type EvolveRun } from './records.js';
import { isBuiltIn, scoreName } from '../../tasks/scores/scores.js';
import type { ExportSettings } from './settings.js';
import { outcomeOf } from './status.js';
import { isTrusted } from '../../tasks/scores/trust.js';

/** Beside an exported checkpoint: how its reported score was asked for. */
export const USAGE_FILE = 'skerry.json';

export interface WeightsExport {
  run: string;
  out: string;
  dtype: Precision;
  winner: Candidate['kind'];
  /** Which examples the scores are on. A run that has not ended has only a training figure. */
  scoredOn: 'heldOut' | 'train';
  /** The run's reported score, and for bfloat16 that of the rounded weights. */
  scores: { float32: number; bfloat16?: number };
}

export async function exportWeights(
  home: Home,
  run: EvolveRun,
  { out, dtype }: ExportSettings,
): Promise<WeightsExport> {
  const { winner, scoredOn, score } = await winnerOf(run);
  const { settings, examples, model } = run.plan;
  if (dtype === 'bfloat16' && !(await isTrusted(home, run.plan.score))) {
    throw new InputError(
      `To score the rounded weights would run ${scoreName(run.plan.score)}, which was not named from this home. ` +
        `Export in float32, or from the home that started ${run.name}.`,
    );
  }
  const questions = await readList<Question>(
    home.store,
    scoredOn === 'heldOut' ? examples.heldOut : examples.validation,
  );
  const scores: WeightsExport['scores'] = { float32: score };

  const checkpoint = await pinnedBase(home, run.plan);
  const demand: Demand = {
    ...demandOf(checkpoint, settings, sequenceLengths(checkpoint, questions).longest),
    ...{ rounds: undefined, isDense: false, isIdle: dtype === 'float32', alternatives: [] },
    // This machine may be smaller than the one that the run was planned for.
    memory: settings.memory && Math.min(settings.memory, totalmem() / 1e9),
  };
  const limits = limitsOn(demand);

  await intoNewFolder(out, async (folder) => {
    const evaluator = await Evaluator.open(home, run, { checkpoint, engine: await Engine.open(checkpoint, limits) });
    let rounded: Engine | undefined;
    try {
      await evaluator.mean.at(winner);
      const evolved = new Map(evaluator.mean.space.specs.map((spec) => [spec.name, spec]));
      const [{ weights }, tensors] = [evaluator.engine, await checkpoint.tensors()];
      const changed: ChangedTensors = {
        has: (name) => evolved.has(name) || tensors.get(name)!.lora !== undefined,
        read: (name) =>
          evolved.has(name)
            ? weights.read(evolved.get(name)!)
            : weights.readBase({ name, shape: tensors.get(name)!.shape }),
      };
      const maxTokens = questions.reduce((most, question) => Math.max(most, question.maxTokens), 0);
      await writeCheckpoint(folder, { base: checkpoint, changed, precision: dtype, maxTokens });
      if (dtype === 'bfloat16') {
        // Read back from the files, in place of the float32 weights.
        evaluator.engine.close();
        rounded = await Engine.open(await Checkpoint.open({ id: folder }), { ...limits, evolving: [] });
        scores.bfloat16 = figures((await evaluator.ask(UNPERTURBED, questions, rounded))[0]).score;
      }
    } finally {
      rounded?.close();
      evaluator.close();
    }
    const { system, stop, maxTokens, arcPrompt } = settings;
    const usage = {
      base: model.revision && `${model.id}@${model.revision}`,
      ...{ system, stop, maxTokens, arcPrompt: run.plan.isArc ? arcPrompt : undefined },
      score: isBuiltIn(run.plan.score) ? run.plan.score.kind : undefined,
      ...{ extract: settings.extract, thinking: settings.thinking },
      thinkingTokens: questions[0].thinkingTokens || undefined,
      templateArguments: templateArguments(questions[0]),
      afterTemplate: questions[0].thinkingTokens === 0 ? checkpoint.tokenizer.thinkingEnd : undefined,
      [scoredOn]: scores[dtype],
    };
    await writeFile(join(folder, USAGE_FILE), `${JSON.stringify(usage, null, 2)}\n`);
  });
  return { run: run.name, out: resolve(out), dtype, winner: winner.kind, scoredOn, scores };
}

/** The run's winner, or the best so far of a run that has not ended. */
export async function winnerOf(
  run: EvolveRun,
): Promise<{ winner: Candidate; scoredOn: WeightsExport['scoredOn']; score: number }> {
  const state = await run.stateWithResult();
  const outcome = await outcomeOf(run, state);
  const winner = outcome?.winner ?? (await summaryOf(run, state.finished - 1)).champion;
  return outcome?.heldOut
    ? { winner, scoredOn: 'heldOut', score: outcome.heldOut.best.score }
    : { winner, scoredOn: 'train', score: outcome?.train.best.score ?? winner.standing.score };
}
