// What comes before the first generation.
import type { ChatRequest } from '../chat/model.js';
import type { RecordedChat } from '../chat/recording.js';
import { InputError } from '../errors.js';
import { allFinished } from '../promises.js';
import type { Embedder } from './library/clusters.js';
import { draftOf, evaluate } from './evaluator.js';
import { keyOf, remember } from './known.js';
import { cluster, type CreditedIdea } from './library/library.js';
import { survivors } from './population.js';
import type { CoevoSettings } from './settings.js';
import { candidatesOf, NO_TOTALS, type Plan, type Proposal, type Search, type Start } from './state.js';
import { growLevel, plantTrees } from './tree.js';
import { NO_USAGE } from './usage.js';

/** Scores the starters and takes in a library. The embedder is used only if there are ideas. */
export async function begin<S>(search: Search<S>, ideas: CreditedIdea[], embedder: Embedder): Promise<Proposal<S>[]> {
  const { starters } = await search.records.once('start', () => startOf(search, ideas, embedder));
  if (search.settings.proposer !== 'none') await remember(search.records, starters, 0);
  return starters;
}

/** The requests for the first level of the first generation's trees. Nothing is sent or stored. */
export async function dryRun<S>(plan: Plan<S>, ideas: CreditedIdea[], embedder: Embedder): Promise<ChatRequest[]> {
  if (plan.settings.proposer === 'none') return [];
  const { state } = await startOf(plan, ideas, embedder);
  const requests: ChatRequest[] = [];
  const chat: RecordedChat = async (_, request) => {
    // A repair is asked for only when a real reply fails.
    if (!request.isOptional) requests.push(request);
    return { text: `${request.opening ?? ''} [the model's reply]`, promptTokens: 0, replyTokens: 0, cutOff: false };
  };
  for (const island of state.islands.keys()) {
    for (const tree of plantTrees(plan, state, { generation: 0, island })) {
      await growLevel(plan, [tree], state.library, { chat, embedder });
    }
  }
  return requests;
}

/** Refuses a library that the settings would cut or ignore. */
export function checkLibrary({ proposer, librarySize, frozen }: CoevoSettings, ideas: CreditedIdea[]): void {
  if (ideas.length > 0 && proposer === 'none') {
    throw new InputError('Only a model reads a library. Name one with --llm, or leave the library out.');
  }
  if (ideas.length > librarySize) {
    throw new InputError(
      `The library has ${ideas.length} ideas, and there is room for ${librarySize}. Raise --library-size, or remove some.`,
    );
  }
  if (ideas.length === 0 && frozen) {
    throw new InputError(
      'A frozen library with no ideas would stay empty. Name one with --library, or leave out --frozen.',
    );
  }
}

export function starterName(index: number): { id: string; origin: 'starter' } {
  return { id: `starter${index}`, origin: 'starter' };
}

async function startOf<S>(plan: Plan<S>, ideas: CreditedIdea[], embedder: Embedder): Promise<Start<S>> {
  const { problem, settings } = plan;
  checkLibrary(settings, ideas);
  const starters = await allFinished(
    (problem.describe().starters ?? []).map(async (code, index): Promise<Proposal<S>> => {
      const [name, draft] = [starterName(index), draftOf(problem, code)];
      const key = draft.parsed.ok ? keyOf(problem, draft.parsed.solution) : undefined;
      const outcome = await evaluate(plan, draft, name);
      return { ...name, parents: [], shown: [], thoughts: [], code, key, known: false, outcome, usage: NO_USAGE };
    }),
  );
  const members = survivors(candidatesOf(starters), Math.max(settings.population, starters.length));
  const imported = ideas.map((idea, index) => ({ ...idea, id: `imported${index}` }));
  return {
    starters,
    state: {
      islands: Array.from({ length: settings.islands }, () => members),
      library: await cluster(imported, settings, embedder),
      totals: NO_TOTALS,
    },
  };
}
