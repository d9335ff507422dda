// ERO as units of work. Each depends only on the seed and on earlier records, and returns its record if there is one.
import type { Population } from '../engine/population.js';
import { PermanentError } from '../errors.js';
import type { Home } from '../home.js';
import { Random } from '../random.js';
import { mean, spread } from '../statistics.js';
import type { BaseModel } from './base-model.js';
import { stepAt } from './calibration.js';
import type { Offset } from './draws.js';
import { Evaluator } from './evaluator.js';
import { GuidedNoise } from './guided/noise.js';
import { guidedUpdate } from './guided/update.js';
import { compare, type Outcome } from './outcome.js';
import { BASE, joined, summaryOf } from './records.js';
import type { Candidate, EroSummary, EvolveRun, Point, Standing, UnitResult } from './records.js';
import { sample, unitName } from './sample.js';
import { countsOf, scoreName, scoresOf, type Judged } from './scores.js';
import { eliteUpdate, memberFitness, memberOffset, ranked, weightedUpdate, type Fitness } from './selection.js';

/** Takes one call at a time. */
export class EroSearch {
  private constructor(
    readonly run: EvolveRun,
    readonly evaluator: Evaluator,
  ) {}

  static async open(home: Home, run: EvolveRun, base?: BaseModel): Promise<EroSearch> {
    return new EroSearch(run, await Evaluator.open(home, run, base));
  }

  /** Validates the base, which is the first best ever. */
  async prepare(): Promise<Candidate> {
    return this.run.records.once<Candidate>('base', async () => {
      const replies = await this.baseReplies('validation');
      return { ...BASE, kind: 'base', standing: this.standing(replies) };
    });
  }

  async evaluate(generation: number, island: number, unit: number): Promise<void> {
    await this.run.generation(generation).once(unitName(island, unit), async () => {
      const { batch, units } = await sample(this.run, generation);
      const offsets = units[island][unit].map((member) => memberOffset(this.run.plan.settings, member));
      return this.evaluator.fitness(generation, offsets, batch);
    });
  }

  /** Turns a generation's fitness into the next mean, and every few generations looks for a new best ever. */
  async aggregate(generation: number): Promise<EroSummary> {
    return this.run.generation(generation).once<EroSummary>('summary', async () => {
      const { settings } = this.run.plan;
      const members = await this.gather(generation);
      const { fitness, counts } = members;
      const { update, step } = await this.update(generation, members);
      const top = ranked(fitness).at(0) ?? null;

      let { champion, origin } =
        generation > 0 ? await summaryOf(this.run, generation - 1) : { champion: await this.prepare(), origin: 0 };
      await this.evaluator.mean.snapshot(generation, champion.generation);
      let validated: EroSummary['validated'];
      if ((generation + 1) % settings.validateEvery === 0) {
        const candidates = await this.candidates(generation, top, update);
        validated = Object.fromEntries(candidates.map(({ kind, standing }) => [kind, standing.score]));
        champion = candidates.reduce(better, champion);
        const lastGain = Math.max(origin, champion.kind === 'base' ? 0 : champion.generation + 1);
        if (settings.restartAfter > 0 && generation + 1 - lastGain >= settings.restartAfter) origin = generation + 1;
      }

      const means = fitness.map(memberFitness).filter((value) => value !== null);
      const hasArrived = champion.standing.failed === 0 && champion.standing.score >= (settings.stopAt ?? Infinity);
      return {
        fitness: top === null ? null : { best: memberFitness(fitness[top])!, mean: mean(means), spread: spread(means) },
        counts,
        update,
        step,
        origin,
        champion,
        top,
        validated,
        stop: hasArrived ? `the validation score reached ${settings.stopAt}` : undefined,
      };
    });
  }

