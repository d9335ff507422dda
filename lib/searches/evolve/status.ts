// What users are told of an `evolve` run, read from its records alone.
import { OPEN_ENDED, type RunProgress } from '../../progress.js';
import type { RunState, RunStatus } from '../../store/run.js';
import { counted } from '../../report/parts/words.js';
import type { Drift } from './baselines/drift.js';
import type { Comparison, Outcome } from './outcome.js';
import type { EvolvePlan } from './plan.js';
import { summaryOf } from './records.js';
import type { Candidate, EroSummary, EvolveRun, Sample } from './records.js';
import { unitName } from './work/sample.js';
import { scoreName, addCounts, type Counts } from '../../tasks/scores/scores.js';
import { missingSignal } from './signal.js';
import type { Calibration } from '../../ero/calibration.js';

export interface EvolveResult {
  run: string;
  kind: 'evolve';
  status: RunStatus;
  /** Scores of generated replies. `train` is on the validation examples, which selection saw. */
  base: { train: number | null; heldOut: number | null };
  best: { train: number | null; heldOut: number | null };
  /** Held-out scores that need no evolution. Both are null for ARC, and until the run is complete. */
  baselines: {
    /** Always replying with the commonest training answer. Null without answers. */
    commonest: number | null;
    /** The base with a few-shot prompt, on the part of the examples that `comparison.heldOut.fewShot` describes. */
    fewShot: number | null;
  };
  /** How far the winner has moved on unrelated prompts. Null until the run is complete. */
  drift: Drift | null;
  /** If the score told no members apart: the cause and the way out. */
  noSignal: string | null;
  /** The fitness that drove the search. Null where every member's score failed. */
  generations: { best: number | null; mean: number | null }[];
  /** Why the run failed, or what other than a total of generations ended it. */
  reason: string | null;
  /** Whether it failed because its input gave it nothing to follow, so that it cannot be resumed. */
  isRefused: boolean;
  model: string;
  /** The adapter that the run started from, which is part of its base. */
  adapter: string | null;
  score: string;
  fitness: EvolvePlan['fitness'];
  /** Whether the search saw ARC's test answers, so that every figure is a fit to them. */
  selectedOnTest: boolean;
  examples: Record<'train' | 'validation' | 'heldOut', number>;
  calibration: Omit<Calibration, 'deviations'> | null;
  /** Generations count from 1. */
  winner: { kind: Candidate['kind']; generation: number } | null;
  /** Null until the run is complete. */
  comparison: { train: Comparison; heldOut: Comparison | null } | null;
  /** Over the members' replies. */
  counts: Counts;
  settings: EvolvePlan['settings'];
}

export async function evolveResult(run: EvolveRun, state: RunState, status: RunStatus): Promise<EvolveResult> {
  const { settings, examples, model, score, fitness } = run.plan;
  const summaries = await run.summaries<EroSummary>(state.finished);
  // Both come before the first generation, so after it their absence is damage.
  const early = <T>(name: string): Promise<T | undefined> =>
    state.finished > 0 ? run.records.read(name) : run.records.find(name);
  const [calibration, base] = [await early<Calibration>('calibration'), await early<Candidate>('base')];
  const outcome = await outcomeOf(run, state);
  const winner = outcome?.winner ?? summaries.at(-1)?.champion ?? base;
  const scores = (side: 'base' | 'best', candidate?: Candidate): EvolveResult['base'] => ({
    train: outcome?.train[side].score ?? candidate?.standing.score ?? null,
    heldOut: outcome?.heldOut?.[side].score ?? null,
  });
  const counts = addCounts(summaries.map(({ counts }) => counts));
  return {
    run: run.name,
    kind: 'evolve',
    status,
    base: scores('base', base),
    best: scores('best', winner),
    baselines: {
      commonest: outcome?.heldOut?.commonest?.score ?? null,
      fewShot: outcome?.heldOut?.fewShot?.score ?? null,
    },
    drift: outcome?.drift ?? null,
    noSignal: missingSignal(run.plan, summaries, counts),
    generations: summaries.map(({ fitness }) => ({ best: fitness?.best ?? null, mean: fitness?.mean ?? null })),
    reason: (status === 'failed' ? state.failure : state.stop) ?? null,
    isRefused: status === 'failed' && (await run.records.find('refusal')) !== undefined,
    model: model.id,
    adapter: run.plan.adapter?.id ?? null,
    score: scoreName(score),
    fitness,
    selectedOnTest: settings.selectOn === 'test',
    examples: {
      train: examples.train.length,
      validation: examples.validation.length,
      heldOut: examples.heldOut.length,
    },
    calibration: calibration
      ? { sigma: calibration.sigma, step: calibration.step, rounding: calibration.rounding }
      : null,
    winner: winner ? { kind: winner.kind, generation: winner.kind === 'base' ? 0 : winner.generation + 1 } : null,
    comparison: outcome ? { train: outcome.train, heldOut: outcome.heldOut } : null,
    counts,
    settings: { ...settings, generations: state.generations },
  };
}

