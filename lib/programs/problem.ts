// The search for a better program, as CoEvo sees it. A solution is the whole text of the program's file.
import type { Evaluation, Parsed, Problem, ProblemDescription } from '../coevo/problem.js';
import type { SeedPath } from '../random.js';
import { estimateOf, remeasured, type Estimate } from './assessment.js';
import type { Setup } from './bench.js';
import { failure, type Failure, type Measurement } from './measurement.js';
import { describeTask, feedbackOn } from './prompt.js';
import { essenceOf, plain, Regions } from './regions.js';

export interface Subject extends Setup {
  minimize: boolean;
  repeats: number;
  /** The starting program, as it was measured before the run began. */
  base: Estimate & { program: string };
}

/** More than a model can be shown twice and write again. */
export const MOST_PROGRAM_BYTES = 256 * 1024;

/** CoEvo maximises, so its scores are the evaluator's times this. */
export function signOf({ minimize }: Subject): number {
  return minimize ? -1 : 1;
}

export class ProgramProblem implements Problem<string> {
  private readonly regions: Regions;

  constructor(
    private readonly subject: Subject,
    private readonly measure: (program: string, number: number) => Promise<Measurement>,
  ) {
    this.regions = new Regions(subject.base.program, subject.task.program);
  }

  describe(): ProblemDescription {
    return describeTask(this.subject, this.regions);
  }

  parse(code: string): Parsed<string> {
    if (!code.trim()) return failure('unreadable', 'The reply held no code.');
    if (Buffer.byteLength(code) > MOST_PROGRAM_BYTES) return failure('unreadable', 'The program is too long.');
    return this.regions.fill(code);
  }

  identify(program: string): string {
    return essenceOf(program);
  }

  async evaluate(program: string, _: SeedPath, toBeat = -Infinity): Promise<Evaluation<string>> {
    const estimate = await this.assess(program, toBeat);
    if (!estimate.ok) return estimate;
    const [score, feedback] = [signOf(this.subject) * estimate.score, feedbackOn(estimate)];
    return { ok: true, solution: program, code: plain(program), score, feedback, metrics: estimate.metrics };
  }

  private async assess(program: string, toBeat: number): Promise<Estimate | Failure> {
    const { base, repeats } = this.subject;
    if (program === base.program) return base;
    const first = await this.measure(program, 0);
    if (!first.ok) return first;
    if (signOf(this.subject) * first.score <= toBeat) return estimateOf([first]);
    return remeasured((number) => this.measure(program, number), first, repeats, base.standardError > 0);
  }
}
