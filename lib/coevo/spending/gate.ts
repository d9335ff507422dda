// The one gate before each call. It is shut once the target is confirmed, or no call can be afforded. Under a cap on cost,
// a call first reserves the most that it can cost, so calls in flight cannot pass the cap together.
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import type { Bill, ChatRequest, Pass } from '../../chat/model.js';
import { costAt } from '../../chat/price.js';
import { sum } from '../../statistics.js';
import type { Run } from '../../store/run.js';
import type { Terms } from '../run/limits.js';
import type { CoevoPlan } from '../run/plan.js';
import { enter, entryOf, markBegun, reservedIn, unknownCost, type Account, type AccountRecords } from './account.js';
import { bytesOf, MARGIN, mostCost, mostPromptTokens } from './estimate.js';
import { accountOf, isGuarded, isShut, spentIn } from './standing.js';

export interface Call {
  model: { name: string; price?: string };
  request: ChatRequest;
  /** The most reply tokens that the settings allow. */
  cap: number;
  generation: number;
}

interface Reservation {
  cap: number;
  dollars: number;
  /** Whether the model's cost is not known yet. Such a call goes alone. */
  isProbe?: boolean;
}

/** Calls in flight hold at most this share of the money left, since a kill would forfeit what they hold. */
const IN_FLIGHT_SHARE = 0.5;
/** Where money is short, a reply still gets so many times the tokens of the longest so far, and fewer calls go at once. */
const HEADROOM = 4;
/** Room for a program, though all replies so far were short. */
const USUAL_CAP = 2048;
/** Until a model has shown that its replies are shorter, a lower cap would only buy one that is cut off. */
const LEAST_CAP = 256;
/** The first call to a model of unknown cost is sized as if it were one of the dearest. */
const DEAR_PRICE = '20,100';

export class Gate {
  readonly account: AccountRecords;
  private readonly inTurn = pLimit(1);
  /** This process's calls in flight. Those of other processes count as spent, since they may be lost. */
  private readonly open = new Map<string, Reservation & { settled: Promise<void> }>();

  constructor(
    private readonly run: Run<CoevoPlan>,
    private readonly terms: Terms,
  ) {
    this.account = accountOf(run, terms);
  }

  /** Waits until the call can be afforded. Undefined if it must not be made. */
  async admit(call: Call): Promise<Pass | undefined> {
    const id = randomUUID();
    if (!isGuarded(this.terms)) return this.passFor(id, call, { cap: call.cap, dollars: 0 });
    return this.inTurn(async () => {
      for (;;) {
        const inFlight = [...this.open.values()].map(({ settled }) => settled);
        const verdict = await this.account.update((account) => this.judge(account, id, call));
        if (verdict !== 'wait') return verdict && this.passFor(id, call, verdict);
        await Promise.race(inFlight);
      }
    });
  }

  private judge(account: Account, id: string, call: Call): Reservation | 'wait' | undefined {
    const refusal = unknownCost(this.terms, account);
    if (refusal) throw refusal;
    if (isShut(this.run, this.terms, account)) return undefined;
    const reservation = this.reserve(account, call);
    if (!reservation) account.exhausted = this.terms.limits.maxCost;
    if (!reservation || reservation === 'wait') return reservation;
    if (reservation.dollars > 0) account.reserved[id] = reservation.dollars;
    markBegun(account, call.generation);
    return reservation;
  }

  private reserve(account: Account, { model, request, cap }: Call): Reservation | 'wait' | undefined {
    const { limits, server } = this.terms;
    if (limits.maxCost === undefined) return { cap, dollars: 0 };
    const open = [...this.open].filter(([id]) => id in account.reserved).map(([, reservation]) => reservation);
    const held = sum(open.map(({ dollars }) => dollars));
    const left = limits.maxCost - spentIn(this.run.plan, this.terms, account) - reservedIn(account) + held;
    const entry = entryOf(account, model.name);
    const promptTokens = mostPromptTokens(entry, bytesOf(request));
    const known = (replyTokens: number): number | undefined =>
      mostCost(entry, model.price, { promptTokens, replyTokens });
    const worst = (replyTokens: number): number =>
      known(replyTokens) ?? costAt(DEAR_PRICE, { promptTokens, replyTokens });
    /** Halves a cap until it is affordable, or has come down to `floor`. */
    const lowered = (from: number, floor: number, dollars: number): number =>
      from <= floor || worst(from) <= dollars ? from : lowered(Math.max(floor, Math.ceil(from / 2)), floor, dollars);

    const isProbe = known(cap) === undefined;
    const { longest } = entry;
    const usual = longest === undefined ? cap : Math.max(USUAL_CAP, HEADROOM * longest);
    const wanted = lowered(cap, usual, (IN_FLIGHT_SHARE * left) / (2 * server!.concurrency));
    if (open.length > 0) {
      const mayJoin = !isProbe && !open.some((other) => other.isProbe);
      const fits = worst(wanted) === 0 || held + worst(wanted) <= IN_FLIGHT_SHARE * left;
      return mayJoin && fits ? { cap: wanted, dollars: worst(wanted) } : 'wait';
    }
    const alone = lowered(wanted, longest ? Math.ceil(MARGIN * longest) : LEAST_CAP, IN_FLIGHT_SHARE * left);
    const dollars = isProbe ? Math.min(left, worst(alone)) : worst(alone);
    return left > 0 && dollars <= left ? { cap: alone, dollars, isProbe } : undefined;
  }

  private passFor(id: string, call: Call, reservation: Reservation): Pass {
    let done = (): void => undefined;
    this.open.set(id, { ...reservation, settled: new Promise((resolve) => (done = resolve)) });
    const { cap } = reservation;
    const settle = async (bill: Bill): Promise<boolean> => {
      // A reply of half the cap or less was ended by something else, such as the server's own limit.
      const wasStinted = typeof bill === 'object' && !!bill.cutOff && cap < call.cap && 2 * bill.replyTokens > cap;
      try {
        await this.account.update(
          (account) => book(account, id, call, bill, wasStinted ? cap : undefined),
          // Where no cost is known and nothing is guarded, the totals say all, and a record for each call would be waste.
          ({ models }) => isGuarded(this.terms) || models.some(({ cost, billed }) => cost > 0 || billed),
        );
      } finally {
        this.open.delete(id);
        done();
      }
      return !wasStinted;
    };
    return { cap, settle };
  }
}

/** `stintedAt` is the lowered cap that cut the reply off, if one did. */
function book(account: Account, id: string, { model, request }: Call, bill: Bill, stintedAt?: number): void {
  if (bill !== 'lost') delete account.reserved[id];
  if (typeof bill === 'string') return;
  const entry = entryOf(account, model.name);
  enter(entry, bill, model.price);
  const [bytes, tokens] = [bytesOf(request), bill.promptTokens];
  if (tokens / bytes > (entry.densest ? entry.densest.tokens / entry.densest.bytes : 0))
    entry.densest = { bytes, tokens };
  // A reply that ran into the settings' own cap would have used any.
  const needed = stintedAt ?? (bill.cutOff ? 0 : bill.replyTokens);
  if (needed > (entry.longest ?? 0)) entry.longest = needed;
}
