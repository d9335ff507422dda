// An island's two units of work in a generation: the model's, then the refiner's.
import { recorded } from '../chat/recording.js';
import { sealAdvice } from './advice.js';
import { settingsOf } from './caps.js';
import { judgeFor } from './judge.js';
import { keyOf } from './known.js';
import { NotBegun } from './lag.js';
import { ranked, survivors, type Candidate, type Origin } from './population.js';
import { stepsOf } from './settings.js';
import {
  candidatesOf,
  harvestOf,
  islandRecords,
  offspringOf,
  sifted,
  stateSeenBy,
  type Harvest,
  type Models,
  type Place,
  type Proposal,
  type Search,
} from './state.js';
import { bestOf, gainOf, growLevel, isGrowing, plantTrees } from './tree.js';
import { NO_USAGE } from './usage.js';

/** Grows the island's idea trees, level by level. Each reply is stored and evaluated as it arrives. */
export async function propose<S>(search: Search<S>, place: Place, models: Models): Promise<void> {
  const settings = await settingsOf(search, place.generation);
  await growTrees({ ...search, settings }, place, models).catch((error: unknown) => {
    if (!(error instanceof NotBegun)) throw error;
  });
}

async function growTrees<S>(search: Search<S>, place: Place, models: Models): Promise<void> {
  const records = islandRecords(search.records, place);
  await records.once<Harvest<S>>('propose', async () => {
    const state = await stateSeenBy<S>(search, place.generation);
    const advice = (await sealAdvice(search.records, place.generation)).map(({ text }) => text);
    const chat = recorded(models.chat, records.at('replies'), place.generation);
    const judge = judgeFor(search, place, state.islands[place.island]);
    const trees = plantTrees(search, state, place, advice);
    for (let growing = trees; growing.length > 0;) {
      const proposals = await judge(
        growing.map(async (tree) => (await growLevel(search, [tree], state.library, { ...models, chat }))[0]),
      );
      growing.forEach((tree, index) => tree.levels.push(proposals[index]));
      growing = growing.filter((tree) => isGrowing(tree, search.settings.tree.length));
    }
    return {
      ...sifted(trees.flatMap(({ levels }) => levels)),
      offspring: trees.flatMap((tree) => bestOf(tree)?.id ?? []),
      gains: trees.flatMap((tree) => gainOf(tree) ?? []),
    };
  });
}

/** Hands the island's members and the model's new proposals to the problem's refiner, if it has one. */
export async function refine<S>(search: Search<S>, place: Place): Promise<void> {
  const { settings } = search;
  const records = islandRecords(search.records, place);
  // The run has ended before this generation.
  if (stepsOf(settings).propose && !(await records.names()).includes('propose')) return;
  await records.once<Harvest<S>>('refine', async () => {
    const members = (await stateSeenBy<S>(search, place.generation)).islands[place.island];
    const proposed = await harvestOf<S>(search, place, 'propose');
    const unknown = proposed.proposals.filter(({ known }) => !known);
    const fresh = ranked(offspringOf({ ...proposed, proposals: unknown }));
    const given = [...members, ...fresh];
    const proposals: Proposal<S>[] = [];
    for (let call = 0; call < settings.refinerCalls; call++) {
      const pool = call === 0 ? given : survivors([...given, ...candidatesOf(proposals)], settings.population);
      const work = (): Promise<Proposal<S>[]> => refineOnce(search, place, call, pool, call === 0 ? fresh.length : 0);
      // The last call is stored with the harvest.
      proposals.push(...(await (call < settings.refinerCalls - 1 ? records.once(`refine-${call}`, work) : work())));
    }
    const offspring = candidatesOf(proposals);
    const [before, after] = [ranked(given).at(0), ranked(offspring).at(0)];
    const gained = before && after && after.score > before.score && after.key !== before.key;
    return {
      proposals,
      offspring: offspring.map(({ id }) => id),
      gains: gained ? [{ before, after, credited: [] }] : [],
    };
  });
}

async function refineOnce<S>(
  { problem, seed }: Search<S>,
  { generation, island }: Place,
  call: number,
  pool: Candidate<S>[],
  fresh: number,
): Promise<Proposal<S>[]> {
  const request = { pool, fresh, generation, island, seed: [seed, 'refine', generation, island, call] };
  const results = (await problem.refine?.(request)) ?? [];
  return results.flatMap((result, index): Proposal<S>[] => {
    const { parents, solution, score, code, feedback, metrics, niche, nicheUntil } = result;
    const id = `g${generation}i${island}r${call}n${index}`;
    const key = keyOf(problem, solution);
    const origin: Origin = 'refiner';
    const candidate = { id, key, origin, solution, score, code, feedback, metrics, niche, nicheUntil };
    if (!Number.isFinite(score) || isMatched(candidate, pool)) return [];
    const lineage = { id, origin, parents: parents.map((parent) => pool[parent].id), shown: [], thoughts: [] };
    return [{ ...lineage, code, key, known: false, outcome: { ok: true, candidate }, usage: NO_USAGE }];
  });
}

/** Whether the pool holds the same solution with a score as good. */
function isMatched<S>(candidate: Candidate<S>, pool: Candidate<S>[]): boolean {
  return pool.some(({ key, score }) => key === candidate.key && score >= candidate.score);
}
