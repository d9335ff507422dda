// The line of proposals that led to a candidate, with the ideas behind each.
import type { Candidate } from '../../coevo/population.js';
import { candidatesOf, harvestOf, type Proposal, type Start } from '../../coevo/state.js';
import { authorOf } from '../../coevo/usage.js';
import { clip, el, type Content, type Markup } from '../parts/markup.js';
import { folded, note, table, type Section } from '../parts/page.js';
import { counted, listed, MISSING, sentences, significant } from '../parts/words.js';
import { recordsOf, type Lens, type Search } from './lens.js';

/** A longer line is not followed to its root. */
const MOST_STEPS = 200;
/** A long line shows where it began and, at more length, how it ended. */
const FIRST_SHOWN = 4;
const LAST_SHOWN = 16;
/** Of one step, so that its ideas do not bury its solution. */
const MOST_THOUGHTS = 5;
/** A few steps bring most of a line's gain. */
const MOST_GAINS = 8;

interface Step<S> {
  /** From 1, or 0 for a starter. */
  number: number;
  proposal: Proposal<S>;
  /** Its nearest valid ancestor on the line. */
  parent?: Candidate<S>;
  /** Its parents that the line does not follow. */
  others: Candidate<S>[];
}

export async function ancestrySection<S>(
  search: Search,
  lens: Lens<S>,
  winner: Candidate<S>,
  introduction: string,
): Promise<Section> {
  const line = await lineTo(search, winner);
  const items = (from: number, to?: number, isBrief = false): Markup[] =>
    line.slice(from, to).map((step) => stepOf(lens, step, isBrief));
  const middle = line.slice(FIRST_SHOWN, -LAST_SHOWN).length;
  const between = (): Content =>
    lens.gainOf
      ? folded(`${counted(middle, 'step')} between`, el('ol.lineage', items(FIRST_SHOWN, -LAST_SHOWN, true)))
      : el('h3', el('span', `${counted(middle, 'step')} not shown`));
  return {
    title: 'Ancestry',
    content: [
      note(
        sentences(
          introduction,
          line.some(({ proposal }) => proposal.parents.length > 1) && 'Of several parents, the best is followed.',
          line[0].proposal.parents.length > 0 &&
            `The line is followed for ${MOST_STEPS} steps, and goes further back, so its first step stands for all before it.`,
        ),
      ),
      lens.gainOf && line.length > FIRST_SHOWN && overviewOf(search, lens, line),
      el('ol.lineage', middle > 0 ? [items(0, FIRST_SHOWN), el('li.grey', between()), items(-LAST_SHOWN)] : items(0)),
    ],
  };
}

async function lineTo<S>(search: Search, winner: Candidate<S>): Promise<Step<S>[]> {
  const line: Pick<Step<S>, 'proposal' | 'others'>[] = [
    { proposal: await proposalOf<S>(search, winner.id), others: [] },
  ];
  while (line[0].proposal.parents.length > 0 && line.length < MOST_STEPS) {
    const parents = await Promise.all(line[0].proposal.parents.map((id) => proposalOf<S>(search, id)));
    const proposal = parents.reduce((best, other) => (scoreOf(other) > scoreOf(best) ? other : best));
    line[0].others = candidatesOf(parents.filter(({ id }) => id !== proposal.id));
    line.unshift({ proposal, others: [] });
  }
  const first = line[0].proposal.origin === 'starter' ? 0 : 1;
  return line.map((step, index) => ({
    ...step,
    number: first + index,
    parent: candidatesOf(line.slice(0, index).map(({ proposal }) => proposal)).at(-1),
  }));
}

