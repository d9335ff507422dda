// All that a run has paid, and holds back for calls in flight. Each change is a new numbered record of the whole account,
// so it survives a kill, and two workers cannot both spend the last dollar: only one of them gets the next number.
import pLimit from 'p-limit';
import { endpointsOf, namesOf } from '../../chat/endpoints.js';
import { costAt, type Tokens } from '../../chat/price.js';
import { OPENAI_URL } from '../../chat/settings.js';
import { InputError } from '../../errors.js';
import { sum } from '../../statistics.js';
import { numbered, type Records } from '../../store/records.js';
import type { Terms } from '../run/limits.js';
import { tokensOf } from '../usage.js';

export interface ModelAccount {
  model: string;
  /** In US dollars, of all calls whose cost is known. */
  cost: number;
  /** The calls whose cost the server stated. */
  billed?: Required<Tokens> & { cost: number };
  /** The calls that had neither that nor a price. */
  unpriced?: Tokens;
  /** The prompt that had the most tokens for its size. */
  densest?: { bytes: number; tokens: number };
  /** The most tokens that a reply has needed. */
  longest?: number;
}

export interface Account {
  models: ModelAccount[];
  /** The most that each call without a reply can cost. That of a lost call stays, since it may have been charged. */
  reserved: Record<string, number>;
  /** The highest score that was confirmed at a target, where higher is better. */
  confirmed?: number;
  /** The id of the run that confirmed it. A salvaged copy has the same bills, but may lack that candidate. */
  confirmedIn?: string;
  /** The cap on cost under which no further call could be afforded. */
  exhausted?: number;
  /** The latest generation that has made a call, or that follows one which closed while the gate was open. */
  latest?: number;
}

export class AccountRecords {
  private readonly records: Records;
  private readonly inTurn = pLimit(1);
  private last?: { number: number; account: Account };

  /** `opening` gives the account of a run that has stored none. */
  constructor(
    run: Records,
    private readonly opening: () => Promise<Account>,
  ) {
    this.records = run.at('account');
  }

  read(): Promise<Account> {
    return this.inTurn(async () => (await this.refreshed()).account);
  }

  /** `change` edits a copy, and is run again if another process came first. Unless `isKept`, the edit stays in memory. */
  update<Result>(
    change: (account: Account) => Result,
    isKept: (account: Account) => boolean = () => true,
  ): Promise<Result> {
    return this.inTurn(async () => {
      for (;;) {
        const last = await this.refreshed();
        const account = structuredClone(last.account);
        const result = change(account);
        const isWritten = isKept(account) && JSON.stringify(account) !== JSON.stringify(last.account);
        if (isWritten && !(await this.records.create(numbered(last.number + 1), account))) continue;
        this.last = { number: last.number + Number(isWritten), account };
        return result;
      }
    });
  }

  private async refreshed(): Promise<{ number: number; account: Account }> {
    if (!this.last) {
      const name = (await this.records.names()).at(-1);
      const account = await (name ? this.records.read<Account>(name) : this.opening());
      return (this.last = { number: Number(name ?? -1), account });
    }
    for (;;) {
      const number: number = this.last.number + 1;
      const account = await this.records.find<Account>(numbered(number));
      if (!account) return this.last;
      this.last = { number, account };
    }
  }
}

/** Adds the model to the account if it is not there. */
export function entryOf({ models }: Account, model: string): ModelAccount {
  if (!models.some((entry) => entry.model === model)) models.push({ model, cost: 0 });
  return models.find((entry) => entry.model === model)!;
}

/** Enters a call. The server's own figure goes before a price, since it knows its discounts. */
export function enter(entry: ModelAccount, bill: Tokens & { cost?: number }, price: string | undefined): void {
  const plus = (before: Tokens | undefined): Required<Tokens> => ({
    promptTokens: (before?.promptTokens ?? 0) + bill.promptTokens,
    replyTokens: (before?.replyTokens ?? 0) + bill.replyTokens,
    cachedTokens: (before?.cachedTokens ?? 0) + (bill.cachedTokens ?? 0),
  });
  if (bill.cost !== undefined) entry.billed = { ...plus(entry.billed), cost: (entry.billed?.cost ?? 0) + bill.cost };
  else if (price === undefined && tokensOf(bill) > 0) entry.unpriced = plus(entry.unpriced);
  entry.cost += costOf(bill, price) ?? 0;
}

export function costOf(bill: Tokens & { cost?: number }, price: string | undefined): number | undefined {
  return bill.cost ?? (price === undefined ? undefined : costAt(price, bill));
}

/** Null if it is not known. A price that `resume` added applies to the calls before it too. */
export function spentBy({ cost, billed, unpriced }: ModelAccount, price: string | undefined): number | null {
  if (price !== undefined) return cost + (unpriced ? costAt(price, unpriced) : 0);
  return unpriced || !(billed || cost > 0) ? null : cost;
}

export function markBegun(account: Account, generation: number): void {
  account.latest = Math.max(generation, account.latest ?? 0);
}

export function reservedIn({ reserved }: Account): number {
  return sum(Object.values(reserved));
}

/** The refusal of a cap on cost, if the cost of a model cannot be known. OpenAI's server is known to state none. */
export function unknownCost({ limits, server }: Terms, account?: Account): InputError | undefined {
  if (limits.maxCost === undefined) return undefined;
  const endpoints = endpointsOf(server);
  const names = namesOf(endpoints);
  const silent = endpoints.find(({ baseUrl, price }, index) => {
    const entry = account?.models.find(({ model }) => model === names[index]);
    return price === undefined && (baseUrl === OPENAI_URL || (entry?.unpriced && !entry.billed));
  });
  return (
    silent &&
    new InputError(
      `--max-cost cannot be kept, since ${silent.baseUrl} does not say what a call to ${silent.model} costs. ` +
        `${account ? 'Resume with' : 'Add'} --price PROMPT,REPLY in US dollars for a million tokens, as in --price 0.15,0.6` +
        `${endpoints.length > 1 ? ', once for each model' : ''}.`,
    )
  );
}
