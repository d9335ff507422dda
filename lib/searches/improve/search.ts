// CoEvo on a run's program, and how a generation is summed up.
import type { Candidate } from '../../coevo/population.js';
import type { Terms } from '../../coevo/run/limits.js';
import { closeGeneration, type RunSummary } from '../../coevo/run/records.js';
import { confirmTarget } from '../../coevo/spending/standing.js';
import { starterName } from '../../coevo/start.js';
import type { Search } from '../../coevo/state.js';
import type { Home } from '../../home.js';
import { Ledger } from './ledger.js';
import type { ImprovePlan } from './plan.js';
import type { Program } from '../../programs/codebase/program.js';
import { ProgramProblem, signOf } from '../../programs/problem.js';
import { stagesLeft } from '../../programs/stages/cascade.js';
import type { ImproveRun, ProgramLeader } from './records.js';

export interface ProgramSearch extends Search<Program> {
  run: ImproveRun;
  ledger: Ledger;
}

/** No sandbox is opened until a program is measured. */
export function openSearch(home: Home, run: ImproveRun, terms: Terms = run.plan): ProgramSearch {
  const ledger = new Ledger(home, run, 'search', 'warm');
  const { targetScore } = terms.limits;
  const confirm = (score: number): Promise<void> => confirmTarget(run, terms, score);
  const target = targetScore === undefined ? undefined : { score: signOf(run.plan) * targetScore, confirm };
  const problem = new ProgramProblem(run.plan, (program, number) => ledger.measure(program, `${number}`), target);
  return { seed: run.plan.seed, settings: run.plan.search, problem, records: run.records, run, ledger };
}

/** Those of the ranked candidates that beat the starting program. */
export function challengers(plan: ImprovePlan, ranked: Candidate<Program>[]): Candidate<Program>[] {
  const isAhead = (candidate: Candidate<Program>): boolean =>
    stagesLeft(candidate) < stagesLeft(plan.base) || candidate.score > signOf(plan) * plan.base.score;
  return ranked.filter(isAhead).sort((a, b) => stagesLeft(a) - stagesLeft(b));
}

export function select(
  { run }: ProgramSearch,
  generation: number,
  seconds: number,
): Promise<RunSummary<ProgramLeader>> {
  const { plan } = run;
  return closeGeneration<Program, ProgramLeader>(run, generation, seconds, (ranked) => {
    const { id, score } = challengers(plan, ranked).at(0) ?? {
      ...starterName(0),
      score: signOf(plan) * plan.base.score,
    };
    return { leader: { id, score: signOf(plan) * score }, merit: score, tolerance: 0 };
  });
}
