// The two units that close a generation once its islands are done. Only they change what the islands share.
import { recorded } from '../chat/recording.js';
import { allFinished, mapFiles } from '../promises.js';
import { numbered, type Records } from '../store/records.js';
import { recall, remember } from './known.js';
import { lagOf } from './lag.js';
import { ideaIn, organise, withCredit } from './library/library.js';
import { migrate, ranked, survivors, withOpenNiches } from './population.js';
import { stepsOf } from './settings.js';
import {
  candidatesOf,
  generationRecords,
  harvestsOf,
  offspringOf,
  stateAfter,
  type Harvest,
  type LibraryUpdate,
  type Models,
  type Proposal,
  type Run,
  type Search,
  type State,
  type Totals,
} from './state.js';
import { ideasShown, writerFor } from './tree.js';
import { withTrials } from './trials.js';
import { Exchange, NO_USAGE, tokensOf, totalUsage, withProposal, type Usage } from './usage.js';

/** Small enough for a workflow's history. */
export interface GenerationSummary {
  generation: number;
  /** Scores over all islands. They are null until something is valid. */
  best: number | null;
  mean: number | null;
  /** How many ideas the library holds. */
  ideas: number;
  /** The tokens that this generation used. */
  tokens: number;
  /** Since the run began. */
  totals: Totals;
}

/** Credits the ideas that were shown, has the model sum up each gain as a new idea, and organises the library. Inline ideas need no model. */
export async function updateLibrary<S>(
  search: Search<S>,
  generation: number,
  { chat: model, embedder }: Pick<Models, 'embedder'> & Partial<Models>,
): Promise<void> {
  const records = generationRecords(search.records, generation);
  await records.once<LibraryUpdate>('library', async () => {
    const { library } = await stateAfter<S>(search.records, generation);
    const harvests = (await harvestsOf<S>(search, generation)).flat();
    const gains = harvests.flatMap((harvest) => harvest.gains);
    const chat = recorded(model!, records.at('replies'), generation);
    const writer = writerFor(search);
    const lessons = await allFinished(
      gains.map(async (gain) => {
        const id = `idea-${gain.after.id}`;
        const exchange = new Exchange(chat, search.seed, id);
        const text = search.settings.summaries === 'inline' ? ideaIn(gain) : await writer.summarise(exchange, gain);
        return {
          ideas: text && !exchange.isCutShort ? [{ id, ...text, uses: 0, gains: 0 }] : [],
          usage: exchange.usage,
        };
      }),
    );
    const gained = gains.flatMap(({ credited }) => credited);
    const ideas = [...withCredit(library, harvests.flatMap(usesIn), gained), ...lessons.flatMap(({ ideas }) => ideas)];
    return {
      library: await organise(ideas, search.settings, embedder),
      usage: totalUsage(lessons.map(({ usage }) => usage)),
    };
  });
}

/** An idea's id, once for each tree that was shown it. */
function usesIn<S>({ proposals }: Harvest<S>): string[] {
  const samples = new Set(proposals.map(({ tree }) => tree?.sample));
  return [...samples].flatMap((sample) => ideasShown(proposals.filter(({ tree }) => tree?.sample === sample)));
}

/** Undefined until the generation is merged. */
export function summaryOf(records: Records, generation: number): Promise<GenerationSummary | undefined> {
  return records.at('summaries').find(numbered(generation));
}

/** Merges the islands' harvests in id order: survival, migration, the known set and the totals. */
export function aggregate(run: Run, generation: number): Promise<GenerationSummary> {
  return run.records.at('summaries').once(numbered(generation), async () => {
    const before = await stateAfter(run.records, generation);
    const { islands, library, totals } = await generationRecords(run.records, generation).once('state', () =>
      nextState(run, generation, before),
    );
    const scores = ranked(islands.flatMap((members) => members.slice(0, run.settings.population))).map(
      ({ score }) => score,
    );
    return {
      generation,
      best: scores.at(0) ?? null,
      mean: scores.length > 0 ? scores.reduce((sum, score) => sum + score / scores.length, 0) : null,
      ideas: library.length,
      tokens: tokensOf(totals) - tokensOf(before.totals),
      totals,
    };
  });
}

