// ERO as units of work. Each depends only on the seed and on earlier records, and returns its record if there is one.
import type { Population } from '../../../engine/population.js';
import { stepAt } from '../../../ero/calibration.js';
import type { Offset } from '../../../ero/draws.js';
import { GuidedNoise } from '../../../ero/guided/noise.js';
import { BASE, type Point } from '../../../ero/mean.js';
import { WeightSpaceNoise } from '../../../ero/noise.js';
import {
  imputeUnscored,
  eliteUpdate,
  memberFitness,
  memberOffset,
  rankMembers,
  weightedUpdate,
} from '../../../ero/selection.js';
import { PermanentError } from '../../../errors.js';
import type { Home } from '../../../home.js';
import { Random } from '../../../random.js';
import { mean, spread } from '../../../statistics.js';
import { countsOf, meanScore, scoresOf, type Judged } from '../../../tasks/scores/scores.js';
import { stopAfter } from '../ending.js';
import { referencesOf } from '../baselines/drift.js';
import type { Outcome } from '../outcome.js';
import {
  joinUnits,
  summaryOf,
  type Candidate,
  type EroSummary,
  type EvolveRun,
  type Standing,
  type UnitResult,
} from '../records.js';
import { neverWorks, obstacleInBase } from '../signal.js';
import type { BaseModel } from './base-model.js';
import { Evaluator } from './evaluator.js';
import { judgeWinner } from './finish.js';
import { guidedUpdate } from './guided-update.js';
import { anchorsOf, fittedToAnswers, sampledUpdate } from './readout.js';
import { sample, unitName } from './sample.js';

/** Takes one call at a time. */
export class EroSearch {
  private constructor(
    readonly run: EvolveRun,
    readonly evaluator: Evaluator,
  ) {}

  static async open(home: Home, run: EvolveRun, base?: BaseModel): Promise<EroSearch> {
    return new EroSearch(run, await Evaluator.open(home, run, base));
  }

  /** Validates the base, which is the first champion. */
  async prepare(): Promise<Candidate> {
    return this.run.records.once<Candidate>('base', async () => {
      const replies = await this.evaluator.baseReplies('validation');
      const obstacle = obstacleInBase(this.run.plan, replies);
      if (obstacle) await this.refuse(obstacle);
      if (this.run.plan.settings.readout) await anchorsOf(this.run, this.evaluator);
      await referencesOf(this.run, this.evaluator);
      return { ...BASE, kind: 'base', standing: await this.standing(replies) };
    });
  }

  async evaluate(generation: number, island: number, unit: number): Promise<void> {
    await this.run.generation(generation).once(unitName(island, unit), async () => {
      const { batch, units } = await sample(this.run, generation);
      const offsets = units[island][unit].map((member) => memberOffset(this.run.plan.settings, member));
      return this.evaluator.fitness(generation, offsets, batch);
    });
  }

  /** Turns a generation's fitness into the next mean, and every few generations looks for a new champion. */
  async aggregate(generation: number): Promise<EroSummary> {
    return this.run.generation(generation).once<EroSummary>('summary', async () => {
      const { settings } = this.run.plan;
      const members = await this.gather(generation);
      const { counts } = members;
      const fitness = imputeUnscored(members.fitness);
      const { update, step } = await this.update(generation, members);
      const top = rankMembers(fitness).at(0) ?? null;

      let { champion, origin } =
        generation > 0 ? await summaryOf(this.run, generation - 1) : { champion: await this.prepare(), origin: 0 };
      await this.evaluator.mean.snapshot(generation, champion.generation);
      let validated: EroSummary['validated'];
      // A fit to the answers may be all that a task needs, so that is seen at once.
      if ((generation + Number(!this.fitsAnswers)) % settings.validateEvery === 0) {
        const candidates = await this.candidates(generation, top, update);
        validated = Object.fromEntries(candidates.map(({ kind, standing }) => [kind, standing.score]));
        champion = await this.bestOf(champion, candidates);
        const lastGain = Math.max(origin, champion.kind === 'base' ? 0 : champion.generation + 1);
        if (settings.restartAfter > 0 && generation + 1 - lastGain >= settings.restartAfter) origin = generation + 1;
      }

      const means = fitness.map(memberFitness).filter((value) => value !== null);
      return {
        fitness: top === null ? null : { best: memberFitness(fitness[top])!, mean: mean(means), spread: spread(means) },
        counts,
        update,
        step,
        origin,
        champion,
        top,
        validated,
        stop: await stopAfter(this.run, generation, champion, validated !== undefined),
      };
    });
  }

  /** Picks the winner. Only then are the held-out examples read. */
  async finish(generations: number): Promise<void> {
    await this.run.outcome(generations).once<Outcome>('result', async () => {
      const { champion, top, update } = await summaryOf(this.run, generations - 1);
      // This last validation stays out of the summary, so that an extended run equals one that was longer from the start.
      const winner = await this.bestOf(champion, await this.candidates(generations - 1, top, update));
      return judgeWinner(this.run, this.evaluator, winner, generations);
    });
  }

