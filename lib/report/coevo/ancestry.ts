// The line of proposals that led to a candidate, with the ideas behind each.
import type { Candidate } from '../../coevo/population.js';
import { harvestOf, type Proposal, type Start } from '../../coevo/state.js';
import { clip, el, type Content, type Markup } from '../parts/markup.js';
import { note, type Section } from '../parts/page.js';
import { counted, listed, sentences } from '../parts/words.js';
import { recordsOf, type Lens, type Search } from './lens.js';

/** A longer line is not followed to its root. */
const MOST_STEPS = 200;
/** A long line shows where it began and, at more length, how it ended. */
const FIRST_SHOWN = 4;
const LAST_SHOWN = 16;
/** Of one step, so that its ideas do not bury its solution. */
const MOST_THOUGHTS = 5;

export async function ancestrySection<S>(
  search: Search,
  lens: Lens<S>,
  winner: Candidate<S>,
  introduction: string,
): Promise<Section> {
  const line = [await proposalOf<S>(search, winner.id)];
  while (line[0].parents.length > 0 && line.length < MOST_STEPS) {
    const parents = await Promise.all(line[0].parents.map((id) => proposalOf<S>(search, id)));
    line.unshift(parents.reduce((best, other) => (scoreOf(other) > scoreOf(best) ? other : best)));
  }
  const step = (index: number): Markup => stepOf(lens, line[index], line.slice(0, index).findLast(candidateOf));
  const indices = [...line.keys()];
  const hidden = indices.slice(FIRST_SHOWN, -LAST_SHOWN).length;
  const steps =
    hidden > 0
      ? [
          indices.slice(0, FIRST_SHOWN).map(step),
          el('li.grey', el('h3', el('span', `${counted(hidden, 'step')} not shown`))),
          indices.slice(-LAST_SHOWN).map(step),
        ]
      : indices.map(step);
  return {
    title: 'Ancestry',
    content: [
      note(
        sentences(
          introduction,
          line.some(({ parents }) => parents.length > 1) && 'Of several parents, the best is followed.',
          line[0].parents.length > 0 && `The line is followed for ${MOST_STEPS} steps, and goes further back.`,
        ),
      ),
      el('ol.lineage', steps),
    ],
  };
}

/** An id begins with its generation and island, and says whether the refiner made it. A starter's has neither. */
function placeOf(id: string): { generation: number; island: number; unit: 'propose' | 'refine' } | undefined {
  const [found, generation, island, letter] = /^g(\d+)i(\d+)(\w)/.exec(id) ?? [];
  const unit = letter === 'r' ? 'refine' : 'propose';
  return found ? { generation: Number(generation), island: Number(island), unit } : undefined;
}

async function proposalOf<S>(search: Search, id: string): Promise<Proposal<S>> {
  const place = placeOf(id);
  const proposals = place
    ? (await harvestOf<S>(recordsOf(search), place, place.unit)).proposals
    : (await search.run.records.read<Start<S>>('start')).starters;
  return proposals.find((proposal) => proposal.id === id)!;
}

function candidateOf<S>(proposal: Proposal<S> | undefined): Candidate<S> | undefined {
  return proposal?.outcome.ok ? proposal.outcome.candidate : undefined;
}

function scoreOf(proposal: Proposal<unknown>): number {
  return candidateOf(proposal)?.score ?? -Infinity;
}

function stepOf<S>(lens: Lens<S>, proposal: Proposal<S>, parent: Proposal<S> | undefined): Markup {
  const { id, origin, outcome, thoughts, shown } = proposal;
  const place = placeOf(id);
  const facts = [
    place && `generation ${place.generation + 1}`,
    place && `island ${place.island + 1}`,
    outcome.ok ? lens.describe(outcome.candidate) : 'not valid',
  ];
  const body: Content = outcome.ok
    ? [lens.show(outcome.candidate, candidateOf(parent)), note(clip(outcome.candidate.prose ?? '', 400))]
    : note(clip(outcome.reason, 400));
  const names = shown.map(({ name }) => `“${clip(name, 60)}”`);
  return el(
    `li.${origin !== 'model' ? 'grey' : shown.length > 0 ? 'c0' : 'c1'}`,
    el('h3', makerOf(proposal), el('span', ` · ${facts.filter(Boolean).join(' · ')}`)),
    body,
    shown.length > 0 && note(el('b', 'Shown from the library: '), listed(names, 6)),
    thoughts.length > 0 && [
      note(el('b', 'Its own ideas:')),
      el(
        'ul.note.thoughts',
        thoughts.slice(0, MOST_THOUGHTS).map((thought) => el('li', clip(thought, 300))),
      ),
    ],
  );
}

function makerOf({ origin, tree }: Proposal<unknown>): string {
  if (!tree) return origin === 'starter' ? 'Given at the start' : 'The numeric search';
  if (tree.level > 0) return 'The model, after feedback';
  return tree.operator === 'initial' ? 'The model, from nothing' : `The model, by ${tree.operator.replace('-', ' ')}`;
}
