// The end of a run. The leader has been the luckiest of many, so it meets the starting program again on fresh
// measurements. Only after that is anything held out scored.
import { resultAfter } from '../../coevo/results.js';
import type { Home } from '../../home.js';
import { allFinished } from '../../promises.js';
import { agree, estimateOf, estimateOrFailure, isClearGain, type Estimate } from '../../programs/assessment.js';
import { Ledger, repeatedReadings } from './ledger.js';
import type { Failure, Measurement, Reading } from '../../programs/measurement.js';
import type { ImprovePlan } from './plan.js';
import type { Program } from '../../programs/codebase/program.js';
import { signOf } from '../../programs/problem.js';
import type { Improvement, ImproveRun, StoredProgram } from './records.js';
import { challengers } from './search.js';

type Entrant = Estimate & { program: Program };

/** Only the best few are measured afresh, since each costs several evaluations. */
const FINALISTS = 3;

export function conclude(home: Home, run: ImproveRun, generations: number): Promise<Improvement> {
  return run.outcome(generations).once<Improvement>('result', async () => {
    // The winner must also work in a new process, with nothing imported ahead.
    const [search, heldOut] = [new Ledger(home, run, 'search', 'cold'), new Ledger(home, run, 'held-out', 'cold')];
    try {
      const { base, best, unconfirmed } = await choose(run.plan, await finalistsOf(run, generations), search);
      // These measurements are stored with each ending, so an extended run does not inherit a failure.
      const measure = (program: Program, number: number): Promise<Measurement> =>
        heldOut.measure(program, `${generations}-${number}`);
      const scored = (entrant: Entrant): Promise<StoredProgram> => withHeldOut(run.plan, entrant, measure);
      return { base: await scored(base), best: await scored(best), unconfirmed };
    } finally {
      await Promise.all([search.close(), heldOut.close()]);
    }
  });
}

/** What a run that has not ended has to show. Nothing is measured for it. */
export async function standingAfter(run: ImproveRun, generations: number): Promise<Improvement> {
  const [leader] = generations > 0 ? await finalistsOf(run, generations) : [];
  const readings = leader ? await repeatedReadings(run, leader.program) : [];
  if (readings.length > 0) leader.standardError = estimateOf(readings).standardError;
  return { base: reported(run.plan.base), best: reported(leader ?? run.plan.base), unconfirmed: [] };
}

async function finalistsOf({ plan, records }: ImproveRun, generations: number): Promise<(Entrant & { id: string })[]> {
  const { candidates } = await resultAfter<Program>(records, generations);
  return challengers(plan, candidates)
    .slice(0, FINALISTS)
    .map(({ id, solution, score, metrics, feedback }) => ({
      ...estimateOf([{ ok: true, score: signOf(plan) * score, metrics, feedback }]),
      id,
      program: solution,
    }));
}

/** The first finalist whose gain lasts. */
async function choose(
  plan: ImprovePlan,
  finalists: (Entrant & { id: string })[],
  ledger: Ledger,
): Promise<{ base: Entrant; best: Entrant; unconfirmed: string[] }> {
  let base: Entrant = plan.base;
  const unconfirmed: string[] = [];
  for (const finalist of finalists) {
    const [from, to] = plan.repeats === 0 ? [base, finalist] : await rematch(plan, finalist, ledger);
    base = from;
    if (to.ok && (plan.repeats === 0 || isClearGain(from, to, signOf(plan)))) return { base, best: to, unconfirmed };
    unconfirmed.push(finalist.id);
  }
  return { base, best: base, unconfirmed };
}

/** Measures in turns, so that a slowing machine affects both alike. If no score has varied, the finalist need only repeat its own. */
async function rematch(plan: ImprovePlan, finalist: Entrant, ledger: Ledger): Promise<[Entrant, Entrant | Failure]> {
  const measure = ({ program }: Entrant, round: number): Promise<Measurement> =>
    ledger.measure(program, `final-${round}`);
  if (plan.base.standardError === 0) {
    const again = await allFinished([0, 1].map((round) => measure(finalist, round)));
    if (again.every((one) => one.ok && agree(one.score, finalist.score))) return [plan.base, finalist];
  }
  const [ofBase, ofFinalist]: Reading[][] = [[], []];
  for (let round = 0; round < 2 * plan.repeats; round++) {
    const [from, to] = [await measure(plan.base, round), await measure(finalist, round)];
    if (!to.ok) return [plan.base, to];
    if (from.ok) ofBase.push(from);
    ofFinalist.push(to);
  }
  const base = ofBase.length > 1 ? { ...plan.base, ...estimateOf(ofBase) } : plan.base;
  return [base, { ...finalist, ...estimateOf(ofFinalist) }];
}

async function withHeldOut(
  { task, repeats }: ImprovePlan,
  entrant: Entrant,
  measure: (program: Program, number: number) => Promise<Measurement>,
): Promise<StoredProgram> {
  if (!task.heldOutCommand) return reported(entrant);
  const count = entrant.standardError > 0 ? Math.max(1, repeats) : 1;
  const measurements = Array.from({ length: count }, (_, number) => measure(entrant.program, number));
  const result = estimateOrFailure(await allFinished(measurements));
  return { ...reported(entrant), ...(result.ok ? { heldOut: result.score } : { heldOutError: result.reason }) };
}

function reported({ score, standardError, metrics, program }: Entrant): StoredProgram {
  return { score, standardError: standardError || null, heldOut: null, heldOutError: null, metrics, program };
}