  /** Ends a run whose input gives it nothing to follow. The replies that show it are recorded, so no resume can help. */
  private async refuse(reason: string): Promise<never> {
    await this.run.records.create('refusal', { reason });
    throw new PermanentError(reason);
  }

  private get fitsAnswers(): boolean {
    const { settings, fitness } = this.run.plan;
    return settings.readout && fitness === 'log-probability';
  }

  /** Every member's fitness, in the order of their numbers. */
  private async gather(generation: number): Promise<UnitResult> {
    const { settings } = this.run.plan;
    const results: UnitResult[] = [];
    for (const [island, units] of (await sample(this.run, generation)).units.entries()) {
      for (const unit of units.keys()) results.push(await this.run.generation(generation).read(unitName(island, unit)));
    }
    const { fitness, segments, ...rest } = joinUnits(results);
    const { counts } = rest;
    const hasOnlyFailed = generation === 0 && counts.failed === fitness.flat().length;
    if (hasOnlyFailed && (await this.evaluator.baseReplies('validation')).every((reply) => reply.score === null)) {
      await this.refuse(neverWorks(this.run.plan, counts));
    }
    const permuted = <Row>(rows: Row[]): Row[] =>
      settings.shuffleFitness ? new Random(settings.seed, 'control', generation).shuffled(rows) : rows;
    return { ...rest, fitness: permuted(fitness), segments: segments && permuted(segments) };
  }

  private async update(generation: number, members: UnitResult): Promise<Pick<EroSummary, 'update' | 'step'>> {
    const { run, evaluator } = this;
    const { noise, calibration } = evaluator;
    const { settings } = run.plan;
    if (noise instanceof GuidedNoise) return guidedUpdate(run, evaluator, noise, generation, members);
    if (settings.noise === 'sampled') return { update: await sampledUpdate(run, evaluator, generation, members) };
    const fitness = imputeUnscored(members.fitness);
    if (settings.update === 'elite') return { update: eliteUpdate(settings, fitness) };
    return { update: weightedUpdate(settings, fitness, stepAt(calibration.step!, generation)) };
  }

  /** The generation's top member and its new mean, validated. */
  private async candidates(generation: number, top: number | null, update: Offset): Promise<Candidate[]> {
    const validate = async (
      kind: Candidate['kind'],
      point: Point,
      model: () => Promise<Population>,
    ): Promise<Candidate> => {
      const replies = await this.evaluator.replies(this.run.generation(generation).at(kind), 'validation', model);
      return { ...point, kind, standing: await this.standing(replies) };
    };
    const candidates: Candidate[] = [];
    const { fitness, settings } = this.run.plan;
    // Here the mean learns from every member and soon passes them all, so none is worth the time.
    const isMeanAhead =
      fitness === 'log-probability' && settings.update === 'weighted' && settings.members === 'independent';
    // A guided or sampled member is no model that could be exported.
    if (top !== null && !isMeanAhead && this.evaluator.noise instanceof WeightSpaceNoise) {
      const member = { generation, offset: memberOffset(settings, top) };
      candidates.push(await validate('member', member, () => this.evaluator.member(member)));
    }
    const moved = { generation, offset: update };
    const next = this.fitsAnswers ? await fittedToAnswers(this.run, this.evaluator, moved) : moved;
    // First, so that a member must beat it to win.
    return [await validate('mean', next, () => this.evaluator.writtenOut(next)), ...candidates];
  }

  private async standing(replies: Judged[]): Promise<Standing> {
    const closeness = this.run.plan.score.kind === 'exact' ? mean(replies.map((reply) => reply.levenshtein!)) : 0;
    const { failed, unscored } = countsOf(replies);
    const rivals = unscored ? [await this.evaluator.baseReplies('validation')] : [];
    return { failed, score: meanScore(scoresOf(replies, ...rivals)), closeness, unscored };
  }

  /** The champion keeps its place in a tie. A failed score is worse than any other. */
  private async bestOf(champion: Candidate, challengers: Candidate[]): Promise<Candidate> {
    for (const challenger of challengers) {
      const [a, b] = [champion.standing, challenger.standing];
      let gain = b.score - a.score;
      if (a.unscored || b.unscored) {
        const [held, offered] = [await this.validationOf(champion), await this.validationOf(challenger)];
        gain = meanScore(scoresOf(offered, held)) - meanScore(scoresOf(held, offered));
      }
      if ((a.failed - b.failed || gain || b.closeness - a.closeness) > 0) champion = challenger;
    }
    return champion;
  }

  /** The replies that were recorded when it was validated. */
  private validationOf(candidate: Candidate): Promise<Judged[]> {
    const { kind, generation } = candidate;
    if (kind === 'base') return this.evaluator.baseReplies('validation');
    const records = this.run.generation(generation).at(kind);
    return this.evaluator.replies(records, 'validation', () => this.evaluator.writtenOut(candidate));
  }
}
