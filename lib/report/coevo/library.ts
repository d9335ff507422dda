// The library of ideas: its clusters over time, and what it holds now.
import type { Idea } from '../../coevo/library/library.js';
import { stateAfter } from '../../coevo/state.js';
import { mapFiles } from '../../promises.js';
import { sum } from '../../statistics.js';
import { chart, colourClass, COLOURS, GENERATIONS, type Colour, type Mark, type Span } from '../parts/chart.js';
import { evenIndices, groupBy } from '../parts/lists.js';
import { clip, el, type Markup } from '../parts/markup.js';
import { note, type Section } from '../parts/page.js';
import { counted, sentences, whole } from '../parts/words.js';
import type { Search } from './lens.js';

/** One cluster, followed through time. */
export interface Track {
  /** Its ideas at each moment. */
  members: Idea[][];
}

/** The start and every one of the paper's 100 generations. A longer run is read at even steps. */
const MOST_MOMENTS = 101;
/** More ideas than this are read in an export, not on a page. */
const MOST_IDEAS = 60;

/** Cluster numbers change in each generation, so a track passes to the cluster that holds most of its ideas. */
export function tracksOf(libraries: Idea[][]): Track[] {
  const tracks: Track[] = [];
  const trackOf = new Map<string, Track>();
  libraries.forEach((library, moment) => {
    const clusters = [...groupBy(library, ({ cluster }) => cluster).values()].sort((a, b) => b.length - a.length);
    for (const ideas of clusters) {
      const free = ideas.flatMap(({ id }) => trackOf.get(id) ?? []).filter((old) => old.members[moment].length === 0);
      const [largest] = [...groupBy(free, (old) => old).values()].sort((a, b) => b.length - a.length);
      const track = largest?.[0] ?? tracks[tracks.push({ members: libraries.map(() => []) }) - 1];
      track.members[moment] = ideas;
      for (const { id } of ideas) trackOf.set(id, track);
    }
  });
  return tracks;
}

export async function librarySection({ run, result }: Search): Promise<Section | false> {
  const finished = result.generations.length;
  if (!result.model || finished === 0 || run.plan.search.librarySize === 0) return false;
  const moments = evenIndices(finished + 1, MOST_MOMENTS);
  const libraries = await mapFiles(moments, async (count) => (await stateAfter(run.records, count)).library);
  const tracks = tracksOf(libraries);
  if (tracks.length === 0) {
    return {
      title: 'The library',
      content: note('It is empty. An idea is added when a proposal improves on its parents.'),
    };
  }
  const weight = ({ members }: Track): number => sum(members.map((ideas) => ideas.length));
  const named = tracks.toSorted((a, b) => weight(b) - weight(a)).slice(0, COLOURS);
  const colourOf = (track: Track): Colour => (named.includes(track) ? named.indexOf(track) : 'grey');

  let floor = moments.map(() => 0);
  const layer = (tops: number[], colour: Colour, label: string): Mark => {
    const spans = moments.map((count, at): Span => [count, floor[at], tops[at]]);
    floor = tops;
    return { kind: 'layer', spans, colour, label };
  };
  const layers = named.map((track) =>
    layer(
      track.members.map((ideas, at) => floor[at] + ideas.length),
      colourOf(track),
      clip(nameOf(track), 40),
    ),
  );
  const others = tracks.length - named.length;
  const sizes = libraries.map((library) => library.length);
  if (others > 0) layers.push(layer(sizes, 'grey', counted(others, 'other cluster')));

  const now = tracks.filter(({ members }) => members.at(-1)!.length > 0).sort((a, b) => weight(b) - weight(a));
  const shown = new Set(now.flatMap(({ members }) => members.at(-1)!).slice(0, MOST_IDEAS));
  const cards = now.map((track) => {
    const ideas = track.members.at(-1)!.filter((idea) => shown.has(idea));
    return ideas.length > 0 && el(`li.${colourClass(colourOf(track))}`, ideas.map(ideaText));
  });
  return {
    title: 'The library',
    content: [
      chart({
        title: 'Clusters over time',
        x: GENERATIONS,
        y: { label: 'Ideas', scale: 'count' },
        marks: layers,
        caption: sentences(
          'A cluster holds ideas of like meaning, and is named by the one that most gains followed.',
          moments.length <= finished && `The library was read at ${moments.length} even steps.`,
        ),
      }),
      el('h3', `It now holds ${counted(sizes.at(-1)!, 'idea')} in ${counted(now.length, 'cluster')}`),
      el('ul.ideas', cards),
      shown.size < sizes.at(-1)! && note(`${shown.size} are shown. “skerry export” writes them all.`),
    ],
  };
}

function nameOf({ members }: Track): string {
  return members.flat().reduce((best, idea) => (idea.gains > best.gains ? idea : best)).name;
}

function ideaText({ name, definition, uses, gains }: Idea): Markup {
  const credit = uses > 0 ? `Shown ${counted(uses, 'time')}, with a gain after ${whole(gains)}` : 'Not shown yet';
  return el('p', el('b', clip(name, 80)), el('br'), clip(definition, 300), el('small', credit));
}
