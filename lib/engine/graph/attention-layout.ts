// Arranges a step's tokens for attention over the paged KV cache. The tokens are cut into groups of equal size. Each
// group gathers, once, every slot that one of its tokens attends to, and a mask says which token attends to which.
import type { Architecture } from '../../model/architecture.js';
import { indices, zeros, type Tensors } from '../runtime/tensor.js';

/** The positions `from` up to `to` of a text, whose tokens lie in the slots of `path`. */
export interface Span {
  path: number[];
  from: number;
  to: number;
}

/** The most tokens and slots of a group. */
interface Bounds {
  width: number;
  slots: number;
}

/** Called for each part of a span that joins a group. The group holds `slots` slots, among them the span's first `known`. */
type Visit = (group: number, part: Span, known: number, slots: number) => void;

/** CUDA's fused kernel, which keeps its scores in float32, takes a mask only for a multiple of so many slots. */
const ALIGNMENT = 8;
/** The numbers of tokens in a group that are tried. */
const WIDTHS = [1, 2, 4, 8, 16, 32, 64, 128, 256];
/** The numbers of slots in a group that are tried, as multiples of the longest text. */
const STRETCHES = [1, 1.5, 3, Infinity];

/** Gathering a slot takes about as long as this many tokens take to attend to it. */
const GATHER_COST = 10;

export function maskName(window: number | undefined): string {
  return `mask ${window ?? 'all'}`;
}

/** The inputs that decoder-graph.ts declares for attention. The step's rows are the spans' tokens, in order. */
export function attentionLayout({ heads, keyValueHeads, attention }: Architecture, spans: Span[]): Tensors {
  const shared = spans.map((span, index) => (index > 0 ? sharedPrefixLength(spans[index - 1], span) : 0));
  const bounds = cheapestBounds(spans, shared);
  const size = cutIntoGroups(spans, shared, bounds);
  const repeats = heads / keyValueHeads;
  const rows = spans.reduce((total, { from, to }) => total + to - from, 0);
  // Under grouped-query attention, each query head of a key-value head is laid out as one more token, so that they read its slots once.
  const width = size.width * repeats;
  const length = Math.ceil(size.slots / ALIGNMENT) * ALIGNMENT;

  const keySlots = new Int32Array(size.groups * length);
  const maskRows = new Int32Array(size.groups * width);
  const toGroups = new Int32Array(size.groups * width * keyValueHeads);
  const fromGroups = new Int32Array(rows * heads);
  const windows = [...new Set(attention.map(({ window }) => window))];
  const masks = windows.map(() => zeros<Uint8Array>('bool', [rows, length]));
  const places = new Int32Array(length);
  let [row, query] = [0, 0];
  cutIntoGroups(spans, shared, bounds, (group, { path, from, to }, known, slots) => {
    if (slots === 0) {
      // Padding repeats the group's own first slot and row, so that a NaN elsewhere cannot reach it.
      query = group * width;
      keySlots.fill(path[0], group * length, (group + 1) * length);
      maskRows.fill(row, query, query + width);
      toGroups.fill(row * heads, query * keyValueHeads, (query + width) * keyValueHeads);
    }
    for (let position = known; position < to; position++, slots++) {
      keySlots[group * length + slots] = path[position];
      places[position] = slots;
    }
    for (let position = from; position < to; position++, row++) {
      windows.forEach((window = Infinity, index) => {
        const { data } = masks[index];
        for (let at = Math.max(0, position + 1 - window); at <= position; at++) data[row * length + places[at]] = 1;
      });
      for (let repeat = 0; repeat < repeats; repeat++, query++) {
        maskRows[query] = row;
        for (let head = 0; head < keyValueHeads; head++) {
          const [grouped, flat] = [query * keyValueHeads + head, row * heads + head * repeats + repeat];
          toGroups[grouped] = flat;
          fromGroups[flat] = grouped;
        }
      }
    }
  });
  return {
    keySlots: indices(keySlots, [size.groups, length]),
    maskRows: indices(maskRows, [size.groups, 1, width]),
    toGroups: indices(toGroups, [size.groups, width, keyValueHeads]),
    fromGroups: indices(fromGroups, [rows, heads]),
    ...Object.fromEntries(windows.map((window, index) => [maskName(window), masks[index]])),
  };
}

/** The size of group that costs least. Wide groups gather a shared prefix less often, but compute more masked scores. */
function cheapestBounds(spans: Span[], shared: number[]): Bounds {
  const longest = spans.reduce((most, { to }) => Math.max(most, to), 0);
  const choices = WIDTHS.flatMap((width) => STRETCHES.map((stretch) => ({ width, slots: stretch * longest })));
  const costs = choices.map((bounds) => {
    const { groups, width, slots } = cutIntoGroups(spans, shared, bounds);
    return groups * slots * (width + GATHER_COST);
  });
  return choices[costs.indexOf(Math.min(...costs))];
}

/** Fills one group after another, and gives their count and their greatest size. */
function cutIntoGroups(spans: Span[], shared: number[], bounds: Bounds, visit?: Visit): Bounds & { groups: number } {
  const size = { groups: 1, width: 0, slots: 0 };
  let [width, slots] = [0, 0];
  spans.forEach(({ path, from, to: end }, index) => {
    while (from < end) {
      let known = width > 0 ? Math.min(shared[index], from) : 0;
      if (width === bounds.width || slots + Math.min(end, from + bounds.width - width) - known > bounds.slots) {
        width = slots = known = 0;
        size.groups++;
      }
      const to = Math.min(end, from + bounds.width - width);
      visit?.(size.groups - 1, { path, from, to }, known, slots);
      size.width = Math.max(size.width, (width += to - from));
      size.slots = Math.max(size.slots, (slots += to - known));
      from = to;
    }
  });
  return size;
}

/** Paths that have parted never meet again, so a binary search finds where they part. */
function sharedPrefixLength(a: Span, b: Span): number {
  let [low, high] = [0, Math.min(a.to, b.to)];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (a.path[middle] === b.path[middle]) low = middle + 1;
    else high = middle;
  }
  return low;
}
