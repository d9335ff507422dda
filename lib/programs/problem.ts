// The search for a better program, as CoEvo sees it.
import type { ChatReply } from '../chat/model.js';
import type { Evaluation, Parsed, Problem, ProblemDescription, Readings } from '../coevo/problem.js';
import type { SeedPath } from '../random.js';
import { CLEAR_GAIN, estimateOf, remeasured, type Estimate } from './assessment.js';
import type { Setup } from './bench.js';
import { Codebase } from './codebase/codebase.js';
import { identityOf, isSameProgram, type Program } from './codebase/program.js';
import type { Failure, Measurement } from './measurement.js';
import { describeTask, feedbackOn } from './prompt.js';
import { readingsOf } from './replies/readings.js';
import { stagesLeft } from './stages/cascade.js';

export interface Subject extends Setup {
  minimize: boolean;
  repeats: number;
  /** The starting program, as it was measured before the run began. */
  base: Estimate & { program: Program };
}

/** CoEvo maximises, so its scores are the evaluator's times this. */
export function signOf({ minimize }: Subject): number {
  return minimize ? -1 : 1;
}

/** A score that ends the run, where higher is better. `confirm` is told the least that a program is sure to have. */
export interface Target {
  score: number;
  confirm(score: number): Promise<void>;
}

export class ProgramProblem implements Problem<Program> {
  readonly codebase: Codebase;

  constructor(
    private readonly subject: Subject,
    private readonly measure: (program: Program, number: number) => Promise<Measurement>,
    private readonly target?: Target,
  ) {
    this.codebase = new Codebase(subject.task, subject.base.program);
  }

  describe(): ProblemDescription<Program> {
    return describeTask(this.subject, this.codebase);
  }

  parse(code: string): Parsed<Program> {
    return this.codebase.parse(code);
  }

  read(reply: Pick<ChatReply, 'text' | 'cutOff'>, shown: Program[]): Readings<Program> {
    return readingsOf(reply, shown, this.codebase);
  }

  identify(program: Program): string {
    return identityOf(program);
  }

  async evaluate(program: Program, _: SeedPath, toBeat = -Infinity): Promise<Evaluation<Program>> {
    const estimate = await this.assess(program, toBeat);
    if (!estimate.ok) return estimate;
    const [score, feedback] = [signOf(this.subject) * estimate.score, feedbackOn(estimate)];
    const least = score - CLEAR_GAIN * estimate.standardError;
    if (this.target && least >= this.target.score) await this.target.confirm(least);
    return {
      ok: true,
      solution: program,
      code: this.codebase.codeOf(program),
      score,
      feedback,
      metrics: estimate.metrics,
      // One that gets further through a cascade must survive, whatever its score.
      ...(stagesLeft(this.subject.base) > 0 && { niche: `${stagesLeft(estimate)} stages left` }),
    };
  }

  private async assess(program: Program, toBeat: number): Promise<Estimate | Failure> {
    const { base, repeats } = this.subject;
    if (isSameProgram(program, base.program)) return base;
    const first = await this.measure(program, 0);
    if (!first.ok) return first;
    // One measurement at the target may be luck, so it is repeated even if it is not the best.
    const score = signOf(this.subject) * first.score;
    if (score <= toBeat && score < (this.target?.score ?? Infinity)) return estimateOf([first]);
    return remeasured((number) => this.measure(program, number), first, repeats, base.standardError > 0);
  }
}
