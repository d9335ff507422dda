// A run's model, loaded: it scores members and candidates, and can be moved to any point of the run.
import { join } from 'node:path';
import { Overflow } from '../../../engine/decoding/step.js';
import type { Engine } from '../../../engine/engine.js';
import { UNPERTURBED, type Population } from '../../../engine/population.js';
import { generateReplies, tokenizeRequest, type Reply } from '../../../engine/replies.js';
import type { ForcedRequest } from '../../../engine/requests.js';
import { calibrate, PROBE_PROMPTS, type Calibration } from '../../../ero/calibration.js';
import type { Offset } from '../../../ero/draws.js';
import { decodeDirection, type Direction, type StoredDirection } from '../../../ero/guided/direction.js';
import { GuidedNoise, segmentsOf } from '../../../ero/guided/noise.js';
import { BASE, Mean, type Point } from '../../../ero/mean.js';
import { WeightSpaceNoise, type Noise } from '../../../ero/noise.js';
import { withReadout } from '../../../ero/readout/space.js';
import { SampledNoise } from '../../../ero/sampled.js';
import { Snapshots } from '../../../ero/snapshots.js';
import type { Home } from '../../../home.js';
import type { Checkpoint } from '../../../model/checkpoint.js';
import { Random } from '../../../random.js';
import { mean, sum } from '../../../statistics.js';
import { readList } from '../../../store/list.js';
import { numbered, type Records } from '../../../store/records.js';
import { afterOpening, rightReply } from '../../../tasks/answers.js';
import { promptOf, type Question } from '../../../tasks/example.js';
import { countsOf, isUnscored, Judge, type Judged } from '../../../tasks/scores/scores.js';
import type { Split } from '../../../tasks/splits.js';
import { joinUnits, bestReplies, summaryOf, type EvolveRun, type UnitResult } from '../records.js';
import { loadBase, type BaseModel } from './base-model.js';

export class Evaluator {
  readonly noise: Noise;
  readonly mean: Mean;
  /** Whether members are ranked in reduced precision. */
  readonly mayRound: boolean;
  private readonly judge: Judge;
  private lastDirection?: { generation: number; direction: Direction };

  private constructor(
    home: Home,
    private readonly run: EvolveRun,
    readonly checkpoint: Checkpoint,
    readonly engine: Engine,
    readonly calibration: Calibration,
  ) {
    const { settings, score, generator = 'stream' } = run.plan;
    const { deviations, rounding } = calibration;
    const directionOf = (generation: number): Promise<Direction> => this.direction(generation);
    const readoutOf = async (generation: number): Promise<Direction> =>
      decodeDirection(await run.generation(generation).read('readout'));
    this.noise =
      settings.noise === 'guided'
        ? new GuidedNoise(engine, { seed: settings.seed, segments: segmentsOf(run.plan) }, deviations, directionOf)
        : settings.noise === 'sampled'
          ? new SampledNoise(settings.seed)
          : new WeightSpaceNoise(engine, settings, deviations, generator);
    this.mean = new Mean(
      (generation) => summaryOf(run, generation),
      engine.weights,
      settings.readout ? withReadout(engine, settings, this.noise, readoutOf) : this.noise,
      new Snapshots(join(home.folder, 'snapshots', run.header.id), engine),
    );
    this.mayRound = engine.limits.canRound && rounding?.isUsed === true;
    this.judge = new Judge(score);
  }

  /** Calibrates the run if that has not been done. The base model is loaded unless given, and the evaluator changes its weights. */
  static async open(home: Home, run: EvolveRun, given?: BaseModel): Promise<Evaluator> {
    const { examples, settings } = run.plan;
    const { checkpoint, engine } = given ?? (await loadBase(home, run));
    const calibration = await run.records.once('calibration', async () => {
      // Recorded updates mean what they do only under the calibration that they were made with.
      if ((await run.state()).finished > 0) return run.records.read<Calibration>('calibration');
      const chosen = new Random(settings.seed, 'probe').indices(examples.train.length, PROBE_PROMPTS);
      const questions = await readList<Question>(home.store, examples.train, chosen);
      const requests = questions.map((question) =>
        tokenizeRequest(checkpoint.tokenizer, { ...question, stop: settings.stop }),
      );
      return calibrate(run.plan, engine, requests);
    });
    return new Evaluator(home, run, checkpoint, engine, calibration);
  }

