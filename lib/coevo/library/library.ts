// The knowledge library: a bounded list of ideas, oldest first.
import type { Random } from '../../random.js';
import { cosineDistance, dbscan, type Embedder } from './clusters.js';
import { scoreForModel, type Candidate } from '../population.js';
import type { CoevoSettings } from '../settings.js';

export interface IdeaText {
  name: string;
  /** What the idea is. */
  definition: string;
  /** When and why it helps. */
  description: string;
}

export interface CreditedIdea extends IdeaText {
  /** The trees that were shown it. */
  uses: number;
  /** Those of them that then gained. */
  gains: number;
}

export interface Idea extends CreditedIdea {
  id: string;
  cluster: number;
}

export type NewIdea = Omit<Idea, 'cluster'>;

/** DBSCAN's minPts. A library is small, so any two near ideas make a cluster. */
const CORE_POINTS = 2;
/** An idea is taken to be average until it has been used about this often. */
const PRIOR_USES = 2;

/** The idea that came with a gain's own reply. */
export function ideaIn<S>({ before, after }: { before: Candidate<S>; after: Candidate<S> }): IdeaText | undefined {
  const description = `It took the score from ${scoreForModel(before.score)} to ${scoreForModel(after.score)}.`;
  return after.idea && { ...after.idea, description };
}

/** A random idea from each cluster, or from `count` random clusters if there are more. */
export function randomIdeas(library: Idea[], count: number, random: Random): Idea[] {
  return random
    .shuffled([...new Set(library.map(({ cluster }) => cluster))])
    .slice(0, count)
    .map((chosen) => random.pick(library.filter(({ cluster }) => cluster === chosen)));
}

/** The ideas nearest to any of the thoughts. */
export async function similarIdeas(
  library: Idea[],
  count: number,
  thoughts: string[],
  embedder: Embedder,
): Promise<Idea[]> {
  if (library.length === 0 || count === 0 || thoughts.length === 0) return [];
  const targets = await embedder.embed(thoughts);
  const distances = (await embedIdeas(library, embedder)).map((vector) =>
    Math.min(...targets.map((target) => cosineDistance(vector, target))),
  );
  return [...library.keys()]
    .sort((a, b) => distances[a] - distances[b])
    .slice(0, count)
    .map((index) => library[index]);
}

/** `used` and `gained` hold an idea's id once for each tree. */
export function withCredit(library: Idea[], used: string[], gained: string[]): Idea[] {
  return library.map((idea) => ({
    ...idea,
    uses: idea.uses + used.filter((id) => id === idea.id).length,
    gains: idea.gains + gained.filter((id) => id === idea.id).length,
  }));
}

/** Condenses near-duplicates, evicts down to the bound, and clusters what is left. */
export async function organise(ideas: NewIdea[], settings: CoevoSettings, embedder: Embedder): Promise<Idea[]> {
  const distinct = await condense(ideas, settings.condenseDistance, embedder);
  const leastWanted = settings.eviction === 'credit' ? byCredit(distinct) : distinct;
  const evicted = new Set(leastWanted.slice(0, Math.max(0, distinct.length - settings.librarySize)));
  return cluster(
    distinct.filter((idea) => !evicted.has(idea)),
    settings,
    embedder,
  );
}

export async function cluster(ideas: NewIdea[], settings: CoevoSettings, embedder: Embedder): Promise<Idea[]> {
  const clusters = dbscan(await embedIdeas(ideas, embedder), settings.clusterDistance, CORE_POINTS);
  return ideas.map((idea, index) => ({ ...idea, cluster: clusters[index] }));
}

/** Merges near-duplicates into the one with the most credit, which takes over the others' counts. */
async function condense(ideas: NewIdea[], distance: number, embedder: Embedder): Promise<NewIdea[]> {
  const vectors = await embedIdeas(ideas, embedder);
  const credit = creditAmong(ideas);
  const kept = new Map<number, NewIdea>();
  for (const index of [...ideas.keys()].sort((a, b) => credit(ideas[b]) - credit(ideas[a]))) {
    const [, twin] = [...kept].find(([other]) => cosineDistance(vectors[index], vectors[other]) < distance) ?? [];
    if (twin) {
      twin.uses += ideas[index].uses;
      twin.gains += ideas[index].gains;
    } else kept.set(index, { ...ideas[index] });
  }
  return ideas.flatMap((_, index) => kept.get(index) ?? []);
}

/** Least credit first, and of equals the oldest. */
function byCredit(ideas: NewIdea[]): NewIdea[] {
  const credit = creditAmong(ideas);
  return ideas.toSorted((a, b) => credit(a) - credit(b));
}

/** An idea's success rate, shrunk towards the average. Gains are counted and not summed, since they get smaller as a search goes on. */
function creditAmong(ideas: CreditedIdea[]): (idea: CreditedIdea) => number {
  const total = (field: 'uses' | 'gains'): number => ideas.reduce((sum, idea) => sum + idea[field], 0);
  const average = total('gains') / Math.max(1, total('uses'));
  return ({ uses, gains }) => (gains + PRIOR_USES * average) / (uses + PRIOR_USES);
}

/** Descriptions are left out: they all speak of the same task, which would draw every idea together. */
async function embedIdeas(ideas: IdeaText[], embedder: Embedder): Promise<Float32Array[]> {
  return ideas.length === 0 ? [] : embedder.embed(ideas.map(({ name, definition }) => `${name}: ${definition}`));
}
