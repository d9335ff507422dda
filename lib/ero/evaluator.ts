// A run's model, loaded: it scores members and candidates, and can be moved to any point of the run.
import { join } from 'node:path';
import type { Home } from '../home.js';
import { tensorSpecs } from '../model/architecture.js';
import type { Checkpoint } from '../model/checkpoint.js';
import type { Decoder } from '../model/decoder.js';
import { alone, type Population } from '../model/population.js';
import { generateReplies, inTokens } from '../model/replies.js';
import { Weights } from '../model/weights.js';
import { Random } from '../random.js';
import { mean } from '../statistics.js';
import { readList } from '../store/list.js';
import { numbered, type Records } from '../store/records.js';
import { loadBase, type BaseModel } from './base-model.js';
import { calibrate, PROBE_PROMPTS } from './calibration.js';
import type { Question } from './example.js';
import { Mean } from './mean.js';
import { Noise, type Offset } from './noise.js';
import { addCounts, type Calibration, type EvolveRun, type Point, type UnitResult } from './records.js';
import { countsOf, Judge, type Judged } from './scores.js';
import { Snapshots } from './snapshots.js';
import type { Split } from './splits.js';

export class Evaluator {
  private readonly judge: Judge;
  private readonly noise: Noise;
  readonly mean: Mean;
  /** Where a dense member is written out. */
  private readonly scratch = new Weights();

  private constructor(
    private readonly home: Home,
    private readonly run: EvolveRun,
    readonly checkpoint: Checkpoint,
    private readonly engine: Decoder,
    readonly calibration: Calibration,
    private readonly canRound: boolean,
    base: Weights,
  ) {
    const snapshots = new Snapshots(join(home.folder, 'snapshots', run.header.id));
    this.judge = new Judge(run.plan.score);
    this.noise = new Noise(run.plan.settings, tensorSpecs(checkpoint.architecture), calibration.deviations);
    this.mean = new Mean(run, checkpoint, this.noise, snapshots, base);
  }

  /** Calibrates the run if that has not been done. The base, which is loaded unless given, is the evaluator's to change. */
  static async open(home: Home, run: EvolveRun, given?: BaseModel): Promise<Evaluator> {
    const { examples, settings } = run.plan;
    const { checkpoint, engine, weights: base, canRound } = given ?? (await loadBase(run));
    const calibration = await run.records.once('calibration', async () => {
      // Recorded updates mean what they do only under the calibration that they were made with.
      if ((await run.state()).finished > 0) return run.records.read<Calibration>('calibration');
      const chosen = new Random(settings.seed, 'probe').indices(examples.train.length, PROBE_PROMPTS);
      const questions = await readList<Question>(home.store, examples.train, chosen);
      const requests = questions.map((question) =>
        inTokens(checkpoint.tokenizer, { ...question, stop: settings.stop }),
      );
      return calibrate(run.plan, engine, base, requests, canRound);
    });
    return new Evaluator(home, run, checkpoint, engine, calibration, canRound, base);
  }

  /** The fitness of some of a generation's members on its batch of training examples. */
  async fitness(generation: number, offsets: Offset[], batch: number[]): Promise<UnitResult> {
    const questions = await readList<Question>(this.home.store, this.run.plan.examples.train, batch);
    const mayRound = this.canRound && this.calibration.rounding?.isUsed;
    const results: UnitResult[] = [];
    for await (const members of await this.members(generation, offsets)) {
      const population = {
        ...members,
        mayRound,
        replicas: this.run.plan.limits.replicas,
      };
      if (this.run.plan.fitness === 'log-probability') {
        results.push(await this.logProbabilities(population, questions));
      } else {
        const judged = await this.ask(population, questions);
        results.push({ fitness: judged.map((row) => row.map(({ score }) => score)), counts: countsOf(judged.flat()) });
      }
    }
    return {
      fitness: results.flatMap(({ fitness }) => fitness),
      counts: addCounts(results.map(({ counts }) => counts)),
    };
  }

  /** The model at a point, with its weights written out as `export` writes them. */
  async writtenOut(point: Point): Promise<Population> {
    return alone(await this.mean.at(point));
  }

  /** One member, leaving the mean where it is. */
  async member({ generation, offset }: Point): Promise<Population> {
    return (await (await this.members(generation, [offset])).next()).value;
  }

  /** A model's judged replies to a split, recorded a page at a time. The model is made only if `earlier` lacks a page too. */
  async replies(
    records: Records,
    split: Split,
    model: () => Promise<Population>,
    earlier?: Records,
  ): Promise<Judged[]> {
    const { examples, unitSizes } = this.run.plan;
    const questions = await readList<Question>(this.home.store, examples[split]);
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

  /** Judged replies as [member][question]. */
  async ask(population: Population, questions: Question[]): Promise<Judged[][]> {
    const { stop } = this.run.plan.settings;
    const requests = questions.map(({ messages, maxTokens }) => ({ messages, maxTokens, stop }));
    const judged: Judged[][] = [];
    for (const replies of await generateReplies(this.engine, this.checkpoint.tokenizer, population, requests)) {
      judged.push(await this.judge.judge(questions, replies));
    }
    return judged;
  }

  close(): void {
    this.judge.close();
  }

  private async members(generation: number, offsets: Offset[]): Promise<AsyncGenerator<Population>> {
    return this.noise.batches(await this.mean.at({ generation, offset: [] }), generation, offsets, this.scratch);
  }

  /** For each token of the answer, on average. */
  private async logProbabilities(population: Population, questions: Question[]): Promise<UnitResult> {
    const { tokenizer } = this.checkpoint;
    const requests = questions.map(({ messages, answer, maxTokens }) => ({
      prompt: tokenizer.prompt(messages),
      reply: tokenizer.reply(messages, answer!).slice(0, maxTokens),
    }));
    const tokens = await this.engine.force(population, requests, ({ logProbability }) => logProbability);
    const fitness = tokens.map((row) => row.map(mean).map((value) => (Number.isFinite(value) ? value : null)));
    const failed = fitness.flat().filter((value) => value === null).length;
    const firstError = failed > 0 ? 'a log-probability was not finite' : undefined;
    return { fitness, counts: { replies: 0, cutOff: 0, failed, firstError } };
  }
}
