// Writes a run's winner as a whole checkpoint or as an adapter, with its model card and its curves.
import { writeFile } from 'node:fs/promises';
import { totalmem } from 'node:os';
import { join, resolve } from 'node:path';
import { Engine } from '../../engine/engine.js';
import { limitsOn, type Demand } from '../../engine/placement.js';
import { UNPERTURBED } from '../../engine/population.js';
import { demandOf } from '../../ero/evolving.js';
import { InputError } from '../../errors.js';
import { intoNewFolder } from '../../folder.js';
import type { Home } from '../../home.js';
import { Adapter } from '../../model/adapter/adapter.js';
import { pinnedBase } from '../../model/adapter/stored.js';
import { writeAdapter } from '../../model/adapter/writing.js';
import { Checkpoint } from '../../model/checkpoint.js';
import { writeCheckpoint } from '../../model/export.js';
import { templateArguments } from '../../model/tokenizer.js';
import { readList } from '../../store/list.js';
import type { RunState } from '../../store/run.js';
import type { Question } from '../../tasks/example.js';
import { sequenceLengths } from '../../tasks/questions.js';
import { isBuiltIn, scoreName } from '../../tasks/scores/scores.js';
import { isTrusted } from '../../tasks/scores/trust.js';
import { adapterOf, type Winner } from './export/adapter.js';
import { modelCard } from './export/card.js';
import { CURVES_FILE, curvesOf } from './export/curves.js';
import { CARD_FILE, USAGE_FILE, type WeightsExport } from './export/files.js';
import { figures } from './outcome.js';
import type { EvolvePlan } from './plan.js';
import { summaryOf, type Candidate, type EvolveRun } from './records.js';
import type { ExportSettings } from './settings.js';
import { evolveResult, outcomeOf } from './status.js';
import { Evaluator } from './work/evaluator.js';

export async function exportWeights(home: Home, run: EvolveRun, given: ExportSettings): Promise<WeightsExport> {
  const { out, dtype } = given;
  const { plan } = run;
  const { winner, scoredOn, score, state } = await winnerOf(run);
  // Files that are not the run's weights to the bit are loaded back and scored.
  const rescored = given.adapter ? 'adapter' : dtype === 'bfloat16' ? dtype : undefined;
  if (rescored && !(await isTrusted(home, plan.score))) {
    throw new InputError(
      `To score the ${given.adapter ? 'adapter' : 'rounded weights'} would run ${scoreName(plan.score)}, which was not named from this home. ` +
        `Export in float32${given.adapter ? ' without --adapter' : ''}, or from the home that started ${run.name}.`,
    );
  }
  const split = scoredOn === 'heldOut' ? 'heldOut' : 'validation';
  const questions = await readList<Question>(home.store, plan.examples[split]);
  const checkpoint = await pinnedBase(home, plan);
  const demand: Demand = {
    ...demandOf(checkpoint, plan.settings, sequenceLengths(checkpoint, questions).longest),
    ...{ rounds: undefined, isDense: false, isIdle: !rescored, alternatives: [] },
    // This machine may be smaller than the one that the run was planned for.
    memory: plan.settings.memory && Math.min(plan.settings.memory, totalmem() / 1e9),
  };
  const limits = limitsOn(demand);
  const exported: WeightsExport = {
    ...{ run: run.name, out: resolve(out), dtype, adapter: null },
    ...{ winner: winner.kind, scoredOn, scores: { float32: score } },
  };

  await intoNewFolder(out, async (folder) => {
    const evaluator = await Evaluator.open(home, run, { checkpoint, engine: await Engine.open(checkpoint, limits) });
    let reloaded: Engine | undefined;
    try {
      const changed = await tensorsAt(evaluator, winner);
      if (given.adapter) {
        const { changes, ...compression } = await adapterOf(evaluator, changed, given.rank);
        await writeAdapter(folder, checkpoint, changes, dtype);
        exported.adapter = { base: checkpoint.id, ...compression };
      } else {
        const maxTokens = questions.reduce((most, question) => Math.max(most, question.maxTokens), 0);
        await writeCheckpoint(folder, { base: checkpoint, changed, precision: dtype, maxTokens });
      }
      if (rescored) {
        // As in the run's own figure, a reply with no score counts against the model where the base has one.
        const base = await evaluator.baseReplies(split);
        evaluator.engine.close();
        const plain = checkpoint.adapted?.plain ?? checkpoint;
        const written = await (given.adapter
          ? plain.with(await Adapter.open(folder))
          : Checkpoint.open({ id: folder }));
        reloaded = await Engine.open(
          written,
          limitsOn({ ...demand, architecture: written.architecture, evolving: [] }),
        );
        exported.scores[rescored] = figures((await evaluator.ask(UNPERTURBED, questions, reloaded))[0], base).score;
      }
    } finally {
      reloaded?.close();
      evaluator.close();
    }
    const usage = { ...usageOf(plan, checkpoint, questions[0]), [scoredOn]: exported.scores[rescored ?? 'float32'] };
    const result = await evolveResult(run, state, state.isComplete ? 'completed' : 'paused');
    const texts = {
      [USAGE_FILE]: `${JSON.stringify(usage, null, 2)}\n`,
      [CARD_FILE]: modelCard(plan, result, exported),
      [CURVES_FILE]: curvesOf(await run.records.read('base'), await run.summaries(state.finished)),
    };
    for (const [name, text] of Object.entries(texts)) await writeFile(join(folder, name), text);
  });
  return exported;
}

/** Moves an evaluator's weights to the winner. */
async function tensorsAt({ mean, engine: { weights }, checkpoint }: Evaluator, winner: Candidate): Promise<Winner> {
  await mean.at(winner);
  const evolved = new Set(mean.space.specs.map(({ name }) => name));
  const tensors = await checkpoint.tensors();
  return {
    hasEvolved: (name) => evolved.has(name),
    has: (name) => evolved.has(name) || tensors.get(name)!.lora !== undefined,
    read(name) {
      const spec = { name, shape: tensors.get(name)!.shape };
      return evolved.has(name) ? weights.read(spec) : weights.readBase(spec);
    },
  };
}

function usageOf({ model, settings, score, isArc }: EvolvePlan, { tokenizer }: Checkpoint, question: Question): object {
  const { system, stop, maxTokens, arcPrompt, extract, thinking } = settings;
  return {
    base: model.revision && `${model.id}@${model.revision}`,
    ...{ system, stop, maxTokens, arcPrompt: isArc ? arcPrompt : undefined },
    score: isBuiltIn(score) ? score.kind : undefined,
    ...{ extract, thinking },
    thinkingTokens: question.thinkingTokens || undefined,
    templateArguments: templateArguments(question),
    afterTemplate: question.thinkingTokens === 0 ? tokenizer.thinkingEnd : undefined,
  };
}

/** The run's winner, or the best so far of a run that has not ended. */
export async function winnerOf(
  run: EvolveRun,
): Promise<{ winner: Candidate; scoredOn: WeightsExport['scoredOn']; score: number; state: RunState }> {
  const state = await run.stateWithResult();
  const outcome = await outcomeOf(run, state);
  const winner = outcome?.winner ?? (await summaryOf(run, state.finished - 1)).champion;
  return outcome?.heldOut
    ? { winner, state, scoredOn: 'heldOut', score: outcome.heldOut.best.score }
    : { winner, state, scoredOn: 'train', score: outcome?.train.best.score ?? winner.standing.score };
}
