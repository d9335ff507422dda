// Every sample of a search, the share that was valid, and what they cost.
import { dollars } from '../../chat/price.js';
import { summaryAfter } from '../../coevo/run/records.js';
import { harvestsOf, type Proposal, type Totals } from '../../coevo/state.js';
import { mapFiles } from '../../promises.js';
import { chart, charts, GENERATIONS, LEAST_ON_LOG, type Mark, type Point, type Span } from '../parts/chart.js';
import { evenIndices } from '../parts/lists.js';
import { note, table, tiles, type Section } from '../parts/page.js';
import { counted, percent, sentences, whole } from '../parts/words.js';
import { reservedNote, spendingTable } from '../text/spending.js';
import { recordsOf, type Lens, type Search } from './lens.js';

type Source = 'refiner' | 'unaided' | 'inspired';

interface Sample {
  source: Source;
  /** Generation G spans G − 1 to G. */
  at: number;
  /** NaN if it was not valid. */
  figure: number;
}

/** A long run is read at even steps, up to these many samples and generations, so that its page is quick to write. */
const MOST_SAMPLES = 20_000;
const MOST_GENERATIONS = 1000;
/** Enough for a smooth curve of running totals. */
const MOST_POINTS = 100;

const SOURCES: Record<Source, Pick<Mark, 'colour' | 'label'>> = {
  refiner: { colour: 'grey', label: 'The numeric search' },
  unaided: { colour: 1, label: 'The model, without ideas' },
  inspired: { colour: 0, label: "The model, with the library's ideas" },
};

/** `best` is the leader's figure after each number of generations, from 0. */
export async function searchSection<S>(search: Search, lens: Lens<S>, best: number[]): Promise<Section | false> {
  const { generations, totals } = search.result;
  if (generations.length === 0) return false;
  const total = totals.proposals + totals.refined;
  const affordable = Math.max(2, Math.floor((generations.length * MOST_SAMPLES) / Math.max(1, total)));
  const read = evenIndices(generations.length, Math.min(affordable, MOST_GENERATIONS));
  const samples = (await mapFiles(read, (generation) => samplesOf(search, lens, generation))).flat();
  const isInView = viewOf(samples, best, lens.axis.scale === 'log');
  const far = samples.filter(({ figure }) => !Number.isNaN(figure) && !isInView(figure)).length;
  const dots = Object.entries(SOURCES).map(([source, look]): Mark => {
    const own = samples.filter((sample) => sample.source === source && isInView(sample.figure));
    return { kind: 'dots', points: own.map(({ at, figure }) => [at, figure]), ...look };
  });
  const invalid = totals.proposals - totals.valid;
  const everySample = chart({
    title: 'Every sample',
    x: { ...GENERATIONS, from: 0 },
    y: lens.axis,
    marks: [...dots, { kind: 'steps', points: [...best.entries()], colour: 2, label: 'The leader' }],
    caption: sentences(
      read.length < generations.length
        ? `Of ${counted(total, 'sample')}, these are the ${whole(samples.length)} of ${whole(read.length)} generations at even steps.`
        : `${counted(total, 'sample')}.`,
      lens.leading,
      invalid > 0 && `The ${whole(invalid)} that were not valid have no dot.`,
      far > 0 && `Far off the scale: ${whole(far)}.`,
    ),
  });
  return { title: 'The search', content: everySample ?? note('No sample has been valid.') };
}

/** The axis covers most samples and the leader. Otherwise one overflow or penalty would flatten the chart. */
function viewOf(samples: Sample[], best: number[], isLog: boolean): (figure: number) => boolean {
  const place = (figure: number): number => (isLog ? Math.log10(Math.max(figure, LEAST_ON_LOG)) : figure);
  const sorted = Float64Array.from(samples, ({ figure }) => place(figure))
    .filter(Number.isFinite)
    .sort();
  const tail = Math.floor(sorted.length / 10);
  const kept = Float64Array.from([sorted[tail], sorted.at(-1 - tail)!, ...best.map(place)])
    .filter(Number.isFinite)
    .sort();
  const [low, high] = [kept[0], kept.at(-1)!];
  const reach = 5 * (high - low) || Infinity;
  return (figure) => place(figure) >= low - reach && place(figure) <= high + reach;
}