  questions(split: Split, chosen?: number[]): Promise<Question[]> {
    return readList<Question>(this.run.records.store, this.run.plan.examples[split], chosen);
  }

  /** A generation's guided direction, which `fit` makes if it is not recorded yet. The last one is kept decoded. */
  async direction(generation: number, fit?: () => Promise<StoredDirection>): Promise<Direction> {
    if (this.lastDirection?.generation !== generation) {
      const records = this.run.generation(generation);
      const stored = await (fit ? records.once('direction', fit) : records.read<StoredDirection>('direction'));
      this.lastDirection = { generation, direction: decodeDirection(stored) };
    }
    return this.lastDirection.direction;
  }

  /** The fitness of some of a generation's members on its batch of training examples. */
  async fitness(generation: number, offsets: Offset[], batch: number[]): Promise<UnitResult> {
    const questions = await this.questions('train', batch);
    const results: UnitResult[] = [];
    const { holdsMember } = this.engine.limits;
    for (const [index, population] of this.noise.populations(generation, offsets).entries()) {
      // With no room beside the mean, a dense member in float32 takes its place.
      const inPlace = async (): Promise<UnitResult> =>
        this.populationFitness(
          await this.writtenOut({ generation, offset: offsets[index] }),
          questions,
          generation,
          false,
        );
      if (!holdsMember && !this.mayRound) {
        results.push(await inPlace());
        continue;
      }
      await this.mean.at({ generation, offset: [] });
      results.push(
        await this.populationFitness(population, questions, generation).catch((error) =>
          error instanceof Overflow ? inPlace() : Promise.reject(error),
        ),
      );
    }
    return joinUnits(results);
  }

  /** The fitness of a population around the weights that the engine holds now. */
  async populationFitness(
    members: Population,
    questions: Question[],
    generation: number,
    mayRound = this.mayRound,
  ): Promise<UnitResult> {
    const population = { ...members, mayRound };
    if (this.run.plan.fitness === 'log-probability') return this.logProbabilities(population, questions);
    const generated = await this.generate(population, questions);
    const progress = { step: generation, steps: Math.max(generation + 1, this.run.plan.settings.generations) };
    const judged = await this.judge.judgeAll(questions, generated, progress);
    const replies = judged.map((row) => row.map(({ score, output }) => ({ score, output })));
    return {
      fitness: judged.map((row) => row.map((reply) => (isUnscored(reply) ? 'unscored' : reply.score))),
      leaders: bestReplies(replies),
      tokens: population.sampling && generated.map((row) => row.map(({ tokens }) => tokens!)),
      counts: countsOf(judged.flat()),
    };
  }

  /** The model at a point, with its weights written out as `export` writes them. */
  async writtenOut(point: Point): Promise<Population> {
    await this.mean.at(point);
    return UNPERTURBED;
  }

  /** One member, leaving the mean where it is if there is room. */
  async member(point: Point): Promise<Population> {
    if (!this.engine.limits.holdsMember) return this.writtenOut(point);
    await this.mean.at({ ...point, offset: [] });
    return this.noise.populations(point.generation, [point.offset])[0];
  }