/** The steps that gained most, so that a long line can be taken in at a glance. */
function overviewOf<S>(search: Search, lens: Lens<S>, line: Step<S>[]): Content {
  const rows = line
    .map((step) => ({ ...step, gain: gainIn(lens, step) ?? 0 }))
    .filter(({ gain }) => gain > 0)
    .sort((a, b) => b.gain - a.gain)
    .slice(0, MOST_GAINS)
    .map(({ number, proposal, gain }) => {
      const { idea, prose } = candidateOf(proposal)!;
      const words = idea?.name ?? proposal.thoughts.at(0) ?? prose ?? MISSING;
      const model = authorOf(proposal.usage) ?? search.result.model ?? MISSING;
      return { cells: [`Step ${number}`, clip(words, 120), clip(model, 60), significant(gain)] };
    });
  return table('The largest gains', ['Largest gains', 'Idea', 'Model', 'Gain'], rows, { text: [1, 2] });
}

function gainIn<S>(lens: Lens<S>, { proposal: { origin, outcome }, parent }: Step<S>): number | undefined {
  return outcome.ok && origin !== 'starter' ? lens.gainOf?.(outcome.candidate, parent) : undefined;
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

function whereIs(id: string): string[] {
  const place = placeOf(id);
  return place ? [`generation ${place.generation + 1}`, `island ${place.island + 1}`] : [];
}

function stepOf<S>(lens: Lens<S>, step: Step<S>, isBrief: boolean): Markup {
  const { number, proposal, parent, others } = step;
  const { id, origin, outcome, thoughts, shown, usage } = proposal;
  const [candidate, gain, model] = [candidateOf(proposal), gainIn(lens, step), authorOf(usage)];
  const facts = [
    ...(model ? [clip(model, 60)] : []),
    ...whereIs(id),
    candidate ? lens.describe(candidate) : 'not valid',
  ];
  const words = candidate && [
    candidate.idea && note(el('b', `${clip(candidate.idea.name, 120)}: `), clip(candidate.idea.definition, 400)),
    !(candidate.idea && candidate.prose?.includes(candidate.idea.definition)) && note(clip(candidate.prose ?? '', 400)),
  ];
  const body: Content = !outcome.ok
    ? note(clip(outcome.reason, 400))
    : lens.gainOf
      ? [
          words,
          others.map((other) => crossingOf(lens, outcome.candidate, other, isBrief)),
          lens.show(outcome.candidate, parent, isBrief),
        ]
      : [lens.show(outcome.candidate, parent), words];
  const names = shown.map(({ name }) => `“${clip(name, 60)}”`);
  return el(
    `li.${origin !== 'model' ? 'grey' : shown.length > 0 ? 'c0' : 'c1'}`,
    el(
      'h3',
      lens.gainOf && origin !== 'starter' && `${number}. `,
      makerOf(proposal),
      el('span', ` · ${facts.join(' · ')}`),
      gain !== undefined && [el('span', ' · '), gainText(gain)],
    ),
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

function gainText(gain: number): Markup {
  if (gain === 0) return el('span', 'no gain');
  return gain > 0 ? el('b.gain', `gained ${significant(gain)}`) : el('b.loss', `lost ${significant(-gain)}`);
}

function crossingOf<S>(lens: Lens<S>, child: Candidate<S>, other: Candidate<S>, isBrief: boolean): Content {
  const [where, idea] = [whereIs(other.id).join(', '), other.idea && ` (“${clip(other.idea.name, 120)}”)`];
  return [
    note(
      el('b', 'Crossed with '),
      `${where ? `a parent from ${where}` : 'the start'}${idea ?? ''}, with ${lens.describe(other)}. `,
      'The change and the gain count from the step above.',
    ),
    !isBrief && folded('The change from that other parent', lens.show(child, other, true)),
  ];
}

function makerOf({ origin, tree }: Proposal<unknown>): string {
  if (!tree) return origin === 'starter' ? 'Given at the start' : 'The numeric search';
  if (tree.level > 0) return 'The model, after feedback';
  return tree.operator === 'initial' ? 'The model, from nothing' : `The model, by ${tree.operator.replace('-', ' ')}`;
}