async function nextState<S>(run: Run, generation: number, before: State<S>): Promise<State<S>> {
  const { settings, records } = run;
  const steps = stepsOf(settings);
  const harvests = await harvestsOf<S>(run, generation);
  const proposals = harvests.flat().flatMap((harvest) => harvest.proposals);
  const update = steps.updateLibrary
    ? await generationRecords(records, generation).read<LibraryUpdate>('library')
    : { library: before.library, usage: NO_USAGE };
  // Only a model's proposals are ever looked up.
  if (steps.propose) await remember(records, proposals, generation + 1);
  const islands = harvests.map((own, island) =>
    survivors(
      withOpenNiches([...before.islands[island], ...own.flatMap(offspringOf)], generation + 1),
      settings.population,
      candidatesOf(own.flatMap((harvest) => harvest.proposals)),
    ),
  );
  return {
    islands: migrate(islands, settings.migrants),
    library: update.library,
    trials: withTrials(before.trials ?? [], proposals),
    totals: addUp(before.totals, harvests.flat(), update.usage, await countNew(run, generation, proposals)),
  };
}

/** Two islands can find the same thing in one generation, and so can generations that overlap. */
async function countNew<S>({ settings, records }: Run, generation: number, proposals: Proposal<S>[]): Promise<number> {
  const unknown = proposals.filter(({ origin, outcome, known }) => origin === 'model' && outcome.ok && !known);
  const keys = [...new Set(unknown.map(({ key }) => key!))];
  if (lagOf(settings) === 0) return keys.length;
  return (await mapFiles(keys, (key) => recall(records, key, generation))).filter((met) => !met).length;
}

function addUp<S>(totals: Totals, harvests: Harvest<S>[], libraryUsage: Usage, fresh: number): Totals {
  const proposals = harvests.flatMap((harvest) => harvest.proposals);
  const gained = new Set(harvests.flatMap(({ gains }) => gains.map(({ after }) => after.id)));
  const written = proposals.filter(({ origin }) => origin === 'model');
  const valid = written.filter(({ outcome }) => outcome.ok);
  const repaired = (totals.repaired ?? 0) + written.filter(({ isRepaired }) => isRepaired).length;
  const ambiguous = (totals.ambiguous ?? 0) + written.filter(({ readings }) => readings).length;
  const refusals = written.flatMap(({ outcome }) => (outcome.ok ? [] : outcome));
  const failures = tallied(
    totals.failures,
    refusals.map(({ kind }) => kind),
  );
  const failedStages = tallied(
    totals.failedStages,
    refusals.map(({ stage }) => stage),
  );
  return {
    ...totalUsage([
      totals,
      libraryUsage,
      ...written.map(({ id, usage, outcome }) => withProposal(usage, outcome.ok, gained.has(id))),
      ...harvests.flatMap(({ cutShort }) => cutShort ?? []),
    ]),
    proposals: totals.proposals + written.length,
    valid: totals.valid + valid.length,
    new: totals.new + fresh,
    refined: totals.refined + proposals.length - written.length,
    ...(repaired > 0 && { repaired }),
    ...(ambiguous > 0 && { ambiguous }),
    ...(failures && { failures }),
    ...(failedStages && { failedStages }),
  };
}

/** The counts with these names added, or undefined while there are none. */
function tallied(
  before: Record<string, number> | undefined,
  names: (string | undefined)[],
): Record<string, number> | undefined {
  const counts = new Map(Object.entries(before ?? {}));
  for (const name of names) if (name) counts.set(name, (counts.get(name) ?? 0) + 1);
  return counts.size > 0 ? Object.fromEntries(counts) : undefined;
}