async function samplesOf<S>(search: Search, lens: Lens<S>, generation: number): Promise<Sample[]> {
  const harvests = await harvestsOf<S>(recordsOf(search), generation);
  // The model's come first on every island, as they do in time.
  const proposals = [0, 1].flatMap((unit) => harvests.flatMap((island) => island[unit].proposals));
  return proposals.map((proposal, index) => ({
    source: sourceOf(proposal),
    at: generation + (index + 0.5) / proposals.length,
    figure: proposal.outcome.ok ? lens.figureOf(proposal.outcome.candidate) : NaN,
  }));
}

function sourceOf({ origin, shown }: Proposal<unknown>): Source {
  return origin !== 'model' ? 'refiner' : shown.length > 0 ? 'inspired' : 'unaided';
}

/** The running totals after some numbers of generations, at even steps. */
function totalsOver({ run, result }: Search): Promise<[generations: number, Totals][]> {
  const counts = evenIndices(result.generations.length, MOST_POINTS).map((generation) => generation + 1);
  return mapFiles(counts, async (count) => [count, (await summaryAfter(run, count))!.totals]);
}

export const VALID_SHARE = { label: "Share of the model's proposals", scale: 'share' } as const;

export async function modelSection(search: Search): Promise<Section | false> {
  const { totals, model, generations, spending, limits } = search.result;
  if (!model || generations.length === 0) return false;
  const history = await totalsOver(search);
  const lately = history.map(([count, { valid, proposals }], index): Point => {
    const before = history[index - 1]?.[1] ?? { valid: 0, proposals: 0 };
    return [count, (valid - before.valid) / (proposals - before.proposals)];
  });
  const share = (field: 'valid' | 'new'): Point[] => history.map(([count, all]) => [count, all[field] / all.proposals]);
  const layer = (ends: (totals: Totals) => [number, number]): Span[] => [
    [0, 0, 0],
    ...history.map(([count, all]): Span => [count, ...ends(all)]),
  ];
  const isThinned = history.length < generations.length;
  const [titles, ...rows] = spendingTable(spending.models);
  return {
    title: rows.length > 1 ? 'The models' : 'The model',
    content: [
      tiles(
        {
          label: 'Valid proposals',
          value: percent(totals.valid / Math.max(1, totals.proposals)),
          detail: [
            `${whole(totals.valid)} of ${whole(totals.proposals)}, and ${whole(totals.new)} new`,
            totals.repaired && `${whole(totals.repaired)} repaired`,
            totals.ambiguous && `${whole(totals.ambiguous)} with several readings`,
          ]
            .filter(Boolean)
            .join('; '),
        },
        {
          label: 'Calls',
          value: whole(totals.calls),
          detail: [
            spending.codeCalls !== null && `${whole(spending.codeCalls)} wrote code`,
            totals.cutOff > 0 && `${whole(totals.cutOff)} ended at the cap`,
          ]
            .filter(Boolean)
            .join(', '),
        },
        { label: 'Prompt tokens', value: whole(totals.promptTokens) },
        { label: 'Reply tokens', value: whole(totals.replyTokens) },
        spending.cost !== null && {
          label: 'Cost',
          value: dollars(spending.cost),
          detail: limits.maxCost !== undefined && `of at most ${dollars(limits.maxCost)}`,
        },
      ),
      table(
        'The spending of each model',
        titles,
        rows.map((cells) => ({ cells })),
      ),
      note(
        sentences(
          'A gain is a proposal that beat its parents.',
          spending.cost === null && 'A cost is known only if the server states it, or if --price is given.',
          reservedNote(search.result),
        ),
      ),
      charts(
        chart({
          title: 'Valid proposals',
          x: GENERATIONS,
          y: VALID_SHARE,
          marks: [
            { kind: 'line', points: share('valid'), colour: 0, label: 'Valid, so far' },
            { kind: 'dashes', points: share('new'), colour: 2, label: 'Valid and new, so far' },
            {
              kind: 'dots',
              points: lately,
              colour: 0,
              label: `Valid, ${isThinned ? 'since the last dot' : 'in that generation'}`,
            },
          ],
        }),
        chart({
          title: 'Tokens spent',
          x: GENERATIONS,
          y: { label: 'Tokens, so far' },
          marks: [
            { kind: 'layer', spans: layer((all) => [0, all.promptTokens]), colour: 0, label: 'Prompts' },
            {
              kind: 'layer',
              spans: layer((all) => [all.promptTokens, all.promptTokens + all.replyTokens]),
              colour: 1,
              label: 'Replies',
            },
          ],
        }),
      ),
    ],
  };
}
