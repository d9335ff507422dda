// What a search stores, and where. No record grows with the number of generations.
import type { ChatModel } from '../chat/model.js';
import { numbered, type Records } from '../store/records.js';
import type { Embedder } from './library/clusters.js';
import { seenBy } from './lag.js';
import type { Idea } from './library/library.js';
import type { Operator } from './operators.js';
import type { Candidate, Origin, Step } from './population.js';
import type { Problem, Refusal } from './problem.js';
import { stepsOf, type CoevoSettings } from './settings.js';
import { NO_USAGE, totalUsage, type Usage } from './usage.js';

export interface Run {
  settings: CoevoSettings;
  records: Records;
}

export interface Plan<Solution> {
  seed: number;
  settings: CoevoSettings;
  problem: Problem<Solution>;
  /** The names of the models, if there are several to choose from. */
  models?: string[];
  /** The run's present cap on calls. */
  maxCalls?: number;
}

export type Search<Solution> = Plan<Solution> & Run;

export interface Models {
  chat: ChatModel;
  embedder: Embedder;
}

/** Generations and islands count from 0. */
export interface Place {
  generation: number;
  island: number;
}

export type Outcome<Solution> = { ok: true; candidate: Candidate<Solution> } | Refusal;

/** One solution that was put forward, whatever became of it. */
export interface Proposal<Solution> {
  id: string;
  origin: Origin;
  /** For a model's proposal: which of the island's trees it is from, on which level, and the operator that began the tree. */
  tree?: { sample: number; level: number; operator: Operator };
  /** The ids of the proposals that it came from. On a deeper level, that is the level before. */
  parents: string[];
  /** The library's ideas that the model was shown. */
  shown: { id: string; name: string }[];
  /** The ideas that the model developed on this level. */
  thoughts: string[];
  /** What the model says that it changed. */
  step?: Step;
  /** As it was written. */
  code: string;
  /** How many solutions its reply could stand for, if more than one. The outcome is that of the best. */
  readings?: number;
  /** Set if it took a second call to get code that could be used. */
  isRepaired?: true;
  /** A hash of its identity as written, if it could be read. */
  key?: string;
  /** Whether the search had met it before. */
  known: boolean;
  outcome: Outcome<Solution>;
  usage: Usage;
  /** Set if the gate refused one of its calls. It then counts as no proposal, and no harvest holds it. */
  isCutShort?: true;
}

/** A change that gained nothing. It has the score that it led to, or the reason for which it was refused. */
export type Trial = Step & ({ score: number } | { reason: string });

/** A change that raised the score, for the library to learn from. */
export interface Gain<Solution> {
  before: Candidate<Solution>;
  after: Candidate<Solution>;
  /** The ids of the library's ideas that were shown on the way. */
  credited: string[];
}

/** What the model, or the refiner, gave an island in one generation. */
export interface Harvest<Solution> {
  proposals: Proposal<Solution>[];
  /** The ids of the candidates that compete for the best N. */
  offspring: string[];
  gains: Gain<Solution>[];
  /** The calls that were made for proposals which the gate cut short. */
  cutShort?: Usage;
}

export interface LibraryUpdate {
  library: Idea[];
  usage: Usage;
}

export interface Totals extends Usage {
  /** By a model. */
  proposals: number;
  valid: number;
  /** Valid, and not met before. */
  new: number;
  /** Candidates from the refiner. */
  refined: number;
  /** The proposals that a second call repaired, if any. */
  repaired?: number;
  /** The proposals whose reply had several readings, if any. */
  ambiguous?: number;
  /** The proposals that were refused, by kind, where the problem names one. */
  failures?: Record<string, number>;
  /** Those of them that a stage of the evaluation refused, by its name. */
  failedStages?: Record<string, number>;
}

export const NO_TOTALS: Totals = { ...NO_USAGE, proposals: 0, valid: 0, new: 0, refined: 0 };

/** All that a generation needs of the ones before it, besides the known set. */
export interface State<Solution> {
  /** Each island's members, best first. */
  islands: Candidate<Solution>[][];
  library: Idea[];
  /** The latest changes that gained nothing, on any island. */
  trials?: Trial[];
  totals: Totals;
}

export interface Start<Solution> {
  starters: Proposal<Solution>[];
  state: State<Solution>;
}

export function generationRecords(records: Records, generation: number): Records {
  return records.at(`generations/${numbered(generation)}`);
}

export function islandRecords(records: Records, { generation, island }: Place): Records {
  return generationRecords(records, generation).at(`island-${island}`);
}

/** The state once that many generations have finished, which is the state before generation number `generations`. */
export async function stateAfter<S>(records: Records, generations: number): Promise<State<S>> {
  if (generations === 0) return (await records.read<Start<S>>('start')).state;
  return generationRecords(records, generations - 1).read('state');
}

/** The state from which a generation's islands work. */
export function stateSeenBy<S>({ settings, records }: Run, generation: number): Promise<State<S>> {
  return stateAfter(records, seenBy(settings, generation));
}

/** An island's harvest from one unit, which is empty if the settings leave that unit out. */
export async function harvestOf<S>(run: Run, place: Place, unit: 'propose' | 'refine'): Promise<Harvest<S>> {
  if (!stepsOf(run.settings)[unit]) return { proposals: [], offspring: [], gains: [] };
  return islandRecords(run.records, place).read(unit);
}

/** For each island in order, the model's harvest and then the refiner's. */
export function harvestsOf<S>(run: Run, generation: number): Promise<Harvest<S>[][]> {
  const ofIsland = (island: number): Promise<Harvest<S>[]> =>
    Promise.all((['propose', 'refine'] as const).map((unit) => harvestOf<S>(run, { generation, island }, unit)));
  return Promise.all(Array.from({ length: run.settings.islands }, (_, island) => ofIsland(island)));
}

export function candidatesOf<S>(proposals: Proposal<S>[]): Candidate<S>[] {
  return proposals.flatMap(({ outcome }) => (outcome.ok ? [outcome.candidate] : []));
}

/** A harvest's `proposals` and `cutShort`, from all that the model began. */
export function sifted<S>(begun: Proposal<S>[]): Pick<Harvest<S>, 'proposals' | 'cutShort'> {
  const cutShort = begun.filter(({ isCutShort }) => isCutShort).map(({ usage }) => usage);
  return {
    proposals: begun.filter(({ isCutShort }) => !isCutShort),
    ...(cutShort.length > 0 && { cutShort: totalUsage(cutShort) }),
  };
}

export function offspringOf<S>({ proposals, offspring }: Harvest<S>): Candidate<S>[] {
  return candidatesOf(proposals).filter(({ id }) => offspring.includes(id));
}