export async function outcomeOf(run: EvolveRun, { isComplete, finished }: RunState): Promise<Outcome | undefined> {
  return isComplete ? run.outcome(finished).read<Outcome>('result') : undefined;
}

export async function evolveProgress(run: EvolveRun, state: RunState): Promise<RunProgress> {
  const { finished, generations, stop } = state;
  const { population, selectOn, noise } = run.plan.settings;
  const last = finished > 0 ? await summaryOf(run, finished - 1) : undefined;
  const champion = last?.champion ?? (await run.records.find<Candidate>('base'));
  const sample = await run.generation(finished).find<Sample>('sample');
  const names = await run.generation(finished).names();
  const scored = sample?.units.flatMap((units, island) =>
    units.filter((_, unit) => names.includes(unitName(island, unit))),
  );
  const hasEnded = stop !== undefined || finished >= generations;
  const best = [
    champion && `best ${champion.standing.score.toFixed(3)} (${selectOn === 'test' ? 'fit to test' : 'training'})`,
    last?.fitness && `fitness ${last.fitness.mean.toFixed(3)}`,
    last?.counts.failed && `${last.counts.failed} scores failed`,
  ];
  const opening = noise === 'sampled' ? 'scoring the base' : 'calibrating, and scoring the base';
  return {
    run: run.name,
    stage: hasEnded ? 'scoring the winner and the baselines' : champion ? undefined : opening,
    done: finished + (scored?.flat().length ?? 0) / (population + 1),
    generations,
    unit: 'members',
    perGeneration: population,
    best: best.filter(Boolean).join(', '),
  };
}

/** The choices made for a run. The list grows when the run has been calibrated. */
export async function evolveNotes(run: EvolveRun): Promise<string[]> {
  const { settings, examples, model, score, fitness, notes } = run.plan;
  const { maxTokens, epsilon } = settings;
  const calibration = await run.records.find<Calibration>('calibration');
  const rounding = calibration?.rounding;
  const validation = examples.validation.hash === examples.train.hash ? 'the same' : examples.validation.length;
  const values = [
    calibration?.sigma.gains && `σ ${calibration.sigma.gains} on gains`,
    calibration?.sigma.matrices && `σ ${calibration.sigma.matrices} on matrices`,
    epsilon && `ε ${epsilon}`,
    calibration?.step && `step ${calibration.step}`,
  ].filter(Boolean);
  return [
    `Model: ${model.id}`,
    ...(run.plan.adapter ? [`Adapter: ${run.plan.adapter.id}, which the base's figures include`] : []),
    `Examples: ${examples.train.length} to train on, ${validation} to pick the winner, ${examples.heldOut.length} held out`,
    `Score: ${scoreName(score)}${maxTokens ? `, on replies of up to ${maxTokens} tokens` : ''}` +
      (fitness === 'score' ? '' : "; the search follows the answers' log-probability"),
    `Search: ${searchWords(run.plan)}${settings.shuffleFitness ? ', fitness shuffled' : ''}`,
    ...(settings.readout && fitness !== 'score'
      ? ["Readout: before each validation, the last layer's last matrix is fitted directly to the training answers"]
      : []),
    ...(settings.generations === OPEN_ENDED ? ['Length: until the validation score stops improving'] : []),
    ...notes,
    ...(values.length > 0 ? [`Noise: ${values.join(', ')}`] : []),
    ...(rounding ? [roundingNote(rounding)] : []),
  ];
}

function searchWords({ settings }: EvolvePlan): string {
  const { population, islands, batch, noise, layers = 'all', update } = settings;
  const size = `${population} members on ${counted(islands, 'island')}, ${counted(batch, 'prompt')} a generation`;
  return noise === 'sampled'
    ? `${size}, sampled noise: members draw their tokens, and the last layer's last matrix is fitted to the best replies`
    : `${size}, ${noise} noise${layers === 'all' ? '' : ` in layers ${layers}`}, ${update} update`;
}

function roundingNote({ isUsed, agreement }: NonNullable<Calibration['rounding']>): string {
  if (agreement === undefined) return 'Members reply in reduced precision, and every reported score is in float32';
  return isUsed
    ? `Members are ranked in reduced precision, which correlates with float32 at ${agreement}`
    : `Members are ranked in float32, as reduced precision correlates with it only at ${agreement}`;
}

/** As a page shows them. A run that ends when validation stops improving has no total of generations. */
export function shownSettings({ settings }: EvolveResult): Record<string, unknown> {
  return { ...settings, generations: settings.generations === OPEN_ENDED ? 'open-ended' : settings.generations };
}
