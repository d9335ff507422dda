// Reads a search back, live or finished.
import type { Records } from '../store/records.js';
import type { Idea } from './library/library.js';
import type { Operator } from './operators.js';
import { ranked, type Candidate, type Origin } from './population.js';
import { harvestsOf, stateAfter, type Proposal, type Run, type Start, type Totals } from './state.js';
import { authorOf, type Usage } from './usage.js';

export interface Result<Solution> {
  /** Every island's survivors and best of each niche, best first. */
  candidates: Candidate<Solution>[];
  library: Idea[];
  totals: Totals;
}

/** One proposal, flat for a table. A starter has no generation or island, and only a model's proposal has a tree. */
export interface Row extends Usage {
  id: string;
  generation: number | null;
  island: number | null;
  sample: number | null;
  level: number | null;
  origin: Origin;
  /** The model that wrote it. */
  model: string | null;
  operator: Operator | null;
  /** The ids of other rows. */
  parents: string[];
  /** The names of the library's ideas that were shown. */
  ideas: string[];
  valid: boolean;
  known: boolean;
  repaired: boolean;
  /** How many solutions its reply could stand for. The row is that of the best. */
  readings: number;
  score: number | null;
  /** The problem's own figures, such as the error of a fit. */
  metrics: Record<string, number>;
  /** Why it is not valid. */
  reason: string | null;
  /** The kind of that failure, where the problem names one. */
  failure: string | null;
  code: string;
}

export async function resultAfter<S>(records: Records, generations: number): Promise<Result<S>> {
  const { islands, library, totals } = await stateAfter<S>(records, generations);
  return { candidates: ranked(islands.flat()), library, totals };
}

/** Every proposal of the first `generations`, each after its parents. */
export async function* rowsOf(run: Run, generations: number): AsyncGenerator<Row> {
  const { starters } = await run.records.read<Start<unknown>>('start');
  yield* starters.map((starter) => rowOf(starter, null, null));
  for (let generation = 0; generation < generations; generation++) {
    for (const [island, harvests] of (await harvestsOf(run, generation)).entries()) {
      yield* harvests.flatMap(({ proposals }) => proposals.map((proposal) => rowOf(proposal, generation, island)));
    }
  }
}

function rowOf(proposal: Proposal<unknown>, generation: number | null, island: number | null): Row {
  const { id, tree, origin, parents, shown, known, outcome, usage } = proposal;
  const candidate = outcome.ok ? outcome.candidate : undefined;
  return {
    id,
    generation,
    island,
    sample: tree?.sample ?? null,
    level: tree?.level ?? null,
    origin,
    model: authorOf(usage) ?? null,
    operator: tree?.operator ?? null,
    parents,
    ideas: shown.map(({ name }) => name),
    valid: outcome.ok,
    known,
    repaired: proposal.isRepaired ?? false,
    readings: proposal.readings ?? 1,
    score: candidate?.score ?? null,
    metrics: candidate?.metrics ?? {},
    reason: outcome.ok ? null : outcome.reason,
    failure: outcome.ok ? null : (outcome.kind ?? null),
    ...usage,
    code: candidate?.code ?? proposal.code,
  };
}
