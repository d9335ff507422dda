// The idea tree. On each level a model is inspired by the library, thinks, and solves; the evaluator's verdict feeds
// the next level.
import type { RecordedChat } from '../chat/recording.js';
import { allFinished } from '../promises.js';
import { Random } from '../random.js';
import type { Embedder } from './library/clusters.js';
import type { Draft } from './evaluator.js';
import { guidedWriter } from './writing/guided.js';
import { randomIdeas, similarIdeas, type Idea } from './library/library.js';
import { mate } from './operators.js';
import { ranked, type Candidate } from './population.js';
import { chatWriter } from './writing/prompts.js';
import { chooserOf } from './spending/bandit.js';
import { candidatesOf, type Gain, type Place, type Plan, type Proposal, type State } from './state.js';
import { stepsTo } from './trials.js';
import { Exchange } from './usage.js';
import type { Brief, Writer } from './writing/writer.js';

export interface Tree<Solution> extends Omit<Brief<Solution>, 'previous'> {
  id: string;
  sample: number;
  /** The library's ideas for the first level. */
  inspiration: Idea[];
  /** Of several models, the one that writes this tree. */
  model?: string;
  /** One proposal for each level so far. */
  levels: Proposal<Solution>[];
}

/** A proposal that awaits its verdict. */
export interface Attempt<Solution> {
  proposal: Omit<Proposal<Solution>, 'key' | 'known' | 'outcome'>;
  draft: Draft<Solution>;
}

export function writerFor<S>({ problem, settings }: Plan<S>): Writer<S> {
  return (settings.proposer === 'guided' ? guidedWriter : chatWriter)(problem, settings);
}

export function plantTrees<S>(
  { seed, settings, problem, models }: Plan<S>,
  state: State<S>,
  { generation, island }: Place,
  advice: string[] = [],
): Tree<S>[] {
  const { operators, samples, selection } = settings;
  const survey = problem.survey?.(state.islands[island]);
  const asked = new Map<string, number>();
  // The earlier islands' matings are drawn again, to count those that would send the same request.
  const planted = state.islands.slice(0, island + 1).map((all, at) => {
    const members = all.slice(0, settings.niches ? undefined : settings.population);
    return Array.from({ length: samples }, (_, sample) => {
      const id = `g${generation}i${at}s${sample}`;
      const turn = (generation + at) * samples + sample;
      const mating = mate(members, operators, turn, new Random(seed, 'parents', id), selection);
      const request = [mating.operator, ...mating.parents.map(({ key }) => key)].join();
      const twins = asked.get(request) ?? 0;
      asked.set(request, twins + 1);
      return { id, sample, ...mating, twins };
    });
  });
  const modelOf = models && chooserOf(models, state.totals, seed);
  return planted[island].map((tree) => {
    const inspiration = randomIdeas(state.library, settings.randomIdeas, new Random(seed, 'ideas', tree.id));
    const model = modelOf?.((generation * settings.islands + island) * samples + tree.sample);
    return {
      ...tree,
      inspiration,
      survey,
      advice,
      model,
      trials: state.trials,
      leader: state.islands[island].at(0),
      levels: [],
    };
  });
}

/** Writes the next level of each tree, all at once. */
export function growLevel<S>(
  plan: Plan<S>,
  trees: Tree<S>[],
  library: Idea[],
  { chat, embedder }: { chat: RecordedChat; embedder: Embedder },
): Promise<Attempt<S>[]> {
  const { seed, settings } = plan;
  const writer = writerFor(plan);
  return allFinished(
    trees.map(async (tree) => {
      const { sample, operator, parents } = tree;
      const [level, previous] = [tree.levels.length, tree.levels.at(-1)];
      const id = `${tree.id}l${level}`;
      const inspiration = previous
        ? await similarIdeas(library, settings.similarIdeas, previous.thoughts, embedder)
        : tree.inspiration;
      const brief = { ...tree, inspiration, previous };
      const exchange = new Exchange(chat, seed, id, tree.model);
      const thoughts = settings.tree.length > 0 ? await writer.think(exchange, brief, settings.tree[level]) : [];
      const draft = await writer.solve(exchange, brief, thoughts);
      const parent = previous?.outcome.ok ? previous.outcome.candidate : ranked(parents).at(0);
      const steps = settings.history ? stepsTo(draft, parent) : undefined;
      const proposal: Attempt<S>['proposal'] = {
        id,
        origin: 'model',
        tree: { sample, level, operator },
        parents: (previous ? [previous] : parents).map((parent) => parent.id),
        shown: inspiration.map((idea) => ({ id: idea.id, name: idea.name })),
        thoughts,
        step: steps?.at(-1),
        code: draft.code,
        ...(draft.others && { readings: draft.others.length + 1 }),
        ...(draft.isRepaired && { isRepaired: true }),
        usage: exchange.usage,
      };
      return exchange.isCutShort ? cutShort(proposal) : { proposal, draft: { ...draft, steps } };
    }),
  );
}

/** Whatever was read from its empty replies is not evaluated. */
function cutShort<S>(proposal: Attempt<S>['proposal']): Attempt<S> {
  const draft: Draft<S> = { code: '', parsed: { ok: false, reason: 'The run had reached its limit.' } };
  return { proposal: { ...proposal, isCutShort: true }, draft };
}

/** A tree stops at the first level that is no better than the one before. A first level always gets its feedback. */
export function isGrowing<S>({ levels }: Tree<S>, depth: number): boolean {
  const [last, before] = levels.map(({ outcome }) => (outcome.ok ? outcome.candidate.score : -Infinity)).reverse();
  return levels.length < depth && !levels.at(-1)?.isCutShort && (levels.length < 2 || last > before);
}

export function bestOf<S>({ levels }: Tree<S>): Candidate<S> | undefined {
  return ranked(candidatesOf(levels)).at(0);
}

/** The gain of the tree's best over its parents, or failing that over its first valid level. */
export function gainOf<S>(tree: Tree<S>): Gain<S> | undefined {
  const after = bestOf(tree);
  // A known candidate keeps the id of the proposal that first gave it, and is not a gain of this tree's.
  const level = tree.levels.findIndex(({ id, known }) => id === after?.id && !known);
  if (!after || level < 0) return undefined;
  const before = [ranked(tree.parents).at(0), candidatesOf(tree.levels).at(0)].find(
    (other) => other && other.score < after.score && other.key !== after.key,
  );
  return before && { before, after, credited: ideasShown(tree.levels.slice(0, level + 1)) };
}

/** Each id once. */
export function ideasShown<S>(levels: Proposal<S>[]): string[] {
  return [...new Set(levels.flatMap(({ shown }) => shown.map(({ id }) => id)))];
}