  /** Picks the winner. Only then are the held-out examples read. */
  async finish(generations: number): Promise<void> {
    const records = this.run.outcome(generations);
    await records.once<Outcome>('result', async () => {
      const { champion, top, update } = await summaryOf(this.run, generations - 1);
      // This last validation stays out of the summary, so that an extended run equals one that was longer from the start.
      const winner = (await this.candidates(generations - 1, top, update)).reduce(better, champion);
      // A member was validated with its noise added on the fly, so it is scored again as it will be exported.
      const earlier = winner.kind === 'mean' ? this.run.generation(winner.generation).at('mean') : undefined;
      const best = (split: 'validation' | 'heldOut'): Promise<Judged[]> =>
        winner.kind === 'base'
          ? this.baseReplies(split)
          : this.evaluator.replies(records, split, () => this.evaluator.writtenOut(winner), earlier);
      const evolved = { validation: await best('validation'), heldOut: await best('heldOut') };
      const against = async (split: 'validation' | 'heldOut'): Promise<Outcome['heldOut']> => {
        const questions = await this.evaluator.questions(split);
        return questions.length > 0 ? compare(questions, await this.baseReplies(split), evolved[split]) : null;
      };
      return { winner, train: (await against('validation'))!, heldOut: await against('heldOut') };
    });
  }

  close(): void {
    this.evaluator.close();
  }

  /** Every member's fitness, in the order of their numbers. */
  private async gather(generation: number): Promise<UnitResult> {
    const { settings, score } = this.run.plan;
    const results: UnitResult[] = [];
    for (const [island, units] of (await sample(this.run, generation)).units.entries()) {
      for (const unit of units.keys()) results.push(await this.run.generation(generation).read(unitName(island, unit)));
    }
    const { fitness, segments, leaders, counts } = joined(results);
    const hasOnlyFailed = generation === 0 && counts.failed === fitness.flat().length;
    if (hasOnlyFailed && (await this.baseReplies('validation')).every((reply) => reply.score === null)) {
      throw new PermanentError(
        `The score ${scoreName(score)} failed on every reply so far, first because ${counts.firstError}\n` +
          'Have it return a low score for a reply that it cannot read, and start a new run.',
      );
    }
    const dealt = (rows: Fitness): Fitness =>
      settings.shuffleFitness ? new Random(settings.seed, 'control', generation).shuffled(rows) : rows;
    return { fitness: dealt(fitness), segments: segments && dealt(segments), leaders, counts };
  }

  private async update(generation: number, members: UnitResult): Promise<Pick<EroSummary, 'update' | 'step'>> {
    const { run, evaluator } = this;
    const { noise, calibration } = evaluator;
    const { settings } = run.plan;
    if (noise instanceof GuidedNoise) return guidedUpdate(run, evaluator, noise, generation, members);
    if (settings.update === 'elite') return { update: eliteUpdate(settings, members.fitness) };
    return { update: weightedUpdate(settings, members.fitness, stepAt(calibration.step!, generation)) };
  }

  /** The generation's top member and its new mean, validated. */
  private async candidates(generation: number, top: number | null, update: Offset): Promise<Candidate[]> {
    const validate = async (
      kind: Candidate['kind'],
      point: Point,
      model: () => Promise<Population>,
    ): Promise<Candidate> => {
      const replies = await this.evaluator.replies(this.run.generation(generation).at(kind), 'validation', model);
      return { ...point, kind, standing: this.standing(replies) };
    };
    const candidates: Candidate[] = [];
    const { fitness, settings } = this.run.plan;
    // Here the mean learns from every member and soon passes them all, so none is worth the time.
    const isMeanAhead =
      fitness === 'log-probability' && settings.update === 'weighted' && settings.members === 'independent';
    // A guided member is no model that could be exported.
    if (top !== null && !isMeanAhead && settings.noise !== 'guided') {
      const member = { generation, offset: memberOffset(settings, top) };
      candidates.push(await validate('member', member, () => this.evaluator.member(member)));
    }
    const next = { generation, offset: update };
    // First, so that a member must beat it to win.
    return [await validate('mean', next, () => this.evaluator.writtenOut(next)), ...candidates];
  }

  private baseReplies(split: 'validation' | 'heldOut'): Promise<Judged[]> {
    return this.evaluator.replies(this.run.records.at('base'), split, () => this.evaluator.writtenOut(BASE));
  }

  private standing(replies: Judged[]): Standing {
    const closeness = this.run.plan.score.kind === 'exact' ? mean(replies.map((reply) => reply.levenshtein!)) : 0;
    return { failed: countsOf(replies).failed, score: mean(scoresOf(replies)), closeness };
  }
}

/** The holder keeps its place in a tie. A failed score is worse than any other. */
function better(holder: Candidate, challenger: Candidate): Candidate {
  const [a, b] = [holder.standing, challenger.standing];
  return (a.failed - b.failed || b.score - a.score || b.closeness - a.closeness) > 0 ? challenger : holder;
}