  /** A model's judged replies to a split, recorded a page at a time. A page that `earlier` holds is copied, and `model` is called only if one is missing. */
  async replies(
    records: Records,
    split: Split,
    model: () => Promise<Population>,
    earlier?: Records,
  ): Promise<Judged[]> {
    const { unitSizes } = this.run.plan;
    const questions = await this.questions(split);
    let made: Promise<Population> | undefined;
    const pages: Judged[][] = [];
    for (let first = 0; first < questions.length; first += unitSizes.replies) {
      const page = questions.slice(first, first + unitSizes.replies);
      const work = async (): Promise<Judged[]> =>
        (await earlier?.at(split).find<Judged[]>(numbered(first))) ??
        (await this.ask(await (made ??= model()), page))[0];
      pages.push(await records.at(split).once(numbered(first), work));
    }
    return pages.flat();
  }

  baseReplies(split: Split): Promise<Judged[]> {
    return this.replies(this.run.records.at('base'), split, () => this.writtenOut(BASE));
  }

  /** Judged replies as [member][question]. */
  async ask(population: Population, questions: Question[], engine: Engine = this.engine): Promise<Judged[][]> {
    return this.judge.judgeAll(questions, await this.generate(population, questions, engine));
  }

  /** One model's replies to `prompts`, judged as replies to the questions that those stand for. */
  async askAs(model: Population, questions: Question[], prompts: Question[], moreStops: string[]): Promise<Judged[]> {
    const [replies] = await this.generate(model, prompts, this.engine, moreStops);
    return this.judge.judge(questions, replies);
  }

  /** One text, judged as the reply to every question. */
  judgeConstantReply(text: string, questions: Question[]): Promise<Judged[]> {
    // The text is an answer already, so no pattern has to find one in it.
    const plain = questions.map((question) => ({ ...question, extract: undefined }));
    return this.judgeTexts(Array(plain.length).fill(text), plain);
  }

  /** One text for each question, judged as a reply to it. */
  judgeTexts(texts: string[], questions: Question[]): Promise<Judged[]> {
    const replies = this.answers(questions, texts).map(({ reply: tokens }, index) => ({
      text: afterOpening(questions[index], texts[index]),
      cutOff: false,
      tokens,
    }));
    return this.judge.judge(questions, replies);
  }

  close(): void {
    this.judge.close();
    this.engine.close();
  }

  /** The questions' answers as tokens, or other replies in their place. */
  answers(questions: Question[], replies?: string[]): ForcedRequest[] {
    const { tokenizer } = this.checkpoint;
    return questions.map((question, index) => {
      const { messages, maxTokens } = question;
      const text = afterOpening(question, replies?.[index] ?? rightReply(question)!);
      return {
        prompt: tokenizer.prompt(messages, question),
        reply: tokenizer.reply(messages, text, question).slice(0, maxTokens),
      };
    });
  }

  private generate(
    population: Population,
    questions: Question[],
    engine: Engine = this.engine,
    moreStops: string[] = [],
  ): Promise<Reply[][]> {
    const stop = [...this.run.plan.settings.stop, ...moreStops];
    const requests = questions.map((question) => ({ ...promptOf(question), maxTokens: question.maxTokens, stop }));
    return generateReplies(engine, this.checkpoint.tokenizer, population, requests);
  }

  /** Fitness as the mean log-probability of an answer's tokens. */
  private async logProbabilities(population: Population, questions: Question[]): Promise<UnitResult> {
    const tokens = await this.engine.teacherForce(
      population,
      this.answers(questions),
      ({ logProbability }) => logProbability,
    );
    const finite = (value: number): number | null => (Number.isFinite(value) ? value : null);
    const fitness = tokens.map((row) => row.map(mean).map(finite));
    const failed = fitness.flat().filter((value) => value === null).length;
    const firstError = failed > 0 ? 'a log-probability was not finite' : undefined;
    const count = segmentsOf(this.run.plan);
    const segmented = (reply: number[]): (number | null)[] =>
      Array.from({ length: count }, (_, segment) => finite(sum(reply.filter((_, token) => token % count === segment))));
    const segments = population.noise?.kind === 'outputs' ? tokens.map((row) => row.flatMap(segmented)) : undefined;
    return { fitness, segments, counts: { replies: 0, cutOff: 0, failed, firstError } };
  }
}
