// What a run's account says: what each model has cost, and whether the gate is shut.
import { endpointsOf, namesOf } from '../../chat/endpoints.js';
import { sum } from '../../statistics.js';
import type { Run, RunEvent } from '../../store/run.js';
import type { GenerationSummary } from '../generation.js';
import type { Shut, Terms } from '../run/limits.js';
import type { CoevoPlan } from '../run/plan.js';
import { NO_TOTALS, type Totals } from '../state.js';
import { usageOf, type ModelUsage } from '../usage.js';
import { AccountRecords, markBegun, reservedIn, spentBy, unknownCost, type Account } from './account.js';
import { mostCost } from './estimate.js';

/** Its cost is all that was paid, so it includes replies that were thrown away and those of unfinished generations. */
export interface ModelSpending extends Omit<ModelUsage, 'codeCalls' | 'gains'> {
  /** These two are null for a run that began before they were counted. */
  codeCalls: number | null;
  gains: number | null;
}

/** The models that a run asks now, by name. */
export function modelsOf({ llm }: CoevoPlan, { server }: Pick<Terms, 'server'>): { name: string; price?: string }[] {
  if (llm?.kind === 'local') return [{ name: llm.source.id }];
  const endpoints = endpointsOf(server);
  return namesOf(endpoints).map((name, index) => ({ name, price: endpoints[index].price }));
}

export function accountOf(run: Run<CoevoPlan>, terms: Terms): AccountRecords {
  return new AccountRecords(run.records, async () => {
    const { finished } = await run.state();
    const last = finished > 0 ? await run.generation(finished - 1).read<GenerationSummary>('summary') : undefined;
    const models = usageByModel(run.plan, terms, last?.totals ?? NO_TOTALS)
      .filter(({ calls }) => calls > 0)
      .map(({ model, promptTokens, replyTokens, cost }) =>
        cost === null ? { model, cost: 0, unpriced: { promptTokens, replyTokens } } : { model, cost },
      );
    return { models, reserved: {} };
  });
}

/** The present models, and then any earlier ones. Replies that name no model are from a run that had only one. */
function usageByModel(plan: CoevoPlan, terms: Terms, totals: Totals): ModelSpending[] {
  const { models: parts = [] } = totals;
  const names = new Set([...modelsOf(plan, terms).map(({ name }) => name), ...parts.map(({ model }) => model)]);
  const [first, ...others] = [...names].map((name) => usageOf(name, parts));
  if (sum(parts.map(({ calls }) => calls)) === totals.calls) return first ? [first, ...others] : [];
  const fields = ['calls', 'promptTokens', 'replyTokens', 'proposals', 'valid'] as const;
  const rest = fields.map((field) => [field, totals[field] - sum(others.map((other) => other[field]))]);
  return [{ ...first, ...Object.fromEntries(rest), codeCalls: null, gains: null, cost: null }, ...others];
}

export function spendingOf(plan: CoevoPlan, terms: Terms, totals: Totals, account: Account): ModelSpending[] {
  const counted = usageByModel(plan, terms, totals);
  const gone = account.models.filter(({ model }) => !counted.some((usage) => usage.model === model));
  return [...counted, ...gone.map(({ model }) => usageOf(model))].map((usage) => {
    const entry = account.models.find(({ model }) => model === usage.model) ?? { model: usage.model, cost: 0 };
    return { ...usage, cost: spentBy(entry, priceOf(plan, terms, usage.model)) };
  });
}

function priceOf(plan: CoevoPlan, terms: Terms, model: string): string | undefined {
  return modelsOf(plan, terms).find(({ name }) => name === model)?.price;
}

/** A call whose cost its server left out counts as the most that it can have been. */
export function spentIn(plan: CoevoPlan, terms: Terms, { models }: Account): number {
  return sum(
    models.map((entry) => {
      const price = priceOf(plan, terms, entry.model);
      return spentBy(entry, price) ?? entry.cost + ((entry.unpriced && mostCost(entry, price, entry.unpriced)) ?? 0);
    }),
  );
}

export function meetsTarget(
  { minimize }: CoevoPlan,
  { limits: { targetScore } }: Terms,
  score?: number | null,
): boolean {
  return targetScore !== undefined && (score ?? -Infinity) >= (minimize ? -targetScore : targetScore);
}

function confirmedBy({ header }: Run<CoevoPlan>, { confirmed, confirmedIn }: Account): number | undefined {
  return confirmedIn === header.id ? confirmed : undefined;
}

export function isShut(run: Run<CoevoPlan>, terms: Terms, account: Account): boolean {
  const { exhausted } = account;
  return (
    meetsTarget(run.plan, terms, confirmedBy(run, account)) ||
    (exhausted !== undefined && exhausted === terms.limits.maxCost)
  );
}

/** The generation with which a run ends once its gate is shut. The first after a start or a resume has always begun. */
export function lastGenerationOf({ latest = 0 }: Account, { changedAt = 0 }: RunEvent): number {
  return Math.max(latest, changedAt);
}

/**
 * What a generation's summary records of a gate that is shut. An open one lets the next generation begin, in the same
 * write, so that the two agree on whether it has. Throws if a cap on cost cannot be kept.
 */
export async function shutGate(
  run: Run<CoevoPlan>,
  terms: Terms,
  event: RunEvent,
  generation: number,
): Promise<Shut | undefined> {
  if (!isGuarded(terms)) return undefined;
  return accountOf(run, terms).update((account): Shut | undefined => {
    const refusal = unknownCost(terms, account);
    if (refusal) throw refusal;
    if (!isShut(run, terms, account)) return void markBegun(account, generation + 1);
    const { targetScore, maxCost } = terms.limits;
    const lastGeneration = lastGenerationOf(account, event);
    if (meetsTarget(run.plan, terms, confirmedBy(run, account))) return { targetScore, lastGeneration };
    return { maxCost, spent: spentIn(run.plan, terms, account), reserved: reservedIn(account), lastGeneration };
  });
}

export function isGuarded({ limits }: Terms): boolean {
  return limits.maxCost !== undefined || limits.targetScore !== undefined;
}

/** Shuts the gate, for every process of the run. `score` is the least that the candidate is sure to have. */
export function confirmTarget(run: Run<CoevoPlan>, terms: Terms, score: number): Promise<void> {
  return accountOf(run, terms).update((account) => {
    account.confirmed = Math.max(score, confirmedBy(run, account) ?? -Infinity);
    account.confirmedIn = run.header.id;
  });
}
