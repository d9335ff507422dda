import { endpointsOf, type Servers } from '../../chat/endpoints.js';
import type { Candidate } from '../../coevo/population.js';
import type { CoevoPlan } from '../../coevo/run/plan.js';
import type { CoevoResult } from '../../coevo/run/status.js';
import type { Run } from '../../coevo/state.js';
import { OPEN_ENDED } from '../../progress.js';
import type { Axis } from '../parts/chart.js';
import type { Content } from '../parts/markup.js';
import { startedOn, type Page, type Subject } from '../parts/page.js';
import { counted } from '../parts/words.js';

export type Search = Subject<CoevoPlan, CoevoResult<unknown>>;

/** All that the CoEvo sections of a page know of the problem. */
export interface Lens<Solution> {
  /** The training figure that users know a candidate by. */
  axis: Axis;
  /** Why the leader need not be the sample with the best figure. */
  leading?: string;
  figureOf(candidate: Candidate<Solution>): number;
  /** That figure, in a few words. */
  describe(candidate: Candidate<Solution>): string;
  /** `parent` is its nearest valid ancestor. It is brief where very many are shown. */
  show(candidate: Candidate<Solution>, parent?: Candidate<Solution>, isBrief?: boolean): Content;
  /** Only where `show` gives the change from the parent: by how much that change bettered the figure. */
  gainOf?(candidate: Candidate<Solution>, parent?: Candidate<Solution>): number;
}

export function recordsOf({ run }: Search): Run {
  return { settings: run.plan.search, records: run.records };
}

/** The top of a search's page. `input` is what it worked on. */
export function headOf({ run, result }: Search, input: string): Pick<Page, 'title' | 'status' | 'facts'> {
  return {
    title: run.name,
    status: result.status,
    facts: [
      input,
      result.model ?? 'no model',
      counted(result.generations.length, 'generation'),
      `started ${startedOn(run)}`,
    ],
  };
}

/** The flags that the search ran under. */
export function courseOf({ run, result }: Search): Record<string, unknown> {
  const { generations, ...limits } = result.limits;
  return {
    llm: result.model ?? 'none',
    ...(run.plan.llm?.kind === 'server' && flagsOf(run.plan.llm.settings)),
    ...run.plan.search,
    generations: generations < OPEN_ENDED ? generations : undefined,
    ...limits,
    library: run.plan.ideas.length > 0 ? counted(run.plan.ideas.length, 'idea') : undefined,
    seed: run.plan.seed,
  };
}

function flagsOf(servers: Servers): Record<string, unknown> {
  const ofEach = (flag: 'baseUrl' | 'keyVariable' | 'price'): string | undefined => {
    const values = endpointsOf(servers).map((endpoint) => endpoint[flag]);
    return values.some(Boolean) ? values.map((value) => value ?? 'none').join('; ') : undefined;
  };
  const each = { baseUrl: ofEach('baseUrl'), keyVariable: ofEach('keyVariable'), price: ofEach('price') };
  return { ...servers, ...each, model: undefined, others: undefined };
}
